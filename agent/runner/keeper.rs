//! The small process that stands between the agent and each command.
//!
//! The keeper is a child subreaper, so every descendant of the command stays its descendant, whatever group or
//! session it moves to. One keeper for each command tells the jobs of one agent apart. Its standard input is a socket
//! to the agent, which carries the [`Invocation`] in and the [`Answer`] out. When the agent closes the socket, or
//! dies, the keeper stops everything.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{Instant, timeout};

use super::process::{Ending, Invocation};

/// The hidden subcommand that makes the agent a keeper.
pub const SUBCOMMAND: &str = "keep";

/// How long processes get to end by themselves after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);
/// How long they get after SIGKILL. One that waits for a hung GPU in the kernel never ends.
const KILL_PATIENCE: Duration = Duration::from_secs(30);
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);

pub type Answer = Result<Ending, String>;

pub async fn run() -> anyhow::Result<ExitCode> {
    // Away from the terminal, Ctrl-C reaches only the agent, which stops the command in good order.
    process::setsid()?;
    process::set_child_subreaper(Some(process::getpid()))?;
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    let mut control = BufReader::new(UnixStream::from_std(socket.into())?);

    let mut request = String::new();
    control.read_line(&mut request).await?;
    let answer: Answer = keep(serde_json::from_str(&request)?, &mut control).await.map_err(|error| error.to_string());
    control.write_all(&serde_json::to_vec(&answer)?).await?;
    Ok(ExitCode::SUCCESS)
}

async fn keep(invocation: Invocation, control: &mut BufReader<UnixStream>) -> io::Result<Ending> {
    let mut terminate = unix::signal(SignalKind::terminate())?;
    let mut family = Family::start(invocation)?;
    while family.reap() && family.ending.is_none() {
        tokio::select! {
            _ = family.changes.recv() => {}
            _ = control.read_u8() => break,
            _ = terminate.recv() => break,
        }
    }
    family.end().await
}

/// The command and everything that it started.
struct Family {
    command: Pid,
    ending: Option<Ending>,
    changes: unix::Signal,
}

impl Family {
    fn start(Invocation { program, arguments, directory, environment }: Invocation) -> io::Result<Self> {
        let changes = unix::signal(SignalKind::child())?;
        let child = Command::new(&program)
            .args(arguments)
            .current_dir(directory)
            .envs(environment)
            .stdin(Stdio::null())
            // A test that signals its whole group must not reach the keeper.
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::other(format!("cannot start {}: {error}", program.display())))?;
        Ok(Self { command: Pid::from_child(&child), ending: None, changes })
    }

    /// Collects those that have ended, and returns whether any are left.
    fn reap(&mut self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.command => {
                    let signalled = status.terminating_signal().map(Ending::Signalled);
                    self.ending = status.exit_status().map(Ending::Exited).or(signalled);
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn end(mut self) -> io::Result<Ending> {
        let start = Instant::now();
        if self.reap() {
            signal_descendants(Signal::TERM)?;
        }
        while self.reap() {
            if start.elapsed() > GRACE + KILL_PATIENCE {
                let survivors: Vec<_> = descendants()?.iter().take(10).map(Pid::to_string).collect();
                let survivors = survivors.join(", ");
                return Err(io::Error::other(format!("SIGKILL did not end process {survivors}; a GPU may be hung")));
            }
            if start.elapsed() > GRACE {
                signal_descendants(Signal::KILL)?;
            }
            timeout(SWEEP_INTERVAL, self.changes.recv()).await.ok();
        }
        self.ending.ok_or_else(|| io::Error::other("the command vanished without an exit status"))
    }
}

fn signal_descendants(signal: Signal) -> io::Result<()> {
    for pid in descendants()? {
        // It may have ended since it was seen.
        process::kill_process(pid, signal).ok();
    }
    Ok(())
}

/// Parents come first, so that a harness is stopped before it can take its stopped tests for failures.
fn descendants() -> io::Result<Vec<Pid>> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        let Some(pid) = parse_pid(entry.file_name().as_bytes()) else { continue };
        if let Some(parent) = fs::read(entry.path().join("stat")).ok().and_then(|stat| parent_in(&stat)) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = children.remove(&process::getpid()).unwrap_or_default();
    let mut visited = 0;
    while let Some(pid) = found.get(visited) {
        found.extend(children.remove(pid).unwrap_or_default());
        visited += 1;
    }
    Ok(found)
}

/// Reads `PID (NAME) STATE PARENT …`, in which the name can hold any byte.
fn parent_in(stat: &[u8]) -> Option<Pid> {
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    parse_pid(after_name.split(|&byte| byte == b' ').nth(2)?)
}

fn parse_pid(digits: &[u8]) -> Option<Pid> {
    Pid::from_raw(str::from_utf8(digits).ok()?.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_the_parent() {
        assert_eq!(parent_in(b"812 (a) S 1 (\xff) S 77 812 812 0"), Pid::from_raw(77));
    }
}
