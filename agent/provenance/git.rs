//! Questions to git.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gfxboard::model::{Branch, CommitId};
use jiff::Timestamp;
use tokio::process::Command;

/// Enough to reach the last run of a nightly suite in most projects, in a URL that common proxies take.
const ANCESTORS: &str = "--max-count=120";
const PATIENCE: Duration = Duration::from_mins(1);

pub struct Commit {
    pub id: CommitId,
    pub time: Option<Timestamp>,
    /// All its own parents.
    pub parents: Vec<CommitId>,
    /// Its first-parent ancestors, nearest first.
    pub ancestors: Vec<CommitId>,
}

impl Commit {
    /// A commit of which git knows nothing here.
    pub fn unknown(id: CommitId) -> Self {
        Self { id, time: None, parents: Vec::new(), ancestors: Vec::new() }
    }
}

pub struct Checkout<'a>(&'a Path);

impl<'a> Checkout<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self(folder)
    }

    pub async fn commit(&self, revision: &str) -> Result<Commit> {
        let revision = format!("{revision}^{{commit}}");
        let line = self
            .git(&["rev-list", "--first-parent", "--timestamp", ANCESTORS, "--end-of-options", &revision, "--"])
            .await?;
        let mut line = line.lines().filter_map(|entry| entry.split_once(' '));
        let (seconds, id) = line.next().context("git names no commit")?;
        let id: CommitId = id.parse()?;
        let mut ancestors = line.map(|(_, id)| id.parse()).collect::<Result<Vec<CommitId>, _>>()?;

        let parents = self.parents(&id).await?;
        let beyond = match ancestors.last() {
            Some(oldest) => self.parents(oldest).await?,
            None => parents.clone(),
        };
        ancestors.extend(beyond.into_iter().next());
        Ok(Commit { id, time: Timestamp::from_second(seconds.parse()?).ok(), parents, ancestors })
    }

    /// Read from the commit object, because `git log` hides the parents that a shallow clone lacks.
    async fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let object = self.git(&["cat-file", "commit", commit.as_str()]).await?;
        let headers = object.lines().take_while(|line| !line.is_empty());
        Ok(headers.filter_map(|header| header.strip_prefix("parent ")).map(str::parse).collect::<Result<_, _>>()?)
    }

    /// The branch that is checked out, if the commit is on it.
    pub async fn branch_holding(&self, commit: &CommitId) -> Option<Branch> {
        self.git(&["merge-base", "--is-ancestor", commit.as_str(), "HEAD"]).await.ok()?;
        self.git(&["symbolic-ref", "HEAD"]).await.ok()?.trim().parse().ok()
    }

    /// The newest commit of `target` that the commit holds, or `target` itself where history is too shallow to tell.
    pub async fn base_of(&self, commit: &Commit, target: Option<CommitId>) -> Option<CommitId> {
        let target = target?;
        let common = self.git(&["merge-base", commit.id.as_str(), target.as_str()]).await;
        common.ok().and_then(|id| id.trim().parse().ok()).or(Some(target))
    }

    /// Whether a tracked file may differ from the commit. New files, such as a build's, do not count.
    pub async fn is_edited(&self) -> bool {
        let status = self.git(&["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"]).await;
        match status {
            Ok(changes) => !changes.is_empty(),
            // With no checkout at all there is nothing to differ from.
            Err(_) => self.git(&["rev-parse", "HEAD"]).await.is_ok(),
        }
    }

    async fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.0).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        for secret in crate::credentials::VARIABLES {
            git.env_remove(secret);
        }
        let output = tokio::time::timeout(PATIENCE, git.output()).await.context("git did not answer")?;
        let output = output.context("cannot run git")?;
        ensure!(
            output.status.success(),
            "git: {}",
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("failed")
        );
        Ok(String::from_utf8_lossy_owned(output.stdout))
    }
}
