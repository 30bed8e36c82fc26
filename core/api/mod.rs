//! The JSON that the server, the agent and their users exchange.

mod audit;
mod bisect;
pub mod fleet;
mod insight;
mod jobs;
mod notification;
mod responses;
mod summary;
mod upload;
mod verdict;
pub mod views;

pub use audit::{Action, AuditEntry};
pub use bisect::{Bisect, BisectId, BisectProbe, BisectRange, BisectRequest, BisectState};
pub use insight::{
    Affected, Cause, CurrentFailure, Disagreement, FlakyTest, Gap, Nature, Onset, Sighting, Site, SkipReason, SlowTest,
    Tests,
};
pub use jobs::{GpuEvent, Job, JobRequest, JobTry, Node, Queue, RerunRequest};
pub use notification::{
    Destination, Event, Format, Incident, IncidentSighting, NewDestination, News, Notification, Route,
};
pub use responses::{File, HistoryItem, Matrix, MatrixCell, Page, Problem, Project, Run};
pub use summary::{ResultItem, Summary};
pub use upload::{FileRole, InvalidShard, InvalidUpload, Shard, UploadQuery};
pub use verdict::{
    Accept, Baseline, CommitVerdict, Declared, ExpectEmpty, Finding, KnownIssueItem, Link, RunRef, SlotVerdict,
    Standing, Verdict,
};

/// The version of what agents and servers say to each other. It rises with each change that one could misread.
pub const PROTOCOL: u32 = 1;
/// The header in which an agent gives its [`PROTOCOL`] with every call.
pub const PROTOCOL_HEADER: &str = "gfxboard-protocol";
