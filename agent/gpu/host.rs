//! The machine as discovery meets it: its files, its environment variables and its vendor tools.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, anyhow, ensure};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::visibility;

/// `rocminfo` prints about 6 KB for each GPU.
const MAX_TOOL_OUTPUT: u64 = 4 << 20;

pub(super) struct Host {
    /// The folder that holds `sys`, `dev`, `opt` and `run`.
    pub root: PathBuf,
    pub variables: BTreeMap<String, String>,
    /// Vendor tools hang when a GPU does.
    pub tool_timeout: Duration,
}

impl Host {
    pub fn current() -> Self {
        let variables = env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
            .filter(|(name, _)| !crate::credentials::VARIABLES.contains(&name.as_str()))
            .collect();
        Self { root: PathBuf::from("/"), variables, tool_timeout: Duration::from_secs(20) }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The folder that a variable names, unless it is unset or empty.
    pub fn folder(&self, variable: &str) -> Option<PathBuf> {
        self.variable(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    pub fn rocm_path(&self) -> PathBuf {
        self.folder("ROCM_PATH").unwrap_or_else(|| self.root.join("opt/rocm"))
    }

    /// What a vendor tool prints about all GPUs as they really are, or `None` if it is not installed.
    pub async fn ask(&self, tool: &str, arguments: &[&str]) -> anyhow::Result<Option<String>> {
        let Ok(program) = which::which(self.rocm_path().join("bin").join(tool))
            .or_else(|_| which::which_in(tool, self.variable("PATH"), &self.root))
        else {
            return Ok(None);
        };
        let mut command = Command::new(program);
        command.args(arguments).env_clear();
        command.envs(self.variables.iter().filter(|(name, _)| !visibility::alters_view(name)));
        let output = tokio::time::timeout(self.tool_timeout, output_of(command))
            .await
            .unwrap_or_else(|_| Err(anyhow!("no answer in {:?}; a GPU may be hung", self.tool_timeout)));
        output.map(Some).with_context(|| format!("`{tool}` failed"))
    }
}

/// The text of a file that holds one value, as those in sysfs do.
pub(super) fn read_value(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

async fn output_of(mut command: Command) -> anyhow::Result<String> {
    // A process stuck in the driver outlives SIGKILL, so on a timeout it is killed but not waited for.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn()?;
    let (stdout, stderr) = tokio::try_join!(read_text(child.stdout.take()), read_text(child.stderr.take()))?;
    let status = child.wait().await?;
    let mut lines = stderr.lines().chain(stdout.lines()).map(str::trim);
    ensure!(status.success(), "{:.200} ({status})", lines.rfind(|line| !line.is_empty()).unwrap_or("no message"));
    Ok(stdout)
}

async fn read_text(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_TOOL_OUTPUT).read_to_end(&mut bytes).await?;
    }
    Ok(String::from_utf8_lossy_owned(anstream::adapter::strip_bytes(&bytes).into_vec()))
}
