//! One try at one job: its claim, its log and its end.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use uuid::Uuid;

use super::SessionId;
use crate::model::{Arch, CommitId, JobId, Pair, Pin, ProjectName, Purpose, SuiteName, Trust, Variant};
use crate::suite::Pattern;

pub const MAX_LOG_CHUNK_BYTES: usize = 256 << 10;
pub const MAX_ANCESTORS: usize = 500;
pub const MAX_SUSPECTS: usize = 256;

/// Chosen by the agent, so that a claim whose answer was lost can be made again. It is safe as a file name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct LeaseId(Uuid);

impl LeaseId {
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }
}

impl std::str::FromStr for LeaseId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        text.parse().map(Self)
    }
}

impl std::fmt::Display for LeaseId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Asks for one job. An agent has one claim open while it has room for a job, and drops it for a new one when
/// `free_gpus` changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    pub session: SessionId,
    /// The same in every claim until one is answered with an assignment, or with 410 because the lease was granted
    /// unheard and has ended since.
    pub lease: LeaseId,
    /// The arch of each healthy GPU that no job holds.
    pub free_gpus: Vec<Arch>,
    /// Whether it already runs as many jobs that lease no GPU as it will.
    #[serde(default)]
    pub gpu_jobs_only: bool,
}

/// A job, with everything that it takes to run it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub lease: LeaseId,
    pub job: JobId,
    pub project: ProjectName,
    pub purpose: Purpose,
    pub trust: Trust,
    pub source: Source,
    pub suite: SuiteFiles,
    /// What the run must be. The result has this arch and at least these tags, and is emulated only if this is.
    pub variant: Variant,
    /// The definition's parameters that give the variant's tags.
    pub params: BTreeMap<String, String>,
    /// How many GPUs of the variant's arch to lease. An emulated job needs none.
    pub gpus: u8,
    /// The tests to run, or none for all.
    pub tests: Vec<Pattern>,
    /// How many times to run them, at least once. Each time is a further attempt in one run.
    pub repeat: u16,
    /// The exact names of tests that wedged a GPU in two earlier tries. They are not run, and are reported as failed.
    pub leave_out: Vec<String>,
    /// Submodules to check out at other commits than the project names.
    pub pins: Vec<Pin>,
    /// Asks for a [`Survey`](super::Survey) from this commit on, of the project or else of the last pin's submodule.
    pub survey_since: Option<CommitId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    /// The address to fetch from.
    pub repository: String,
    /// The whole id.
    pub commit: CommitId,
    /// A ref that led to the commit, such as `refs/pull/7/merge`, for hosts that do not serve a commit by its id.
    pub reference: Option<String>,
}

/// A definition from the server's catalog.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SuiteFiles {
    pub name: SuiteName,
    /// The text of its `suite.toml`.
    pub definition: String,
    pub helpers: Vec<HelperFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HelperFile {
    /// Relative to the definition's folder, with `/` between its parts and no `..`.
    pub path: String,
    pub executable: bool,
    #[serde(with = "Base64")]
    pub content: Vec<u8>,
}

serde_with::serde_conv!(Base64, Vec<u8>, |bytes: &[u8]| BASE64_STANDARD.encode(bytes), |text: String| {
    BASE64_STANDARD.decode(text)
});

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct LogQuery {
    /// How many bytes of this lease's log come before the chunk.
    pub offset: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct LogReceipt {
    /// The offset to send next. The server skips bytes that it has, and drops a chunk that would leave a gap. It keeps
    /// only the end of a long log, so the whole of it goes with the result, as the attachment `job.log`.
    pub length: u64,
}

/// What only the agent knows about a run. The project, suite, commit, purpose and scope are the job's.
///
/// A result ends its job. Where another node might do better, the agent sends a [`Release`] instead.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultQuery {
    pub arch: Arch,
    #[serde(default)]
    pub tag: Vec<Pair>,
    #[serde(default)]
    pub env: Vec<Pair>,
    pub committed_at: Option<Timestamp>,
    /// First-parent ancestors, nearest first, and at most [`MAX_ANCESTORS`].
    #[serde(default)]
    pub parent: Vec<CommitId>,
    pub ran_at: Option<Timestamp>,
}

/// Gives a job back with no result. It is queued again, for another node if there is one, or ends as `infra_error`
/// when it has had its tries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Release {
    pub setback: Setback,
    /// What happened, for people. The server keeps the first 4,000 characters.
    pub message: String,
    /// With [`Setback::Wedged`], the tests that were in flight, at most [`MAX_SUSPECTS`].
    #[serde(default)]
    pub suspects: Vec<String>,
}

/// Why a try gave no result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setback {
    /// Nothing is wrong with the job or the node's software: the daemon is stopping, or the GPUs turned out to be
    /// taken, or failed their probe before the job began. It costs the job no try.
    Returned,
    /// The node could not do it: the fetch failed, a prerequisite is missing, the disk is full.
    InfraError,
    /// A GPU that passed its probe before the job failed it afterwards.
    Wedged,
}
