//! `doctor`: what this node has, and which suites it can run.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use gfxboard::model::{Arch, SuiteName};
use serde::Serialize;

use super::local::{self, Suites, WorkDir};
use crate::gpu::Node;
use crate::runner::{Checkout, Job, Options, Plan};
use crate::summary::{self, inert};

#[derive(clap::Args)]
pub struct Arguments {
    /// Look at these suites only, by name or path
    #[arg(value_name = "SUITE|FILE.toml")]
    only: Vec<PathBuf>,
    /// Also check what the suites need of this checkout
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Take the GPUs from this copy of /sys/class/kfd/kfd/topology, and from nothing else
    #[arg(long, value_name = "DIR")]
    kfd_topology: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    suites: Suites,
    #[command(flatten)]
    work_dir: WorkDir,
}

#[derive(Serialize)]
struct Findings<'a> {
    #[serde(flatten)]
    node: &'a Node,
    suites: Vec<Readiness>,
}

/// Whether one suite can run on one arch.
#[derive(Serialize, PartialEq)]
struct Readiness {
    name: SuiteName,
    arch: Arch,
    ready: bool,
    missing: Vec<String>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let definitions: Vec<_> = match arguments.only.as_slice() {
        [] => arguments.suites.catalog()?.iter().cloned().collect(),
        only => only.iter().map(|suite| arguments.suites.find(suite)).collect::<Result<_, _>>()?,
    };
    let (source, checkout) = match &arguments.source {
        Some(source) => (local::source_dir(source)?, Checkout::Present),
        None => (PathBuf::from("/"), Checkout::Absent),
    };
    let (node, workspace) =
        (&Node::discover(arguments.kfd_topology.as_deref()).await, &arguments.work_dir.workspace()?);

    let mut jobs = Vec::new();
    for definition in &definitions {
        let mut archs: Vec<_> = node.archs().into_iter().map(Some).collect();
        if archs.is_empty() || definition.emulator.is_some() {
            archs = vec![None];
        }
        for arch in archs {
            jobs.push(Job {
                definition,
                source: source.clone(),
                node,
                workspace,
                inherited: env::vars_os().collect(),
                options: Options { arch, ..Options::default() },
                cancel: tokio_util::sync::CancellationToken::new(),
            });
        }
    }
    let assess = async |job: &Job<'_>| {
        let Plan { variant, obstacles, .. } = Plan::make(job, checkout).await?;
        let name = job.definition.name.clone();
        anyhow::Ok(Readiness { name, arch: variant.arch, ready: obstacles.is_empty(), missing: obstacles })
    };
    let mut suites = futures_util::future::try_join_all(jobs.iter().map(assess)).await?;
    // A suite that takes no GPU has one answer, however many archs there are.
    suites.dedup();

    let findings = Findings { node, suites };
    if arguments.json {
        summary::print_value(&findings)?;
    } else {
        summary::to_stdout(|output| write(&findings, output))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write(Findings { node, suites }: &Findings<'_>, output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, "Node {}", inert(&node.name))?;
    if node.gpus.is_empty() {
        writeln!(output, "  no GPU")?;
    }
    for gpu in &node.gpus {
        let facts = [
            Some(gpu.to_string()),
            gpu.product.clone(),
            gpu.wave_size.map(|size| format!("wave size {size}")),
            gpu.driver.as_ref().map(|version| format!("driver {version}")),
            gpu.firmware.as_ref().map(|version| format!("firmware {version}")),
        ];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        writeln!(output, "  {:8} {}", gpu.arch.as_ref().map_or("unknown", Arch::as_str), inert(&facts))?;
    }
    if let Some(rocm) = &node.rocm {
        let version = rocm.version.as_deref().unwrap_or("of an unknown version");
        writeln!(output, "  ROCm {} in {}", inert(version), rocm.path.display())?;
    }
    node.notes.iter().try_for_each(|note| writeln!(output, "  note: {}", inert(note)))?;

    writeln!(output, "\nSuites")?;
    for Readiness { name, arch, ready, missing } in suites {
        match (ready, *arch == Arch::cpu()) {
            (true, _) => writeln!(output, "  {name} can run on {arch}")?,
            (false, true) => writeln!(output, "  {name} cannot run")?,
            (false, false) => writeln!(output, "  {name} cannot run on {arch}")?,
        }
        missing.iter().try_for_each(|obstacle| writeln!(output, "      {}", inert(obstacle)))?;
    }
    Ok(())
}
