//! Bisects a failure on the fleet. `core::judge::bisect` decides; this queues its probes and reads their runs.
//!
//! All of a bisection's state is one row, so any server can take its next step, also after a restart.

mod drive;
mod evidence;
mod start;
pub mod view;

pub use drive::{cancel, step};
pub use start::{Started, on_request, unasked};
