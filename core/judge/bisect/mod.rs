//! Finds the commit that broke a test: a [`Search`] chooses probes, a [`Leg`] makes jobs of them, and [`Progress`]
//! leads from one leg to the next.

mod belief;
mod leg;
mod progress;
mod search;

#[cfg(test)]
mod tests;

pub use leg::Leg;
pub use progress::{Culprit, Ending, Pass, Progress};
pub use search::{Conclusion, Observation, Probe, Search};
