//! Reads what test tools write, and merges the files of one run and its exit status into a [`Report`].
//!
//! Bytes become text in `input`. One of `xml`, `json` and `console` takes the text apart, a tool's module says what
//! it means, and the resulting parts meet in `merge`. Every result passes through the run's `budget`.
//!
//! [`Report`]: crate::model::Report

mod budget;
mod capped;
mod console;
mod ctest;
mod dejagnu;
mod error;
mod gtest;
pub mod hollow;
mod input;
mod json;
mod junit;
pub mod limits;
mod lines;
mod lit;
mod merge;
pub mod native;
mod part;
pub mod progress;
mod result;
mod xml;

pub use capped::CappedText;
pub use error::{Cause, Limit, ReadError};
pub use merge::Merge;
pub use result::gpu_fault;
