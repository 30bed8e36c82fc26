//! The protocol between a daemon and the server. The agent starts every call, with a token of the role `agent`.
//!
//! | `POST /api/v1/agent/…` | Sends | Gets |
//! |---|---|---|
//! | `register` | [`Registration`] | 200 [`Welcome`] |
//! | `claim` | [`Claim`] | 200 [`Assignment`], or 204 after [`Timings::poll_ms`] with no work |
//! | `heartbeat` | [`Heartbeat`] | 200 [`Orders`] |
//! | `leases/LEASE/log?offset=N` | The next bytes of the log, at most [`MAX_LOG_CHUNK_BYTES`] | 200 [`LogReceipt`] |
//! | `leases/LEASE/result?`[`ResultQuery`] | Files, as in an upload | 201 [`Run`](super::Run), or 200 for a repeat |
//! | `leases/LEASE/release` | [`Release`] | 204, also for a repeat or a lease that has ended |
//!
//! Every call is safe to repeat, and should be repeated after a broken connection, a 408, a 429 or a 5xx. The calls
//! under `leases/` need no session, so a restarted agent can empty its spool at any time. Refusals are problems:
//!
//! | Status | Meaning | What the agent does |
//! |---|---|---|
//! | 401, 403 | The token is no good, or the node's name or the lease is another token's. | Keeps its spool. |
//! | 404 | The server does not know the session or the lease. | Registers again, or drops the lease. |
//! | 409 | A later daemon has registered under this node's name. | Takes no more work, and exits. |
//! | 410 | The job was cancelled, or has its result from another lease. | Drops the lease and its files. |
//! | 426 | The protocols differ. The detail says which side to upgrade. | Exits. |
//! | 400, 413, 422 | A result cannot be taken, now or later. | Releases the lease, with the detail. |
//!
//! A lease that is not renewed in time is lost, and its job is queued again. The first result to arrive ends the job,
//! even one under a lost lease, so an outage costs no finished work and nothing is ever overwritten.

mod lease;
mod node;
mod survey;

pub use lease::{
    Assignment, Claim, HelperFile, LeaseId, LogQuery, LogReceipt, MAX_ANCESTORS, MAX_LOG_CHUNK_BYTES, MAX_SUSPECTS,
    Release, ResultQuery, Setback, Source, SuiteFiles,
};
pub use node::{Abilities, EmulatorOffer, Gpu, Health, Heartbeat, Orders, Registration, SessionId, Timings, Welcome};
pub use survey::{Bump, MAX_SURVEYED, SURVEY_FILE, Survey, Surveyed};

/// The transports that a repository's address may name. Others of git's can run any command.
pub const GIT_PROTOCOLS: &str = "file:git:http:https:ssh";
