//! What GitHub Actions tells a job about why it runs.

use std::fs;

use anyhow::{Context, Result};
use gfxboard::model::{Branch, CommitId, WebLink};
use serde::Deserialize;

use super::git::Commit;

pub struct Workflow {
    /// What `actions/checkout` takes by default. For a pull request it is a merge commit that GitHub made.
    pub commit: CommitId,
    pub trigger: Trigger,
    pub link: Option<WebLink>,
    /// The run's id, which a rerun keeps, and the attempt's number.
    pub run: Option<(String, u32)>,
}

pub enum Trigger {
    PullRequest(PullRequest),
    MergeQueue {
        branch: Branch,
        head: CommitId,
        base: CommitId,
    },
    Branch(Branch),
    /// An event such as a comment, which names the default branch whatever it is about.
    Indirect(Branch),
    Tag,
}

pub struct PullRequest {
    pub number: u32,
    pub branch: Option<Branch>,
    head: Option<CommitId>,
    base: Option<CommitId>,
    /// `pull_request_target` checks out the base branch unless told otherwise.
    starts_on_base: bool,
}

/// The pull request's commits that a checkout stands for.
pub struct Tested {
    pub head: Option<CommitId>,
    pub base: Option<CommitId>,
}

impl PullRequest {
    /// Returns `None` if the commit does not hold the pull request's change.
    pub fn tested(&self, commit: &Commit, is_events_commit: bool) -> Option<Tested> {
        let is_head = self.head.as_ref() == Some(&commit.id);
        match commit.parents.as_slice() {
            // The merge's own parents say what ran: the base may have moved on since the event was written.
            [base, head]
                if !is_head && (self.head.as_ref() == Some(head) || is_events_commit && !self.starts_on_base) =>
            {
                Some(Tested { head: Some(head.clone()), base: Some(base.clone()) })
            }
            _ if self.starts_on_base && !is_head => None,
            _ => Some(Tested { head: self.head.clone(), base: self.base.clone() }),
        }
    }
}

#[derive(Default, Deserialize)]
struct Event {
    pull_request: Option<PullRequestEvent>,
    merge_group: Option<MergeGroupEvent>,
}

#[derive(Deserialize)]
struct PullRequestEvent {
    number: Option<u32>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Side {
    sha: CommitId,
}

#[derive(Deserialize)]
struct MergeGroupEvent {
    head_sha: CommitId,
    base_sha: CommitId,
    base_ref: Branch,
}

impl Workflow {
    pub fn current() -> Result<Option<Self>> {
        let (Some(_), Some(commit)) = (variable("GITHUB_ACTIONS"), variable("GITHUB_SHA")) else { return Ok(None) };
        let attempt = variable("GITHUB_RUN_ATTEMPT").and_then(|attempt| attempt.parse().ok()).unwrap_or(1);
        let link = || {
            let [server, repository, run] = ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
            format!("{}/{}/actions/runs/{}/attempts/{attempt}", server?, repository?, run?).parse().ok()
        };
        Ok(Some(Self {
            commit: commit.parse().context("GITHUB_SHA is wrong")?,
            trigger: trigger()?,
            link: link(),
            run: variable("GITHUB_RUN_ID").map(|id| (id, attempt)),
        }))
    }
}

fn trigger() -> Result<Trigger> {
    // A container that the job starts often has the variables without the file.
    let event: Event = match variable("GITHUB_EVENT_PATH").and_then(|path| fs::read(path).ok()) {
        Some(json) => serde_json::from_slice(&json).context("the file in GITHUB_EVENT_PATH is not a GitHub event")?,
        None => Event::default(),
    };
    let (name, reference) =
        (variable("GITHUB_EVENT_NAME").unwrap_or_default(), variable("GITHUB_REF").unwrap_or_default());
    let number_in_reference = || reference.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok();
    if let Some(number) = event.pull_request.as_ref().and_then(|pull| pull.number).or_else(number_in_reference) {
        let (head, base) = event.pull_request.map(|pull| (pull.head.sha, pull.base.sha)).unzip();
        let branch = variable("GITHUB_HEAD_REF").and_then(|branch| branch.parse().ok());
        return Ok(Trigger::PullRequest(PullRequest {
            number,
            branch,
            head,
            base,
            starts_on_base: name == "pull_request_target",
        }));
    }
    if let Some(MergeGroupEvent { head_sha, base_sha, base_ref }) = event.merge_group {
        return Ok(Trigger::MergeQueue { branch: base_ref, head: head_sha, base: base_sha });
    }
    let Some(branch) = reference.strip_prefix("refs/heads/") else { return Ok(Trigger::Tag) };
    let is_direct = matches!(name.as_str(), "push" | "schedule" | "workflow_dispatch");
    Ok(if is_direct { Trigger::Branch } else { Trigger::Indirect }(branch.parse()?))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
