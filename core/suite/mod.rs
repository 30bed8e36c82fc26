//! Suite definitions: how a suite is built and run, and how its results are read.

mod catalog;
mod checkout;
mod definition;
mod rules;
mod steps;
mod values;

pub use catalog::{Catalog, LoadError, read_text};
pub use checkout::CheckoutRules;
pub use definition::{Definition, Emulator, ExpectEmpty, Origin, Param};
pub use rules::{Pattern, Rewrite, Rules};
pub use steps::{BuildFailure, BuildStep, Framework, Prerequisite, Probe, TestStep};
pub use values::{Limit, Script, Variable};
