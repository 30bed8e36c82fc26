//! Jobs for the fleet: from what asks for them, through the nodes that claim them, to their runs.
//!
//! [`enqueue`] is the one way in, and `end::conclude` the one way out. Both work inside a caller's transaction. Every
//! change to a job or its leases is made under its project's lock, which is all that keeps several servers apart.

mod assignment;
mod dispatch;
mod end;
pub mod leases;
mod loops;
pub mod node_view;
pub mod nodes;
mod options;
mod remote;
pub mod requests;
pub mod settings;
pub mod submit;
mod sweep;
pub mod view;
mod watch;

pub use dispatch::{Fleet, claim};
pub use end::{admit_result, cancel, finish};
pub use loops::run_loops;
pub use options::Options;
pub use submit::{NewJob, check, enqueue, feasibility, nodes_with_room, variants, withdraw};

/// An agent's text as it is stored: of bounded length, and without the NUL that PostgreSQL refuses.
fn storable(text: &str) -> String {
    text.chars().filter(|c| *c != '\0').take(4000).collect()
}
