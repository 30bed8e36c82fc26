//! Builds and runs the probe kernel. Vendor tools can report a GPU as well while every kernel on it hangs.

use std::fs;
use std::path::{Path, PathBuf};
use std::slice;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use gfxboard::model::Arch;

use crate::daemon::tool::{self, ToolError, Variables};
use crate::gpu::{self, Gpu, Vendor};
use crate::runner::Fingerprint;
use crate::runner::process::Ending;

const SOURCE: &str = include_str!("probe.cu");
const COMPILE_PATIENCE: Duration = Duration::from_mins(5);

pub enum Finding {
    Passed,
    Failed {
        evidence: String,
    },
    /// The probe could not be built or started, which says nothing about the GPU.
    Unknown(anyhow::Error),
}

pub struct Prober {
    folder: PathBuf,
    /// What a job's environment starts from, so that the probe meets the runtime that tests do.
    environment: Variables,
    deadline: Duration,
    building: tokio::sync::Mutex<()>,
}

impl Prober {
    pub fn new(folder: PathBuf, environment: Variables, deadline: Duration) -> Self {
        Self { folder, environment, deadline, building: tokio::sync::Mutex::default() }
    }

    pub async fn probe(&self, gpu: &Gpu) -> Finding {
        let program = match self.program(gpu).await {
            Ok(program) => program,
            Err(error) => return Finding::Unknown(error),
        };
        let mut environment = self.environment.clone();
        let visibility = gpu::showing(slice::from_ref(gpu));
        environment.extend(visibility.into_iter().map(|(name, value)| (name.into(), value.into())));
        match tool::run(&tool::invocation(program, [""; 0], environment), self.deadline).await {
            Ok(_) => Finding::Passed,
            // With that status the loader says that a library is missing.
            Err(error @ (ToolError::Broken(_) | ToolError::Failed { ending: Ending::Exited(127), .. })) => {
                Finding::Unknown(anyhow!("the probe {error}"))
            }
            Err(error) => Finding::Failed { evidence: format!("the probe {error}") },
        }
    }

    /// It is built once for each arch and compiler.
    pub async fn program(&self, gpu: &Gpu) -> Result<PathBuf> {
        let arch = gpu.arch.as_ref().context("its arch is unknown")?;
        let (compiler, target) = self.compiler(gpu.vendor, arch)?;
        let mut version = Fingerprint::default();
        version.add(SOURCE);
        version.add_file(&compiler);
        let program = self.folder.join(format!("{arch}-{}", version.finish()));

        let _turn = self.building.lock().await;
        if !program.exists() {
            let (source, output) = (self.folder.join("probe.cu"), self.folder.join("unfinished"));
            fs::create_dir_all(&self.folder)?;
            fs::write(&source, SOURCE)?;
            let arguments = [target.as_ref(), "-O2".as_ref(), source.as_os_str(), "-o".as_ref(), output.as_os_str()];
            let compiling = tool::invocation(&compiler, arguments, self.environment.clone());
            tool::run(&compiling, COMPILE_PATIENCE).await.map_err(|error| anyhow!("{} {error}", compiler.display()))?;
            fs::File::open(&output)?.sync_all()?;
            fs::rename(output, &program)?;
        }
        Ok(program)
    }

    /// The compiler, and the option that makes it build for the arch.
    fn compiler(&self, vendor: Vendor, arch: &Arch) -> Result<(PathBuf, String)> {
        let (name, variable, usual_root, target) = match vendor {
            Vendor::Amd => ("hipcc", "ROCM_PATH", "/opt/rocm", format!("--offload-arch={arch}")),
            Vendor::Nvidia => ("nvcc", "CUDA_HOME", "/usr/local/cuda", format!("-arch={arch}")),
        };
        let value = |name: &str| self.environment.get(std::ffi::OsStr::new(name));
        let under = |root: &Path| which::which(root.join("bin").join(name)).ok();
        let found = value(variable).and_then(|root| under(root.as_ref()));
        let found =
            found.or_else(|| which::which_in(name, value("PATH"), "/").ok()).or_else(|| under(usual_root.as_ref()));
        Ok((found.with_context(|| format!("{name} is neither on PATH nor under {variable}"))?, target))
    }
}
