//! The vocabulary: tests and their outcomes, runs, archs, variants and commits.

mod dictionary;
mod hardware;
mod job;
mod label;
mod name_table;
mod outcome;
mod outcome_sets;
mod report;
mod result;
mod results;
mod run;
pub mod test_name;
mod time_schema;
mod variant;

pub use dictionary::{Dictionary, Groups, Names};
pub use hardware::Family;
pub use job::{GitRef, JobId, JobSpec, JobState, NodeLabel, NodeName, Pin, Priority, Trust, TryEnd};
pub use label::{Branch, CommitId, InvalidLabel, ProjectName, SuiteName};
pub use name_table::NameTable;
pub use outcome::{Counts, FailureKind, Outcome, Status};
pub use outcome_sets::{OutcomeSets, Tally};
pub use report::{Abort, AbortKind, Facts, Fault, Report, RunState, Scope};
pub use result::{Attempt, Detail, Location, TestResult};
pub use results::{Results, Test};
pub use run::{Purpose, RunContext, RunId, WebLink};
pub use time_schema::TimeSchema;
pub use variant::{Arch, Environment, Pair, Tags, Variant};
