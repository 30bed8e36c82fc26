//! The query string of an upload.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString};

use crate::model::TimeSchema;
use crate::model::{
    Arch, Branch, CommitId, Environment, Pair, Purpose, RunContext, Scope, SuiteName, Variant, WebLink,
};

const MAX_ANCESTORS: usize = 1000;
const MAX_TAGS: usize = 8;
const MAX_ENVIRONMENT_FACTS: usize = 200;
const MAX_BATCH_BYTES: usize = 200;

/// Unknown parameters are refused, since a misspelt `exit_code` could turn a crashed run green.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UploadQuery {
    pub suite: SuiteName,
    pub arch: Arch,
    #[serde(default)]
    pub tag: Vec<Pair>,
    #[serde(default)]
    pub env: Vec<Pair>,
    pub commit: CommitId,
    #[serde(default, deserialize_with = "timestamp")]
    #[schemars(with = "Option<TimeSchema>")]
    pub committed_at: Option<Timestamp>,
    /// First-parent ancestors, nearest first.
    #[serde(default, deserialize_with = "split_commits", serialize_with = "join_commits")]
    pub parents: Vec<CommitId>,
    pub branch: Option<Branch>,
    pub pr: Option<u32>,
    pub head: Option<CommitId>,
    pub base: Option<CommitId>,
    /// By default `pull_request` with a `pr`, and `branch` without.
    pub purpose: Option<Purpose>,
    #[serde(default)]
    pub scope: Scope,
    pub exit_code: Option<i32>,
    pub shard: Option<Shard>,
    /// Tells this set of shards from another for the same commit.
    pub batch: Option<String>,
    /// Tells a rerun of a shard, which adds attempts, from a resend, which replaces it.
    pub attempt: Option<u32>,
    pub link: Option<WebLink>,
    #[serde(default, deserialize_with = "timestamp")]
    #[schemars(with = "Option<TimeSchema>")]
    pub ran_at: Option<Timestamp>,
    /// Whether the suite's rewrites have been applied to the names already.
    #[serde(default)]
    pub rewritten: bool,
}

/// Parameters that are each well formed, but do not describe a run together.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidUpload {
    #[error("`branch` is missing; name the branch that the commit is on, or give `pr` for a pull request")]
    NoBranch,
    #[error("`pr` goes with `purpose=pull_request`, and with no other purpose; give both or neither")]
    PurposeAndPr,
    #[error("`head` and `base` describe a pull request; give its number as `pr` too")]
    NoPr,
    #[error("the tag `{0}` has two values; give one")]
    TagTwice(String),
    #[error("`{0}` has more than {1} values; send fewer")]
    TooMany(&'static str, usize),
    #[error("`batch` must be one line of at most {MAX_BATCH_BYTES} bytes")]
    Batch,
}

impl UploadQuery {
    /// A full run, for which the caller has still to name a branch or another purpose.
    pub fn new(suite: SuiteName, variant: Variant, environment: Environment, commit: CommitId) -> Self {
        let pairs = |map: Environment| map.into_iter().map(|(key, value)| Pair { key, value }).collect();
        Self {
            suite,
            arch: variant.arch,
            tag: pairs(variant.tags),
            env: pairs(environment),
            commit,
            committed_at: None,
            parents: Vec::new(),
            branch: None,
            pr: None,
            head: None,
            base: None,
            purpose: None,
            scope: Scope::Full,
            exit_code: None,
            shard: None,
            batch: None,
            attempt: None,
            link: None,
            ran_at: None,
            rewritten: false,
        }
    }

    /// The run that these parameters describe, if it arrives `now`.
    pub fn context(&self, now: Timestamp) -> Result<RunContext, InvalidUpload> {
        self.check_limits()?;
        let purpose = self.purpose.unwrap_or(if self.pr.is_some() { Purpose::PullRequest } else { Purpose::Branch });
        if (purpose == Purpose::PullRequest) != self.pr.is_some() {
            return Err(InvalidUpload::PurposeAndPr);
        }
        if purpose == Purpose::Branch && (self.head.is_some() || self.base.is_some()) {
            return Err(InvalidUpload::NoPr);
        }
        if purpose == Purpose::Branch && self.branch.is_none() {
            return Err(InvalidUpload::NoBranch);
        }
        let mut variant = Variant { arch: self.arch.clone(), tags: [].into() };
        for Pair { key, value } in self.tag.iter().cloned() {
            if *variant.tags.entry(key.clone()).or_insert_with(|| value.clone()) != value {
                return Err(InvalidUpload::TagTwice(key));
            }
        }
        Ok(RunContext {
            suite: self.suite.clone(),
            variant,
            commit: self.commit.clone(),
            purpose,
            scope: self.scope,
            branch: self.branch.clone(),
            pr: self.pr,
            head: self.head.clone(),
            base: self.base.clone(),
            link: self.link.clone(),
            environment: self.env.iter().cloned().map(Into::into).collect(),
            // A node's fast clock must not keep its results looking fresh.
            ran_at: self.ran_at.map_or(now, |ran_at| ran_at.min(now)),
        })
    }

