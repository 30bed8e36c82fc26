//! Confines a job with bubblewrap: its own processes, and only the files, devices and network that it is meant to have.

mod environment;
mod view;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub use environment::Inheritance;
use gfxboard::model::Trust;
use view::View;

use super::settings::IsolationSettings;
use super::tool::{self, Variables};
use crate::gpu::{Gpu, Lease};
use crate::runner::process::Invocation;

/// Trusted tests may talk to other GPUs and nodes, as RCCL's do. Variables keep them to the GPUs that they leased.
const TRUSTED_DEVICES: [&str; 5] = ["/dev/dri", "/dev/dxg", "/dev/infiniband", "/dev/kfd", "/dev/nvidia*"];
const TRIAL_PATIENCE: Duration = Duration::from_mins(1);

pub struct Sandbox {
    bubblewrap: PathBuf,
    agent: PathBuf,
    tools: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    shared: Vec<PathBuf>,
}

/// What one job gets beyond the node's tools.
pub struct Allowance<'a> {
    pub trust: Trust,
    pub gpus: &'a [Gpu],
    pub readable: Vec<&'a Path>,
    pub writable: Vec<&'a Path>,
    /// It becomes `/tmp`.
    pub temporary: &'a Path,
}

impl Sandbox {
    /// Tries the sandbox out, since a kernel or a container may refuse it. The error says why there is none.
    pub async fn find(
        settings: &IsolationSettings,
        inheritance: &Inheritance,
        work_dir: &Path,
        temporary: &Path,
    ) -> Result<Self> {
        ensure!(!settings.no_isolation, "--no-isolation is given");
        let agent = env::current_exe()?;
        let sandbox = Self {
            bubblewrap: which::which("bwrap").ok().context("bwrap is not on PATH; install bubblewrap")?,
            tools: [inheritance.tool_paths(), settings.expose.clone(), vec![agent.clone()]].concat(),
            hidden: env::home_dir().into_iter().chain([work_dir.to_owned()]).collect(),
            shared: settings.share.clone(),
            agent,
        };
        let trust = Trust::Untrusted;
        let nothing = Allowance { trust, gpus: &[], readable: Vec::new(), writable: Vec::new(), temporary };
        let trial = sandbox.confine(&["--version".into()], inheritance.variables(trust), &nothing)?;
        tool::run(&trial, TRIAL_PATIENCE).await.map_err(|error| anyhow!("bubblewrap {error}"))?;
        Ok(sandbox)
    }

    /// How to start the agent with these arguments inside the sandbox.
    pub fn confine(&self, command: &[OsString], environment: Variables, allowed: &Allowance<'_>) -> Result<Invocation> {
        let fixed =
            "--unshare-all --cap-drop ALL --die-with-parent --new-session --proc /proc --dev /dev --dir /var/tmp";
        let mut arguments: Vec<OsString> = fixed.split(' ').map(Into::into).collect();
        arguments.extend(["--bind".into(), allowed.temporary.into(), "/tmp".into()]);
        // Tools come and go while a daemon runs, so each job gets a fresh look.
        arguments.extend(View::new(self.tools.clone(), &self.hidden).arguments());

        let (devices, shared) = match allowed.trust {
            Trust::Trusted => {
                arguments.push("--share-net".into());
                let devices = TRUSTED_DEVICES.iter().filter_map(|pattern| glob::glob(pattern).ok());
                (devices.flatten().flatten().collect(), self.shared.as_slice())
            }
            Trust::Untrusted => (device_files(allowed.gpus)?, &[][..]),
        };
        let mut bind = |how: &str, path: &Path| arguments.extend([how.into(), path.into(), path.into()]);
        for device in &devices {
            bind("--dev-bind-try", device);
        }
        shared.iter().map(PathBuf::as_path).chain(allowed.writable.clone()).for_each(|path| bind("--bind", path));
        allowed.readable.iter().for_each(|path| bind("--ro-bind", path));

        arguments.extend(["--".into(), self.agent.clone().into()].into_iter().chain(command.iter().cloned()));
        Ok(tool::invocation(&self.bubblewrap, arguments, environment))
    }
}

/// The files through which these GPUs, and no others, are reached.
pub fn device_files(gpus: &[Gpu]) -> Result<Vec<PathBuf>> {
    let files = |gpu: &Gpu| gpu.device_files().with_context(|| format!("GPU {gpu} has no device file of its own"));
    Ok(gpus.iter().map(files).collect::<Result<Vec<_>>>()?.concat())
}

/// The variables that keep a job to its lease. Untrusted work has only its own devices, which `ROCr` numbers afresh.
pub fn visibility(lease: &Lease, trust: Trust) -> impl Iterator<Item = (OsString, OsString)> {
    let is_renumbered = move |name| trust == Trust::Untrusted && name == "ROCR_VISIBLE_DEVICES";
    lease.set.iter().filter(move |(name, _)| !is_renumbered(*name)).map(|(name, value)| (name.into(), value.into()))
}
