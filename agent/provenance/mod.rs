//! Finds what was tested, and for whom: from the options, then GitHub Actions, then git.

mod actions;
pub mod git;

use std::path::Path;

use actions::{Trigger, Workflow};
use anyhow::{Context, Result, bail};
use gfxboard::api::UploadQuery;
use gfxboard::model::{Branch, CommitId, Purpose, WebLink};
use git::{Checkout, Commit};

#[derive(clap::Args)]
#[command(next_help_heading = "What was tested (found from git and GitHub Actions by default)")]
#[group(id = "provenance")]
pub struct Options {
    /// The commit, as anything that git can resolve
    #[arg(long, value_name = "COMMIT")]
    commit: Option<String>,
    /// The branch whose history the run joins
    #[arg(long)]
    branch: Option<Branch>,
    /// The pull request, whose runs stay out of every branch's history
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u32>,
    /// The pull request's own newest commit, if a merge commit was tested
    #[arg(long, value_name = "COMMIT")]
    head: Option<CommitId>,
    /// The commit that the pull request was tested on top of
    #[arg(long, value_name = "COMMIT")]
    base: Option<CommitId>,
    /// Keep the run out of every branch's history
    #[arg(long, conflicts_with = "pr")]
    probe: bool,
    /// The page of the CI job
    #[arg(long, value_name = "URL")]
    link: Option<WebLink>,
}

pub struct Provenance {
    commit: Commit,
    subject: Subject,
    link: Option<WebLink>,
    /// The workflow run and which attempt at it this is.
    batch: Option<(String, u32)>,
}

/// Who the run speaks for.
enum Subject {
    Branch(Branch),
    PullRequest { number: u32, branch: Option<Branch>, head: Option<CommitId>, base: Option<CommitId> },
    MergeQueue { branch: Branch, head: CommitId, base: CommitId },
    Probe,
}

impl Provenance {
    pub async fn find(options: &Options, folder: &Path) -> Result<Self> {
        let (checkout, workflow) = (Checkout::new(folder), Workflow::current()?);
        let commit =
            match (checkout.commit(options.commit.as_deref().unwrap_or("HEAD")).await, &options.commit, &workflow) {
                (Ok(commit), ..) => commit,
                (Err(_), Some(given), _) => Commit::unknown(given.parse().context("git does not know the --commit")?),
                (Err(_), None, Some(workflow)) => Commit::unknown(workflow.commit.clone()),
                (Err(cause), None, None) => {
                    bail!("cannot tell which commit was tested ({cause}); give --commit and --branch")
                }
            };
        Ok(Self {
            subject: subject(options, &checkout, workflow.as_ref(), &commit).await?,
            link: options.link.clone().or_else(|| workflow.as_ref()?.link.clone()),
            batch: workflow.and_then(|workflow| workflow.run),
            commit,
        })
    }

    /// Uncommitted edits are not the commit, so their results must not enter its branch's history unasked.
    pub async fn set_aside_if_edited(&mut self, options: &Options, folder: &Path) {
        if matches!(self.subject, Subject::Branch(_))
            && options.commit.is_none()
            && Checkout::new(folder).is_edited().await
        {
            self.subject = probe("the checkout has uncommitted edits", "--commit HEAD");
        }
    }

    pub fn commit(&self) -> &CommitId {
        &self.commit.id
    }

    /// The options that say the same. No option makes a merge queue's run, so that becomes a probe.
    pub fn as_options(&self) -> Vec<String> {
        let mut options = vec![format!("--commit={}", self.commit.id)];
        match &self.subject {
            Subject::Branch(branch) => options.push(format!("--branch={branch}")),
            Subject::PullRequest { number, head, base, .. } => {
                options.push(format!("--pr={number}"));
                options.extend(head.iter().map(|head| format!("--head={head}")));
                options.extend(base.iter().map(|base| format!("--base={base}")));
            }
            Subject::MergeQueue { .. } | Subject::Probe => options.push("--probe".to_owned()),
        }
        options
    }

