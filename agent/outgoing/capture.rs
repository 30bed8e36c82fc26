//! Runs a command as if the agent were not there, but keeps its console.

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::{Context, Result};
use gfxboard::interrupt;
use rustix::process::Signal;

use crate::runner::process::{Ending, Event, Invocation, Process, Streams};

/// An interrupt stops the command and not the agent, so that a cancelled job still yields its run.
pub async fn capture(program: &OsString, arguments: &[OsString], console: &mut impl Write) -> Result<Ending> {
    let interrupted = interrupt::token()?;
    let invocation = Invocation {
        program: program.clone(),
        arguments: arguments.to_vec(),
        directory: std::env::current_dir()?.into(),
        environment: std::env::vars_os().collect(),
    };
    let mut process = Process::spawn(&invocation, Streams::Merged).await?;
    let mut is_stopping = false;
    loop {
        let event = tokio::select! {
            event = process.next() => event.with_context(|| format!("cannot run {}", program.display()))?,
            () = interrupted.cancelled(), if !is_stopping => {
                is_stopping = true;
                process.stop().await;
                continue;
            }
        };
        match event {
            // A command that answers the signal by exiting 0 has still not finished its tests.
            Event::Ended(_) if is_stopping => return Ok(Ending::Signalled(Signal::TERM.as_raw())),
            Event::Ended(ending) => return Ok(ending),
            Event::Stdout(bytes) | Event::Stderr(bytes) => {
                console.write_all(bytes).context("cannot keep the command's output")?;
                // Whoever reads the agent's own output may go away, and the results still count.
                io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()).ok();
            }
        }
    }
}