    fn check_limits(&self) -> Result<(), InvalidUpload> {
        let lists = [
            ("parents", self.parents.len(), MAX_ANCESTORS),
            ("tag", self.tag.len(), MAX_TAGS),
            ("env", self.env.len(), MAX_ENVIRONMENT_FACTS),
        ];
        if let Some((name, _, limit)) = lists.into_iter().find(|(_, length, limit)| length > limit) {
            return Err(InvalidUpload::TooMany(name, limit));
        }
        match &self.batch {
            Some(batch) if batch.len() > MAX_BATCH_BYTES || batch.contains(char::is_control) => {
                Err(InvalidUpload::Batch)
            }
            _ => Ok(()),
        }
    }
}

/// What a file of a multipart upload is for. It is the name of the file's form field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileRole {
    /// It must be a report.
    Report,
    /// A command's console, which is read as a report if it is one.
    Log,
    /// Kept for people, and never read.
    Attachment,
}

/// One of the parts in which a run arrives, written `2/4`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct Shard {
    pub index: u32,
    pub total: u32,
}

impl Shard {
    pub const MAX_TOTAL: u32 = 256;
}

#[derive(Debug, thiserror::Error)]
#[error("write a shard as INDEX/TOTAL, such as 2/4, counting from 1 and with a total of at most {}", Shard::MAX_TOTAL)]
pub struct InvalidShard;

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(text: &str) -> Result<Self, InvalidShard> {
        text.split_once('/')
            .and_then(|(index, total)| Some(Self { index: index.parse().ok()?, total: total.parse().ok()? }))
            .filter(|shard| (1..=shard.total).contains(&shard.index) && shard.total <= Self::MAX_TOTAL)
            .ok_or(InvalidShard)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.total)
    }
}

/// `git log --format=%cI` pasted into a URL has its `+` decoded as a space, which can mean nothing else.
fn timestamp<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let time = text.parse().or_else(|_| text.replace(' ', "+").parse());
    time.map(Some)
        .map_err(|_| D::Error::custom(format!("{text:?} is not an RFC 3339 time such as 2026-05-04T12:30:00Z")))
}

fn split_commits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<CommitId>, D::Error> {
    let lists = Vec::<String>::deserialize(deserializer)?;
    let ids = lists.iter().flat_map(|list| list.split([',', ' ', '\n'])).filter(|id| !id.is_empty());
    ids.map(|id| id.parse().map_err(D::Error::custom)).collect()
}

fn join_commits<S: Serializer>(commits: &[CommitId], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&commits.iter().map(CommitId::as_str).collect::<Vec<_>>().join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(rest: &str) -> UploadQuery {
        serde_html_form::from_str(&format!("suite=s&arch=gfx942&commit=abcd&{rest}")).unwrap()
    }

    #[test]
    fn a_query_survives_the_wire() {
        let sent = query("branch=main&parents=aaaa,bbbb&tag=std:c%2B%2B17&tag=os:el9&shard=2/4&exit_code=-9");
        assert_eq!(
            serde_html_form::from_str::<UploadQuery>(&serde_html_form::to_string(&sent).unwrap()).unwrap(),
            sent
        );
    }

    #[test]
    fn an_unescaped_offset_keeps_its_meaning() {
        assert_eq!(query("committed_at=2026-05-04T14:00:00+02:00"), query("committed_at=2026-05-04T12:00:00Z"));
    }

    #[test]
    fn a_pull_request_never_makes_a_branch_run() {
        let context = |rest| query(rest).context(Timestamp::UNIX_EPOCH);
        assert_eq!(context("branch=main&pr=7").unwrap().purpose, Purpose::PullRequest);
        assert_eq!(context("branch=main&pr=7&purpose=branch"), Err(InvalidUpload::PurposeAndPr));
        assert_eq!(context("branch=main&head=abcd"), Err(InvalidUpload::NoPr));
    }
}
