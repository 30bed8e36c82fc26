//! Simulated GPUs: an `nvidia-smi` that lists them, and an `nvcc` whose programs fail on those that are wedged.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Board, Daemon};

/// One node's `sm_90` GPUs, which are `GPU-NODE-0` and so on.
pub struct FakeGpus {
    node: String,
    tools: PathBuf,
    /// A file here with a GPU's name holds the shell commands that any kernel on it ends in. Jobs find it as `$FAULTS`.
    pub faults: PathBuf,
}

impl FakeGpus {
    pub fn new(board: &Board, node: &str, count: usize) -> Self {
        let [tools, faults] = ["tools", "faults"].map(|name| board.scratch().join(format!("{node}-{name}")));
        [&tools, &faults].into_iter().try_for_each(fs::create_dir).unwrap();
        let row = |n| format!("echo '{n}, GPU-{node}-{n}, 9.0, 00000000:0{n}:00.0, 580.1, 96.0, Disabled, Simulated'");
        write_script(&tools.join("nvidia-smi"), &(0..count).map(row).collect::<Vec<_>>().join("\n"));
        write_script(&tools.join("kernel"), r#"fault=$FAULTS/$CUDA_VISIBLE_DEVICES; [ ! -e "$fault" ] || . "$fault""#);
        write_script(&tools.join("nvcc"), r#"for output; do :; done; cp "${0%/*}/kernel" "$output""#);
        Self { node: node.to_owned(), tools, faults }
    }

    pub fn fault(&self, gpu: usize) -> PathBuf {
        self.faults.join(format!("GPU-{}-{gpu}", self.node))
    }

    pub async fn daemon(&self, board: &Board, options: &[&str]) -> Daemon {
        Daemon::start_with(board, &self.node, |command| self.install(command).args(options)).await
    }

    fn install<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("PATH", format!("{}:{}", self.tools.display(), std::env::var("PATH").unwrap()));
        command.env_remove("CUDA_VISIBLE_DEVICES").env("FAULTS", &self.faults);
        command.args(["--name", &self.node, "--pass-env", "FAULTS", "--share"]).arg(&self.faults)
    }
}

/// Another process writes it: a file that this one had open for writing could be busy in a fork when it is run.
pub fn write_script(path: &Path, commands: &str) {
    let mut writer = Command::new("sh");
    super::succeed(writer.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#]).arg(path).arg(commands));
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}
