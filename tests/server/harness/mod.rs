//! A server of one's own, and the verbs of its users.

mod answer;
mod board;
mod browser;
mod daemon;
mod git;
#[expect(clippy::disallowed_methods, reason = "its routes are GitHub's, and not ours")]
pub mod github;
mod gpus;
mod receiver;
mod reports;
mod wait;

pub use answer::Answer;
pub use board::{Board, Engine, PROJECT, succeed};
pub use browser::Browser;
pub use daemon::Daemon;
pub use git::Repository;
pub use gpus::{FakeGpus, write_script};
pub use receiver::Receiver;
pub use reports::{commit, gtest_xml, letters, sum};
pub use wait::eventually;
