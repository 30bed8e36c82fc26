//! Which runs a GitHub Actions workflow may upload, going by what started it.

use crate::model::{Purpose, RunContext};

#[derive(Debug, Clone)]
pub enum Workflow {
    OnBranch(String),
    OnPullRequest(u32),
    InMergeQueue {
        commit: String,
    },
    /// An event such as `workflow_run`, which names the default branch whatever it is about.
    Indirect,
}

impl Workflow {
    pub fn new(event: &str, reference: &str, commit: &str) -> Self {
        let number = || reference.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok();
        match (event, reference.strip_prefix("refs/heads/")) {
            ("push" | "schedule" | "workflow_dispatch", Some(branch)) => Self::OnBranch(branch.to_owned()),
            ("merge_group", _) => Self::InMergeQueue { commit: commit.to_owned() },
            _ => number().map_or(Self::Indirect, Self::OnPullRequest),
        }
    }

    /// A probe counts for nothing, so any workflow may upload one.
    pub fn check(&self, run: &RunContext) -> Result<(), String> {
        let (fits, allowed) = match self {
            Self::OnBranch(branch) => (
                run.purpose == Purpose::Branch && run.branch.as_ref().is_some_and(|own| own.as_str() == branch),
                format!("runs of the branch {branch}"),
            ),
            Self::OnPullRequest(number) => (run.pr == Some(*number), format!("runs of pull request {number}")),
            Self::InMergeQueue { commit } => (
                run.purpose == Purpose::MergeQueue && run.checked_commit().as_str() == commit,
                format!("merge-queue runs of {commit}"),
            ),
            Self::Indirect => (run.purpose == Purpose::PullRequest, "pull-request runs".to_owned()),
        };
        if fits || run.purpose == Purpose::Probe {
            return Ok(());
        }
        Err(format!("this workflow may upload only {allowed}, and probes; for any other run, give it a GFXBOARD_TOKEN"))
    }
}
