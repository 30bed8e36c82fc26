//! What a single line of a running tool's console says, for a live view.
//!
//! A line has no context, so a test's own output can mislead these. The run's results come from [`Merge`](super::Merge).

use super::gtest::marker::{self, Marker};
use super::lines::clean;
use crate::model::Status;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Started(String),
    Finished(String, Status),
}

pub fn gtest(line: &str) -> Option<Progress> {
    match marker::find(&clean(line))?.1 {
        Marker::Run(name) => Some(Progress::Started(name.to_owned())),
        // The summary lists skips and failures again, without their times.
        Marker::End { name, status, duration_ms } if duration_ms.is_some() || status == Status::Pass => {
            Some(Progress::Finished(name.to_owned(), status))
        }
        _ => None,
    }
}

/// lit says nothing when a test starts.
pub fn lit(line: &str) -> Option<Progress> {
    let line = clean(line);
    let verdict = super::lit::console::Verdict::parse(&line)?;
    Some(Progress::Finished(verdict.name.to_owned(), verdict.status))
}

/// What starts is a script, which is the group of the results that follow. Names lack a board's scope.
pub fn dejagnu(line: &str) -> Option<Progress> {
    use super::dejagnu::{Names, Verdict, script};

    let line = clean(line);
    if let Some(path) = script(&line) {
        return Some(Progress::Started(Names::default().enter_script(path).to_owned()));
    }
    let verdict = Verdict::parse(&line)?;
    Some(Progress::Finished(Names::default().identify(verdict.name).to_owned(), verdict.status()))
}

pub fn ctest(line: &str) -> Option<Progress> {
    use super::ctest::console::{Verdict, started};

    let line = clean(line);
    match Verdict::parse(&line) {
        Some(verdict) => Some(Progress::Finished(verdict.name.to_owned(), verdict.status)),
        None => started(&line).map(|name| Progress::Started(name.to_owned())),
    }
}
