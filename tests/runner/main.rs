//! `gfxboard-agent run`, `suites` and `doctor`, with real compilers and test frameworks.

#![expect(clippy::unwrap_used, reason = "a test that cannot set itself up should stop there")]

mod bench;
mod builds;
mod ctest;
mod definitions;
mod dejagnu;
mod gtest;
mod junit;
mod lit;
mod nodes;
mod processes;
mod pytest;
#[path = "../support/run.rs"]
mod run;
mod samples;
