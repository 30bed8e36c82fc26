//! Decides what the checks on a proposed change say, from what is expected of it and what has arrived.

mod check;
mod expected;
pub mod markdown;
mod roll_up;
mod summary;
#[cfg(test)]
mod tests;
mod workflow;

pub use check::{Annotation, Button, Check, CheckState, Site, roll_up_name};
pub use expected::{Target, Touched};
pub use roll_up::{Case, Judged, LiveJob, Patience, Slot, Standing};
pub use workflow::Workflow;