    pub fn fill(&self, query: &mut UploadQuery) {
        query.committed_at = self.commit.time;
        query.parents.clone_from(&self.commit.ancestors);
        query.link.clone_from(&self.link);
        if let (Some(_), None, Some((run, attempt))) = (query.shard, &query.batch, &self.batch) {
            // A rerun of one failed job keeps the run's id, and so joins the shards that passed.
            (query.batch, query.attempt) = (Some(run.clone()), Some(*attempt));
        }
        query.purpose = Some(match &self.subject {
            Subject::Branch(branch) => {
                query.branch = Some(branch.clone());
                Purpose::Branch
            }
            Subject::PullRequest { number, branch, head, base } => {
                (query.pr, query.branch, query.head, query.base) =
                    (Some(*number), branch.clone(), head.clone(), base.clone());
                Purpose::PullRequest
            }
            Subject::MergeQueue { branch, head, base } => {
                (query.branch, query.head, query.base) = (Some(branch.clone()), Some(head.clone()), Some(base.clone()));
                Purpose::MergeQueue
            }
            Subject::Probe => Purpose::Probe,
        });
    }
}

/// The commit that git takes a revision for or, failing that, the revision itself if it is an id.
pub async fn resolve(revision: &str, folder: &Path) -> Result<CommitId> {
    match Checkout::new(folder).commit(revision).await {
        Ok(commit) => Ok(commit.id),
        Err(cause) => revision.parse().with_context(|| format!("git cannot resolve it ({cause})")),
    }
}

async fn subject(
    options: &Options,
    checkout: &Checkout<'_>,
    workflow: Option<&Workflow>,
    commit: &Commit,
) -> Result<Subject> {
    let pull_request =
        |number, branch: Option<&Branch>, head: Option<CommitId>, base: Option<CommitId>| Subject::PullRequest {
            number,
            branch: options.branch.as_ref().or(branch).cloned(),
            head: options.head.clone().or(head),
            base: options.base.clone().or(base),
        };
    let is_events_commit = workflow.is_some_and(|workflow| workflow.commit == commit.id);
    Ok(match (workflow.map(|workflow| &workflow.trigger), options.pr, &options.branch) {
        _ if options.probe => Subject::Probe,
        (Some(Trigger::PullRequest(event)), pr, _) if pr.is_none_or(|number| number == event.number) => {
            match event.tested(commit, is_events_commit) {
                Some(tested) => {
                    let base = checkout.base_of(commit, tested.base).await;
                    pull_request(event.number, event.branch.as_ref(), tested.head, base)
                }
                None if pr.is_some() => pull_request(event.number, event.branch.as_ref(), None, None),
                None => probe("the checkout does not hold the pull request's code", "--pr"),
            }
        }
        (_, Some(number), _) => pull_request(number, None, None, None),
        (Some(Trigger::MergeQueue { branch, head, base }), ..) => {
            Subject::MergeQueue { branch: branch.clone(), head: head.clone(), base: base.clone() }
        }
        _ if options.head.is_some() || options.base.is_some() => {
            bail!("--head and --base describe a pull request; give --pr too")
        }
        (_, _, Some(branch)) => Subject::Branch(branch.clone()),
        (Some(Trigger::Branch(branch) | Trigger::Indirect(branch)), ..) if is_events_commit => {
            Subject::Branch(branch.clone())
        }
        (Some(Trigger::Tag), ..) => probe("the workflow ran for a tag", "--branch"),
        // Such a workflow often checks out a fork, whose branch may well be called `main`.
        (Some(Trigger::Indirect(_)), ..) => {
            probe("the workflow checked out code of its own choosing", "--branch or --pr")
        }
        _ => match checkout.branch_holding(&commit.id).await {
            Some(branch) => Subject::Branch(branch),
            None => probe(&format!("nothing tells which branch {} is on", commit.id.short()), "--branch or --pr"),
        },
    })
}

fn probe(reason: &str, cure: &str) -> Subject {
    eprintln!(
        "note: {reason}, so this run is a probe, outside every branch's history; give {cure} to file it otherwise"
    );
    Subject::Probe
}
