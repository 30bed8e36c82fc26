//! What a node's operator decides.

use std::num::{NonZeroU8, NonZeroUsize};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gfxboard::api::fleet::{Assignment, EmulatorOffer};
use gfxboard::model::{NodeLabel, NodeName};
use gfxboard::suite::{Limit, Pattern, Variable};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Builds use every core that they find, so a job that leases no GPU is taken to need this many.
const CORES_PER_CPU_JOB: usize = 16;

#[derive(clap::Args)]
pub struct Settings {
    /// Where to keep git mirrors, builds and results that are not delivered yet. One daemon uses it at a time
    #[arg(long, value_name = "DIR", env = "GFXBOARD_WORK_DIR")]
    pub work_dir: PathBuf,
    /// The node's name on the server [default: the host's name, and four digits that stand for the work folder]
    #[arg(long, env = "GFXBOARD_NODE")]
    name: Option<NodeName>,
    /// How long running jobs get to finish after SIGTERM, before they are handed back
    #[arg(long, value_name = "TIME", default_value = "4h")]
    pub drain_timeout: Limit,
    /// How much the mirrors and builds may take between jobs
    #[arg(long, value_name = "GIB", default_value_t = 100)]
    pub max_disk: u32,
    /// Take no job with less free disk space than this, and stop jobs at half of it
    #[arg(long, value_name = "GIB", default_value_t = 1)]
    pub min_free_disk: u32,
    #[command(flatten)]
    pub work: WorkSettings,
    #[command(flatten)]
    pub isolation: IsolationSettings,
    #[command(flatten)]
    pub health: HealthSettings,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Which jobs to take (lists can be repeated)")]
pub struct WorkSettings {
    /// Something that jobs can ask of a node, such as rocm-7.2
    #[arg(long = "label", value_name = "LABEL")]
    pub labels: Vec<NodeLabel>,
    /// Only suites whose names match; `*` stands for any text
    #[arg(long = "suite", value_name = "PATTERN")]
    pub suites: Vec<Pattern>,
    /// Only repositories whose addresses match
    #[arg(long = "repo", value_name = "PATTERN")]
    pub repositories: Vec<Pattern>,
    /// Also approved commits from forks, if this node can isolate them
    #[arg(long)]
    pub untrusted: bool,
    /// Also jobs for an emulated arch, such as 'rocjitsu:gfx950=rocjitsu --config gfx950.json --'
    #[arg(long = "emulator", value_name = "NAME:ARCH=COMMAND", value_parser = parse_emulator)]
    pub emulators: Vec<NodeEmulator>,
    /// Multiply the limits per case and on silence by this under those emulators
    #[arg(long, value_name = "FACTOR", requires = "emulators")]
    pub slowdown: Option<NonZeroU8>,
    /// How many jobs that lease no GPU may run at once [default: one for every 16 cores, and at least one]
    #[arg(long, value_name = "N")]
    cpu_jobs: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What jobs get (lists can be repeated)")]
pub struct IsolationSettings {
    /// A further variable of the daemon's, for every job
    #[arg(long, value_name = "NAME")]
    pub pass_env: Vec<Variable>,
    /// A variable for trusted jobs, whose value is hidden in logs and results
    #[arg(long, value_name = "NAME")]
    pub secret: Vec<Variable>,
    /// A further file or folder that every job can read
    #[arg(long, value_name = "PATH", value_parser = parse_path)]
    pub expose: Vec<PathBuf>,
    /// A folder that trusted jobs can write to, such as a compiler's cache
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    pub share: Vec<PathBuf>,
    /// Run jobs with no sandbox, so that they can read all that the daemon's user can
    #[arg(long, conflicts_with = "untrusted")]
    pub no_isolation: bool,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "GPU health")]
pub struct HealthSettings {
    /// How long the probe kernel may take
    #[arg(long, value_name = "TIME", default_value = "1m")]
    pub probe_timeout: Limit,
    /// The pause between probes of a quarantined GPU
    #[arg(long, value_name = "TIME", default_value = "1m")]
    pub probe_interval: Limit,
    /// A program to run when a GPU is quarantined, with `GFXBOARD_GPU_ID` and `GFXBOARD_GPU_PCI` set
    #[arg(long, value_name = "PROGRAM", value_parser = parse_path)]
    pub reset_hook: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NodeEmulator {
    pub offer: EmulatorOffer,
    pub launcher: String,
}

impl Settings {
    /// By default, daemons on one host have names of their own that they keep across restarts.
    pub fn name(&self, host: &str, work_dir: &Path) -> Result<NodeName> {
        let host: String =
            host.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '-' || c == '.').take(50).collect();
        let digits = hex::encode(&Sha256::digest(work_dir.as_os_str().as_bytes())[..2]);
        self.name.clone().map_or_else(|| format!("{host}-{digits}").parse().context("give --name"), Ok)
    }
}

impl WorkSettings {
    pub fn cpu_jobs(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.cpu_jobs.unwrap_or_else(|| (cores() / CORES_PER_CPU_JOB).max(1))
    }

    /// The server knows these limits, but they are the node's to keep.
    pub fn admit(&self, Assignment { suite, source, .. }: &Assignment) -> Result<()> {
        ensure!(Pattern::admit(&self.suites, suite.name.as_str()), "this node's --suite leaves out {}", suite.name);
        ensure!(
            Pattern::admit(&self.repositories, &source.repository),
            "this node's --repo leaves out {}",
            source.repository
        );
        Ok(())
    }
}

fn parse_emulator(text: &str) -> Result<NodeEmulator> {
    let parts = text.split_once('=').and_then(|(offer, launcher)| Some((offer.split_once(':')?, launcher)));
    let ((name, arch), launcher) = parts.filter(|(_, it)| !it.trim().is_empty()).context("write NAME:ARCH=COMMAND")?;
    Ok(NodeEmulator { offer: EmulatorOffer { name: name.to_owned(), arch: arch.parse()? }, launcher: launcher.into() })
}

fn parse_path(text: &str) -> Result<PathBuf> {
    ensure!(Path::new(text).exists(), "there is no such file or folder");
    Ok(path::absolute(text)?)
}
