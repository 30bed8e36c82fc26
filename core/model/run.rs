//! What a run was for, and what it ran on.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString};
use url::Url;

use super::{Branch, CommitId, Environment, InvalidLabel, Scope, SuiteName, Variant};
use crate::model::TimeSchema;

/// A run's number on one server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct RunId(pub i64);

impl std::fmt::Display for RunId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Why a run was made. Only branch runs enter a branch's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Branch,
    PullRequest,
    MergeQueue,
    /// An experiment, such as a run of uncommitted edits.
    Probe,
}

impl Purpose {
    /// Whether it tests a change that is yet to be merged.
    pub fn is_change(self) -> bool {
        matches!(self, Self::PullRequest | Self::MergeQueue)
    }
}

/// Everything about a run but its findings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunContext {
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
    /// The commit that was tested. For a pull request it is often a merge commit.
    pub commit: CommitId,
    pub purpose: Purpose,
    pub scope: Scope,
    pub branch: Option<Branch>,
    pub pr: Option<u32>,
    /// The pull request's own newest commit.
    pub head: Option<CommitId>,
    /// The commit that the change was tested on top of.
    pub base: Option<CommitId>,
    /// The CI job that made the run.
    pub link: Option<WebLink>,
    pub environment: Environment,
    #[schemars(with = "TimeSchema")]
    pub ran_at: Timestamp,
}

impl RunContext {
    /// The commit that its checks go to: a pull request's own newest, and not the merge commit that was tested.
    pub fn checked_commit(&self) -> &CommitId {
        self.head.as_ref().unwrap_or(&self.commit)
    }
}

/// An `http` or `https` address, which is therefore safe to link to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct WebLink(Url);

impl WebLink {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// The address with no slash at its end, ready for a path to follow.
    pub fn prefix(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }
}

impl std::str::FromStr for WebLink {
    type Err = InvalidLabel;

    fn from_str(text: &str) -> Result<Self, InvalidLabel> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && text.len() <= 2048);
        url.map(Self).ok_or_else(|| InvalidLabel::new(text, "a web address", "start it with http:// or https://"))
    }
}

impl std::fmt::Display for WebLink {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}
