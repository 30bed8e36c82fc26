//! Runs a definition's commands, within the job's time limit and until it is cancelled.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use gfxboard::model::{Abort, AbortKind};
use gfxboard::suite::{Limit, Script};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::job::Job;
use super::process::{Ending, Event, Invocation, Process, Streams};

const SH: &str = "/bin/sh";
/// How long a probe or a check may take. Tools that ask a hung GPU never answer.
const QUESTION_LIMIT: Limit = Limit::minutes(2);
/// Enough for a list of every script in GDB's testsuite, many times over.
const ANSWER_BYTES: usize = 4 << 20;

/// The directory, variables and limits that a job's commands share.
#[derive(Clone)]
pub struct Shell {
    directory: PathBuf,
    inherited: BTreeMap<OsString, OsString>,
    /// What the runner has set, kept apart so that it can be shown without the caller's secrets.
    own: BTreeMap<OsString, OsString>,
    pub cancel: CancellationToken,
    pub deadline: Instant,
    pub job_limit: Limit,
}

/// Follows a command's output, and says how long the command may go on.
pub trait Watcher {
    const STREAMS: Streams = Streams::Merged;

    fn stdout(&mut self, bytes: &[u8]) -> io::Result<()>;

    fn stderr(&mut self, _bytes: &[u8]) {}

    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// What is printed from now on comes from a command that is being stopped.
    fn stopping(&mut self) {}
}

/// How a command came to its end.
#[derive(Debug, Clone, Copy)]
pub struct Exit {
    pub ending: Ending,
    pub stopped: Option<Stop>,
}

impl Exit {
    /// Whether `sh` could not find a program, or the loader one of its libraries.
    pub fn lacks_program(self) -> bool {
        self.ending == Ending::Exited(127)
    }
}

/// Why the runner stopped a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Cancelled,
    JobLimit,
    /// The watcher's deadline passed.
    Overdue,
}

impl Shell {
    pub fn new(job: &Job<'_>) -> Self {
        let job_limit = job.definition.timeout;
        Self {
            directory: job.source.clone(),
            inherited: job.inherited.clone(),
            own: BTreeMap::new(),
            cancel: job.cancel.clone(),
            deadline: Instant::now() + job_limit.duration(),
            job_limit,
        }
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.own.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
    }

    /// Keeps a variable of the caller's from the commands. One that the definition sets stays.
    pub fn disinherit(&mut self, name: impl AsRef<OsStr>) {
        self.inherited.remove(name.as_ref());
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.own.get(name.as_ref()).or_else(|| self.inherited.get(name.as_ref())).map(OsString::as_os_str)
    }

    pub fn own_variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.own.iter()
    }

    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, self.get("PATH"), &self.directory).ok()
    }

    /// Runs a command to its end.
    pub async fn execute<W: Watcher>(&self, command: &Command, watcher: &mut W) -> io::Result<Exit> {
        let invocation = Invocation {
            program: SH.into(),
            arguments: command.0.clone(),
            directory: self.directory.clone().into(),
            environment: self.inherited.clone().into_iter().chain(self.own.clone()).collect(),
        };
        let mut process = Process::spawn(&invocation, W::STREAMS).await?;
        let mut stopped = None;
        loop {
            let (deadline, reason) = match watcher.deadline() {
                Some(deadline) if deadline < self.deadline => (deadline, Stop::Overdue),
                _ => (self.deadline, Stop::JobLimit),
            };
            stopped = tokio::select! {
                event = process.next() => {
                    match event? {
                        Event::Stdout(bytes) => watcher.stdout(bytes)?,
                        Event::Stderr(bytes) => watcher.stderr(bytes),
                        Event::Ended(ending) => return Ok(Exit { ending, stopped }),
                    }
                    continue;
                }
                () = self.cancel.cancelled(), if stopped.is_none() => Some(Stop::Cancelled),
                () = sleep_until(deadline), if stopped.is_none() => Some(reason),
            };
            watcher.stopping();
            process.stop().await;
        }
    }

    /// Runs a quick command for what it prints. The error says, after "it", why there is no answer.
    pub async fn ask(&self, script: &Script) -> Result<Answer, String> {
        let mut capture = Capture::within(QUESTION_LIMIT.duration());
        let exit = self.execute(&Command::new(script.as_str(), []), &mut capture).await;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        match exit.map_err(|error| format!("could not run: {error}"))? {
            Exit { stopped: None, ending } => {
                Ok(Answer { ending, stdout: text(&capture.stdout), stderr: text(&capture.stderr) })
            }
            _ => Err(format!("gave no answer in {}", QUESTION_LIMIT.min(self.job_limit))),
        }
    }

    /// Whether a step's `when` holds. As with `test` and `grep`, only status 1 means that it does not.
    pub async fn holds(&self, condition: Option<&Script>) -> Result<bool, String> {
        let Some(condition) = condition else { return Ok(true) };
        let failed = |how| format!("the condition `{}` {how}", condition.as_str());
        match self.ask(condition).await.map_err(failed)? {
            Answer { ending: Ending::Exited(code @ (0 | 1)), .. } => Ok(code == 0),
            answer => Err(failed(answer.complaint())),
        }
    }
}

