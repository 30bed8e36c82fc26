//! A server of one's own, and the verbs of its users.

mod answer;
mod board;
mod browser;
mod clock;
mod daemon;
mod git;
#[expect(clippy::disallowed_methods, reason = "its routes are GitHub's, and not ours")]
pub mod github;
mod gpus;
mod receiver;
mod reports;
mod requests;
mod wait;

pub use answer::Answer;
pub use board::{Board, Engine, Launch, PROJECT, create_database, fail, succeed};
pub use browser::Browser;
pub use clock::clock_off_by;
pub use daemon::Daemon;
pub use git::Repository;
pub use gpus::{FakeGpus, write_script};
pub use receiver::Receiver;
pub use reports::{commit, gtest_xml, letters, sum};
pub use wait::eventually;

/// A number that the environment may give, to make a test longer or to change its seed.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
