//! Runs the real test tools on the small suites beside this file, and reads what they write.

mod commands;
mod ctest;
mod damage;
mod dejagnu;
mod gtest;
mod junit;
mod limits;
mod lit;
mod native;
mod pytest;
mod reading;
#[path = "../support/scratch.rs"]
mod scratch;
