//! The queue's decisions: what a job needs, which node can run it, which job goes first, and when to stop trying.

mod demand;
mod matching;
mod order;
mod plan;
mod retry;
#[cfg(test)]
mod tests;

pub use demand::{Demand, InvalidJob, natural_arch};
pub use matching::{Needs, Obstacle, Offer, Presence, closest};
pub use order::{Choice, Claimant, Reservation, Shun, Waiting, choose};
pub use plan::{ExpectedUpload, Occasion, Plan, PlannedRun};
pub use retry::{Try, blamed, deserves_another};
