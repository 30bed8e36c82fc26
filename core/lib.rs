//! What `gfxboard-server` and `gfxboard-agent` share: the vocabulary of test runs and the decisions made about them.
//!
//! Nothing here touches a database, the network or a child process.

pub mod ancestry;
pub mod api;
pub mod completions;
pub mod digest;
pub mod gate;
pub mod interrupt;
pub mod judge;
pub mod logging;
pub mod model;
pub mod report;
pub mod schedule;
pub mod suite;

/// Makes a property test try the same cases in every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(942);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