/// The arguments of one `sh`. Only a definition's own script is ever shell text; all else is in its `"$@"`.
#[derive(Debug, Clone)]
pub struct Command(Vec<OsString>);

impl Command {
    pub fn new(script: &str, arguments: impl IntoIterator<Item = OsString>) -> Self {
        Self(["-c".into(), script.into(), "sh".into()].into_iter().chain(arguments).collect())
    }

    /// A script that ends at the first command that fails.
    pub fn strict(script: &Script) -> Self {
        Self(vec!["-ec".into(), script.as_str().into()])
    }

    /// A script that is given arguments where it says `"$@"`, or else at its end.
    pub fn with_arguments(script: &Script, arguments: Vec<OsString>) -> Self {
        match script.as_str() {
            script if arguments.is_empty() || script.contains("$@") => Self::new(script, arguments),
            script => Self::new(&format!("{script} \"$@\""), arguments),
        }
    }

    pub fn under(self, launcher: &Script) -> Self {
        Self::with_arguments(launcher, [SH.into()].into_iter().chain(self.0).collect())
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("sh")?;
        self.0.iter().try_for_each(|word| write!(formatter, " {}", quote(&word.to_string_lossy())))
    }
}

/// One word, as a person would paste it into a shell.
pub fn quote(word: &str) -> Cow<'_, str> {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or(Cow::Borrowed(word))
}

pub fn infra_error(message: impl Into<String>) -> Abort {
    Abort { kind: AbortKind::InfraError, message: message.into() }
}

pub fn cancelled() -> Abort {
    Abort { kind: AbortKind::Cancelled, message: "the job was cancelled".to_owned() }
}

/// What a quick command printed.
pub struct Answer {
    pub ending: Ending,
    stdout: String,
    stderr: String,
}

impl Answer {
    /// Its standard output, if it succeeded.
    pub fn value(self) -> Result<String, String> {
        if self.ending == Ending::SUCCESS { Ok(self.stdout) } else { Err(self.complaint()) }
    }

    /// The last thing that it said, if anything.
    pub fn last_words(&self) -> Option<&str> {
        let line = self.stderr.lines().next_back().or_else(|| self.stdout.lines().next_back())?;
        Some(&line[..line.floor_char_boundary(500)])
    }

    fn complaint(&self) -> String {
        self.last_words().map_or_else(|| self.ending.to_string(), |words| format!("{}: {words}", self.ending))
    }
}

struct Capture {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    deadline: Instant,
}

impl Capture {
    fn within(limit: Duration) -> Self {
        Self { stdout: Vec::new(), stderr: Vec::new(), deadline: Instant::now() + limit }
    }
}

impl Watcher for Capture {
    const STREAMS: Streams = Streams::Separate;

    fn stdout(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.stdout.len() > ANSWER_BYTES {
            return Err(io::Error::other(format!("it printed more than {} MiB", ANSWER_BYTES >> 20)));
        }
        self.stdout.extend(bytes);
        Ok(())
    }

    fn stderr(&mut self, bytes: &[u8]) {
        if self.stderr.len() < ANSWER_BYTES {
            self.stderr.extend(bytes);
        }
    }

    fn deadline(&self) -> Option<Instant> {
        Some(self.deadline)
    }
}
