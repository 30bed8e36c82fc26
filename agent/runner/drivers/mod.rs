//! How each test framework is told what to run, and what its console says as it goes.
//!
//! A driver only translates. Limits, blame, resuming and retries are the same for all, in `launch` and `step`.

mod ctest;
mod dejagnu;
mod gtest;
mod junit;
mod lit;
mod pytest;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gfxboard::model::{Status, Test, test_name};
use gfxboard::report::progress::Progress;
use gfxboard::suite::{Framework, Limit};
use walkdir::WalkDir;

use super::shell::Shell;

/// Linux allows an argument 128 KiB, and escapes can double a name.
const ONE_ARGUMENT: usize = 60 << 10;

pub fn for_framework(framework: Framework) -> Box<dyn Driver> {
    match framework {
        Framework::Gtest => Box::new(gtest::Gtest::default()),
        Framework::Lit => Box::new(lit::Lit),
        Framework::Dejagnu => Box::new(dejagnu::Dejagnu),
        Framework::Ctest => Box::new(ctest::Ctest),
        Framework::Pytest => Box::new(pytest::Pytest),
        Framework::Junit => Box::new(junit::Junit),
    }
}

pub trait Driver: Send + Sync {
    fn traits(&self) -> Traits;

    fn set_up(&self, context: &Context<'_>) -> Setup;

    fn read(&mut self, line: &str) -> Option<Sign>;

    /// The unit that a line names, when the framework was asked for its list.
    fn read_listed(&mut self, _line: &str) -> Option<String> {
        None
    }

    /// The reports that a launch left.
    fn reports(&self, folder: &LaunchDir) -> Vec<PathBuf> {
        folder.results_ending_in(&["xml", "json", "sum"], usize::MAX)
    }

    /// What the node lacks, if this output says why the framework could not start.
    fn lack(&self, _output: &str) -> Option<&'static str> {
        None
    }
}

/// What the runner has to know about a framework.
#[derive(Debug, Clone, Copy)]
pub struct Traits {
    pub unit: Unit,
    pub listing: Listing,
    pub schedule: Schedule,
    /// Whether it enforces `case_timeout` itself, and carries on.
    pub times_cases: bool,
    /// How many bytes of names one launch can be given.
    pub batch_bytes: usize,
    /// Variables that would narrow or disguise a run, if the caller happened to have them set.
    pub unwanted: &'static [&'static str],
}

/// The least that a framework can be asked to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Test,
    /// A script, whose checks are the tests.
    Script,
    Command,
}

impl Unit {
    /// The name of the unit that gave a result. Namesakes can only be run together.
    pub fn of(self, test: Test<'_>) -> &str {
        if self == Self::Script { test.group } else { test_name::without_ordinal(test.name) }
    }

    /// The group of a result that stands for a whole unit.
    pub fn group_of(self, unit: &str) -> &str {
        if self == Self::Script { unit } else { "" }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    First,
    /// Listing costs a start of Python, so it waits for a selection or a launch that is cut short.
    WhenNeeded,
    Impossible,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    OneAtATime,
    Parallel,
    /// It does not say when a test starts.
    Unannounced,
}

/// What one launch is for.
#[derive(Debug, Clone, Copy)]
pub enum Request<'a> {
    List,
    All,
    Only(&'a [String]),
    /// Made only of a framework that cannot list its units.
    Except(&'a [String]),
}

pub struct Context<'a> {
    pub request: Request<'a>,
    pub folder: &'a LaunchDir,
    pub case_limit: Option<Limit>,
    pub shell: &'a Shell,
}

/// What a launch needs besides the definition's command.
#[derive(Debug, Default)]
pub struct Setup {
    pub arguments: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
    pub files: Vec<(PathBuf, String)>,
}

impl Setup {
    fn add(&mut self, argument: impl Into<OsString>) {
        self.arguments.push(argument.into());
    }

    fn add_joined(&mut self, flag: &str, value: impl AsRef<OsStr>) {
        self.add([flag.as_ref(), value.as_ref()].into_iter().collect::<OsString>());
    }

    fn add_pair(&mut self, flag: &str, value: impl Into<OsString>) {
        self.arguments.extend([flag.into(), value.into()]);
    }
}

/// What a line of the console says.
#[derive(Debug, PartialEq, Eq)]
pub enum Sign {
    /// The framework starts. Those that list their tests first need not say so, since the list accounts for all.
    Began,
    /// The framework chose to end before it had run every test.
    GaveUp,
    Started(String),
    Finished(String, Status),
    /// One script is over, and this one, if any, begins.
    Script(Option<String>),
    /// What happens between tests now belongs to this fixture, if any.
    Fixture(Option<String>),
}

impl From<Progress> for Sign {
    fn from(progress: Progress) -> Self {
        match progress {
            Progress::Started(name) => Self::Started(name),
            Progress::Finished(name, status) => Self::Finished(name, status),
        }
    }
}

/// The files of one launch.
pub struct LaunchDir(pub PathBuf);

impl LaunchDir {
    /// The folder that `$GFXBOARD_RESULTS_DIR` names.
    pub fn results(&self) -> PathBuf {
        self.0.join("results")
    }

    pub fn console(&self) -> PathBuf {
        self.0.join("console.log")
    }

    /// Compressed files count by the extension before their last.
    fn results_ending_in(&self, extensions: &[&str], depth: usize) -> Vec<PathBuf> {
        let is_wanted = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
            let name = [".gz", ".xz", ".zst"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
            name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension)) && path.is_file()
        };
        let entries = WalkDir::new(self.results()).max_depth(depth).sort_by_file_name().into_iter().flatten();
        entries.map(walkdir::DirEntry::into_path).filter(|path| is_wanted(path)).collect()
    }
}

/// A regular expression for exactly these names, in the syntax that Python and CMake share.
fn any_of(names: &[String]) -> String {
    format!("^({})$", names.iter().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|"))
}

fn whole_seconds(limit: Limit) -> String {
    limit.duration().as_millis().div_ceil(1000).to_string()
}
