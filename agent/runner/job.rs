//! What the runner is asked to do, and what it tells its caller.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use gfxboard::model::{Arch, Environment, InvalidLabel, Report, Scope, Status, Tags, Variant};
use gfxboard::suite::{Definition, Emulator, Origin, Pattern, Variable};
use tokio_util::sync::CancellationToken;

use super::shell::quote;
use super::workspace::{JobDir, Workspace};
use crate::gpu::Node;

/// One suite to run on one checkout.
pub struct Job<'a> {
    pub definition: &'a Definition,
    /// The checkout's absolute path.
    pub source: PathBuf,
    pub node: &'a Node,
    pub workspace: &'a Workspace,
    /// The environment that the suite's commands start from.
    pub inherited: BTreeMap<OsString, OsString>,
    pub options: Options,
    pub cancel: CancellationToken,
}

/// How a job departs from its definition's defaults.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Which of the node's archs to use.
    pub arch: Option<Arch>,
    pub params: BTreeMap<Variable, String>,
    pub tags: Tags,
    /// Takes the place of the GPUs, and of the definition's own emulator.
    pub emulator: Option<Emulator>,
    /// The tests to run, or none for all.
    pub tests: Vec<Pattern>,
    /// How many more times to run them. Each time adds attempts.
    pub repeats: u16,
    /// Tests, named as in [`Progress::Mishap`], that fail without being run because they wedge GPUs.
    pub leave_out: Vec<String>,
}

/// A job that makes no sense, or that cannot keep its files. It gives no run.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("the suite has no parameter {name}; it has {known}")]
    UnknownParam { name: Variable, known: String },
    #[error("the parameter {name} cannot be {value:?}; it can be {allowed}")]
    ParamValue { name: Variable, value: String, allowed: String },
    #[error("a parameter or an emulator's name must make a variant tag, but {0}")]
    Tag(#[from] InvalidLabel),
    #[error("this node has several archs ({0}): choose one with --arch")]
    SeveralArchs(String),
    #[error("the suite always emulates {emulated}, so it cannot run on {wanted}: leave out --arch")]
    NotEmulated { emulated: Arch, wanted: Arch },
    #[error("cannot write in {}: {cause}; choose another folder with --work-dir", path.display())]
    Workspace { path: PathBuf, cause: std::io::Error },
}

/// What a job is doing, as it happens.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// A new part of the job, in a few words.
    Stage(&'a str),
    /// The next bytes of the job's log.
    Output(&'a [u8]),
    Started(&'a str),
    /// What the framework said of one attempt. Its report has the last word.
    Finished(&'a str, Status),
    /// A launch has ended in which something crashed or hung: this test or script, if that is known.
    Mishap(Option<&'a str>),
}

pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// A job's run.
pub struct Finished {
    pub report: Report,
    pub variant: Variant,
    pub scope: Scope,
    pub environment: Environment,
    /// The whole log and the raw reports, which stay for at least as long as this does.
    pub files: JobDir,
}

impl Job<'_> {
    pub(super) fn emulator(&self) -> Option<&Emulator> {
        self.options.emulator.as_ref().or(self.definition.emulator.as_ref())
    }

    pub(super) fn scope(&self) -> Scope {
        if self.options.tests.is_empty() { Scope::Full } else { Scope::Selection }
    }

    pub(super) fn selects(&self, test: &str) -> bool {
        self.options.tests.is_empty() || self.options.tests.iter().any(|pattern| pattern.matches(test))
    }

    /// A command that repeats this job for one test. It goes through the agent, which builds and leases a GPU first.
    pub(super) fn reproduction(&self, arch: &Arch, test: &str) -> String {
        let suite = match &self.definition.origin {
            Origin::File(path) => path.display().to_string(),
            Origin::BuiltIn(_) | Origin::Text => self.definition.name.to_string(),
        };
        // A definition that came as text came from a server, whose users have checkouts of their own.
        let is_local = !matches!(self.definition.origin, Origin::Text);
        let mut options = Vec::from_iter(is_local.then(|| ("source", self.source.display().to_string())));
        options.extend((*arch != Arch::cpu()).then(|| ("arch", arch.to_string())));
        options.extend(self.options.params.iter().map(|(name, value)| ("param", format!("{name}={value}"))));
        options.extend(self.options.tags.iter().map(|(key, value)| ("tag", format!("{key}:{value}"))));
        if let Some(Emulator { name, launcher, slowdown, .. }) = &self.options.emulator {
            options.push(("emulator", name.clone()));
            options.extend(launcher.as_ref().map(|launcher| ("launcher", launcher.as_str().to_owned())));
            options.extend(slowdown.map(|factor| ("slowdown", factor.to_string())));
        }
        options.push(("test", test.to_owned()));
        let options: Vec<_> = options.iter().map(|(name, value)| format!("--{name} {}", quote(value))).collect();
        format!("gfxboard-agent run {} {}", quote(&suite), options.join(" "))
    }
}
