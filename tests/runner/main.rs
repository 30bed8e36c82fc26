//! `gfxboard-agent run`, `suites` and `doctor`, with real compilers and test frameworks.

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
