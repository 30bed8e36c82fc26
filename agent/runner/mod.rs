//! Builds and runs one suite: [`run`] takes a [`Job`] and gives back its [`Finished`] run.
//!
//! Nothing here is global, so one agent can run several jobs at once.

mod blame;
mod build;
mod checks;
mod drivers;
mod dry_run;
mod fingerprint;
mod job;
pub mod keeper;
mod launch;
mod log;
mod plan;
pub mod process;
mod selection;
mod session;
mod shell;
mod step;
mod target;
mod variables;
mod watch;
mod workspace;

pub use dry_run::{DryRun, dry_run};
pub use fingerprint::Fingerprint;
pub use job::{Finished, Job, Options, Progress};
pub use log::Lines;
pub use plan::{Checkout, Plan};
pub use session::run;
pub use variables::SUITE_DIR;
pub use workspace::Workspace;
