//! Checks on pull requests and merge queues, and who GitHub says someone is.
//!
//! Nothing here calls GitHub while a request waits, but for signing in. Whatever may change a check posts a [`Publish`]
//! in its own transaction, and a webhook only posts a message to go and look. Each message works from the present state
//! of things, so it is safe to repeat and to reorder.

mod buttons;
mod causes;
mod client;
pub mod diagnosis;
mod gather;
mod merge_queue;
pub mod oidc;
mod options;
mod proposals;
mod publish;
mod pulls;
mod reconcile;
pub mod sign_in;
pub mod webhook;
mod writes;

pub use buttons::{Press, approve};
pub use causes::{Review, job_changed, run_changed, verdicts_changed};
pub use gather::gather;
pub use merge_queue::MergeGroup;
pub use options::{GitHub, Options};
pub use publish::Publish;
pub use pulls::Follow;
pub use reconcile::{Reconcile, run_reconciler};

/// GitHub asks that writes be made one at a time.
const WRITING: &str = "GitHub: writing checks";
/// Apart from writing, so that a slow comparison does not hold up a verdict.
const READING: &str = "GitHub: following changes";
