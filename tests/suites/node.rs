//! A simulated ROCm node with a copy of each stand-in tree.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::run::Run;
use crate::scratch::Scratch;

/// An arch, and KFD's number for it.
pub type Gpu = (&'static str, u32);

pub const GFX942: Gpu = ("gfx942", 90402);
pub const GFX950: Gpu = ("gfx950", 90500);
pub const GFX1100: Gpu = ("gfx1100", 110_000);

pub struct Node {
    scratch: Scratch,
    gpus: &'static [Gpu],
}

impl Node {
    pub fn with(gpus: &'static [Gpu]) -> Self {
        let node = Self { scratch: Scratch::new(), gpus };
        node.prepare(
            r#"cp -R "$TESTS"/suites/trees/* .
            mkdir -p rocm/llvm/bin rocm/lib topology/nodes/0
            ln -s amdclang++ rocm/bin/hipcc
            for tool in clang++ opt llvm-dis llvm-as; do ln -s ../../bin/amdclang++ rocm/llvm/bin/$tool; done
            touch rocm/lib/libamdhip64.so
            echo simd_count 0 > topology/nodes/0/properties"#,
        );
        for (number, (_, version)) in (1..).zip(gpus) {
            let properties = format!("simd_count 4\ngfx_target_version {version}\nlocation_id {number}000\ndomain 0\n");
            node.prepare(&format!("mkdir topology/nodes/{number}"));
            node.scratch.write(&format!("topology/nodes/{number}/properties"), properties);
        }
        node
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Runs a shell script that must succeed.
    pub fn prepare(&self, script: &str) {
        self.scratch.prepare(script);
    }

    /// `run`, with whatever GPUs the agent discovers.
    pub fn agent(&self, suite: &str, source: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gfxboard-agent"));
        command.current_dir(self.scratch.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(["run", suite, "--source", source, "--work-dir", "work", "--json"]);
        // The real node's GPUs, server and compiler settings stay out of it.
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.scratch.path());
        command.env("ROCM_PATH", self.path("rocm")).env("GFXBOARD_LOCK_DIR", self.scratch.path());
        command
    }

    /// `run`, with the simulated AMD GPUs.
    pub fn command(&self, suite: &str, source: &str) -> Command {
        let mut command = self.agent(suite, source);
        command.args(["--kfd-topology", "topology"]).envs(self.gpus.first().map(|(arch, _)| ("SIMULATED_ARCH", arch)));
        command
    }

    /// Runs the command, and checks that it leaves every checkout as it was.
    pub fn run(&self, command: &mut Command) -> Run {
        let files = || self.scratch.run("find rocm rocm-systems libhipcxx ROCgdb -printf '%p %T@\\n'").stdout;
        let before = files();
        let run = Run::of(command);
        assert_eq!(files(), before);
        run
    }
}

impl Run {
    /// The state, the arch and the tags, as in `passed on gfx950 emulator:rocjitsu`.
    pub fn headline(&self) -> String {
        let tags = self.0["tags"].as_object().unwrap().iter();
        let tags = tags.map(|(key, value)| format!(" {key}:{}", value.as_str().unwrap())).collect::<Vec<_>>();
        format!("{} on {}{}", self.text("/state"), self.text("/arch"), tags.concat())
    }

    #[track_caller]
    pub fn assert_aborted(&self, state: &str, cause: &str) {
        assert_eq!(self.text("/state"), state);
        assert!(self.text("/aborted/message").contains(cause), "{}", self.text("/aborted/message"));
    }
}
