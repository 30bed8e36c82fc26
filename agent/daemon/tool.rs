//! Runs a program that the daemon needs an answer from, such as git or a compiler.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::time::Duration;

use crate::runner::process::{Ending, Event, Invocation, Process, Streams};

const MAX_OUTPUT_BYTES: usize = 1 << 20;
const QUOTED_BYTES: usize = 2000;

pub type Variables = BTreeMap<OsString, OsString>;

/// Each displays as the rest of a sentence about the program.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{ending}{}", quote(said))]
    Failed { ending: Ending, said: Vec<u8> },
    #[error("did not end in {limit:?}{}", quote(said))]
    Overdue { limit: Duration, said: Vec<u8> },
    #[error("could not run: {0}")]
    Broken(io::Error),
}

pub fn invocation(
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    environment: Variables,
) -> Invocation {
    Invocation {
        program: program.as_ref().to_owned(),
        arguments: arguments.into_iter().map(|argument| argument.as_ref().to_owned()).collect(),
        directory: "/".into(),
        environment: environment.into_iter().collect(),
    }
}

/// Returns its standard output. An overdue program is stopped and not waited for, since a hung GPU can outlast SIGKILL.
pub async fn run(invocation: &Invocation, limit: Duration) -> Result<String, ToolError> {
    let (mut stdout, mut said) = (Vec::new(), Vec::new());
    let following = async {
        let mut process = Process::spawn(invocation, Streams::Separate).await?;
        loop {
            let (kept, bytes) = match process.next().await? {
                Event::Stdout(bytes) => (&mut stdout, bytes),
                Event::Stderr(bytes) => (&mut said, bytes),
                Event::Ended(ending) => return Ok(ending),
            };
            kept.extend(bytes.iter().take(MAX_OUTPUT_BYTES - kept.len()));
        }
    };
    match tokio::time::timeout(limit, following).await {
        Ok(Ok(Ending::SUCCESS)) => Ok(String::from_utf8_lossy_owned(stdout)),
        Ok(Ok(ending)) => Err(ToolError::Failed { ending, said }),
        Ok(Err(error)) => Err(ToolError::Broken(error)),
        Err(_) => Err(ToolError::Overdue { limit, said }),
    }
}

/// Whole lines only, since half of a secret would not be recognised as one.
fn quote(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    let mut room = QUOTED_BYTES;
    let fits = |line: &&str| room.checked_sub(line.len() + 1).map(|rest| room = rest).is_some();
    let lines: Vec<_> = said.trim().lines().take_while(fits).collect();
    if lines.is_empty() { String::new() } else { format!(": {}", lines.join("\n")) }
}
