//! Suite definitions: how a suite is built and run, and how its results are read.

mod rules;

pub use rules::{Pattern, Rewrite, Rules};
