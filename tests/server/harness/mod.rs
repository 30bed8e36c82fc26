//! A server of one's own, and the verbs of its users.

mod answer;
mod board;
mod git;
mod reports;

pub use answer::Answer;
pub use board::{Board, Engine, PROJECT, succeed};
pub use git::Repository;
pub use reports::{commit, gtest_xml, letters, sum};
