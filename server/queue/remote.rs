//! Asks a git repository where its branches are, with no clone.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gfxboard::model::{Branch, CommitId};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_LISTING_BYTES: u64 = 32 << 20;
const MAX_MESSAGE_BYTES: u64 = 2000;

#[derive(Default)]
pub(super) struct Branches {
    /// The one that the repository's `HEAD` names.
    pub default: Option<Branch>,
    pub tips: BTreeMap<Branch, CommitId>,
}

pub(super) async fn branches(repository: &str) -> Result<Branches> {
    let listing = tokio::time::timeout(TIME_LIMIT, list(repository)).await;
    let listing = listing.with_context(|| format!("the repository did not answer in {TIME_LIMIT:?}"))??;
    let mut branches = Branches::default();
    for (target, name) in String::from_utf8_lossy(&listing).lines().filter_map(|line| line.split_once('\t')) {
        match (target.strip_prefix("ref: "), name) {
            (Some(branch), "HEAD") => branches.default = branch.parse().ok(),
            (None, _) if name.starts_with("refs/heads/") => {
                branches.tips.extend(name.parse().ok().zip(target.parse().ok()));
            }
            _ => {}
        }
    }
    Ok(branches)
}

async fn list(repository: &str) -> Result<Vec<u8>> {
    let mut git = Command::new("git")
        .args(["ls-remote", "--symref", "--", repository, "HEAD", "refs/heads/*"])
        // Other transports, such as `ext`, run commands that the address names.
        .env("GIT_ALLOW_PROTOCOL", gfxboard::api::fleet::GIT_PROTOCOLS)
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()
        .context("cannot start git; install it on the server")?;
    let mut group = Group(git.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let (listing, message) =
        tokio::try_join!(read(git.stdout.take(), MAX_LISTING_BYTES), read(git.stderr.take(), MAX_MESSAGE_BYTES))?;
    ensure!((listing.len() as u64) < MAX_LISTING_BYTES, "the repository's list of branches is too long");
    let status = git.wait().await?;
    group.0.take();
    ensure!(status.success(), "git cannot read the repository: {}", String::from_utf8_lossy(&message).trim());
    Ok(listing)
}

/// Ends a git that was given up on, with the helper that holds its connection.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            kill_process_group(leader, Signal::KILL).ok();
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.context("git has no pipe")?.take(limit).read_to_end(&mut bytes).await?;
    Ok(bytes)
}
