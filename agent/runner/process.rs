//! A child process whose descendants cannot outlive it, or the agent.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep_until};

use super::keeper;

/// How long output is awaited once the keeper is gone. Only a process that it could not kill still holds the pipes.
const PIPE_PATIENCE: Duration = Duration::from_secs(1);
const CHUNK_BYTES: usize = 64 * 1024;

/// What to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub directory: OsString,
    /// The whole environment. The agent's token is never passed on.
    pub environment: Vec<(OsString, OsString)>,
}

/// Whether standard error shares standard output's pipe, which keeps the two in order.
#[derive(Debug, Clone, Copy)]
pub enum Streams {
    Merged,
    Separate,
}

pub enum Event<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    /// The process and all its descendants are gone.
    Ended(Ending),
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
}

impl Ending {
    pub const SUCCESS: Self = Self::Exited(0);

    /// The status as a shell gives it.
    pub fn code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::Signalled(signal) => 128 + signal,
        }
    }

    /// The signal that killed it or, going by a shell's status, the shell's last command.
    pub fn signal(self) -> Option<i32> {
        Some(self.code() - 128).filter(|signal| (1..=64).contains(signal))
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const NAMES: [(Signal, &str); 8] = [
            (Signal::ABORT, "SIGABRT"),
            (Signal::BUS, "SIGBUS"),
            (Signal::FPE, "SIGFPE"),
            (Signal::ILL, "SIGILL"),
            (Signal::INT, "SIGINT"),
            (Signal::KILL, "SIGKILL"),
            (Signal::SEGV, "SIGSEGV"),
            (Signal::TERM, "SIGTERM"),
        ];
        let Some(number) = self.signal() else { return write!(formatter, "exited with status {}", self.code()) };
        match NAMES.iter().find(|(signal, _)| signal.as_raw() == number) {
            Some((_, name)) => write!(formatter, "was killed by {name}"),
            None => write!(formatter, "was killed by signal {number}"),
        }
    }
}

/// A running command, under its [`keeper`]. Dropping it stops the command.
pub struct Process {
    keeper: Child,
    control: UnixStream,
    stdout: Pipe,
    stderr: Pipe,
    /// When to give up on the pipes, known once the keeper has exited.
    drain_until: Option<Instant>,
}

impl Process {
    /// Starts the command with no standard input and no terminal.
    pub async fn spawn(invocation: &Invocation, streams: Streams) -> io::Result<Self> {
        let (mut control, keepers_end) = UnixStream::pair()?;
        let (stdout, stdout_writer) = Pipe::open()?;
        let (stderr, stderr_writer) = match streams {
            Streams::Merged => (Pipe::default(), stdout_writer.try_clone()?),
            Streams::Separate => Pipe::open()?,
        };
        // This path still names the running agent after an upgrade has replaced its file.
        let keeper = Command::new("/proc/self/exe")
            .arg0(env!("CARGO_BIN_NAME"))
            .arg(keeper::SUBCOMMAND)
            .env_clear()
            .stdin(OwnedFd::from(keepers_end.into_std()?))
            .stdout(stdout_writer)
            .stderr(stderr_writer)
            .spawn()?;

        let mut invocation = invocation.clone();
        invocation.environment.retain(|(name, _)| crate::credentials::VARIABLES.iter().all(|secret| name != secret));
        let mut request = serde_json::to_vec(&invocation)?;
        request.push(b'\n');
        control.write_all(&request).await?;
        Ok(Self { keeper, control, stdout, stderr, drain_until: None })
    }

    /// Asks the command to stop, and soon makes it. [`next`](Self::next) goes on to tell how it ended.
    pub async fn stop(&mut self) {
        // This fails only if the keeper is gone already.
        self.control.shutdown().await.ok();
    }

    /// The next output or, last of all, the ending. Cancelling this loses nothing.
    ///
    /// It is an error if the command could not start, or left processes that cannot be killed.
    pub async fn next(&mut self) -> io::Result<Event<'_>> {
        while self.drain_until.is_none() || self.stdout.is_open() || self.stderr.is_open() {
            let drain_until = self.drain_until.unwrap_or_else(Instant::now);
            tokio::select! {
                length = self.stdout.read(), if self.stdout.is_open() => match length? {
                    0 => {}
                    length => return Ok(Event::Stdout(&self.stdout.buffer[..length])),
                },
                length = self.stderr.read(), if self.stderr.is_open() => match length? {
                    0 => {}
                    length => return Ok(Event::Stderr(&self.stderr.buffer[..length])),
                },
                status = self.keeper.wait(), if self.drain_until.is_none() => {
                    status?;
                    self.drain_until = Some(Instant::now() + PIPE_PATIENCE);
                }
                () = sleep_until(drain_until), if self.drain_until.is_some() => break,
            }
        }
        // The keeper wrote its short answer in one piece before it exited.
        let length = self.control.read(&mut self.stdout.buffer).await?;
        let answer: keeper::Answer = serde_json::from_slice(&self.stdout.buffer[..length])
            .map_err(|_| io::Error::other("the process that supervised the command was killed"))?;
        answer.map(Event::Ended).map_err(io::Error::other)
    }
}

#[derive(Default)]
struct Pipe {
    receiver: Option<pipe::Receiver>,
    buffer: Vec<u8>,
}

impl Pipe {
    fn open() -> io::Result<(Self, OwnedFd)> {
        let (sender, receiver) = pipe::pipe()?;
        Ok((Self { receiver: Some(receiver), buffer: vec![0; CHUNK_BYTES] }, sender.into_blocking_fd()?))
    }

    fn is_open(&self) -> bool {
        self.receiver.is_some()
    }

    async fn read(&mut self) -> io::Result<usize> {
        let Some(receiver) = &mut self.receiver else { return Ok(0) };
        let length = receiver.read(&mut self.buffer).await?;
        if length == 0 {
            self.receiver = None;
        }
        Ok(length)
    }
}
