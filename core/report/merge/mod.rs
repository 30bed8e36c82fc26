//! Makes one run of several files and an exit status.

mod format;
mod views;
mod wrappers;

use std::io::Read;

use foldhash::HashMap;

use super::budget::Budget;
use super::input::{Input, Interruption, Meter};
use super::part::{Part, Tool, stem};
use super::{CappedText, Cause, ReadError, gpu_fault, hollow, limits};
use crate::model::{Report, Results, test_name};

/// Gathers the files of one run, in any order and any of the known formats, plain or compressed.
#[derive(Default)]
pub struct Merge {
    parts: Vec<Part>,
    budget: Budget,
    meter: Meter,
    /// The head and tail of the last log that was no report.
    evidence: String,
}

impl Merge {
    /// Adds a report. `name` appears in messages, and tells apart binaries that share a test's name.
    pub fn add(&mut self, name: &str, input: impl Read) -> Result<(), ReadError> {
        self.read(name, input, &mut CappedText::new(0)).map_err(|cause| ReadError { file: name.to_owned(), cause })
    }

    /// Adds a command's console. If it holds no report, it can still explain why the run has no results.
    pub fn add_log(&mut self, name: &str, input: impl Read) -> Result<(), ReadError> {
        let mut text = CappedText::new(limits::MESSAGE_BYTES / 2);
        match self.read(name, input, &mut text) {
            Ok(()) => {}
            Err(cause @ (Cause::Limit(_) | Cause::Io(_))) => return Err(ReadError { file: name.to_owned(), cause }),
            Err(_) if text.is_empty() => {}
            Err(_) => text.take().trim().clone_into(&mut self.evidence),
        }
        Ok(())
    }

    fn read(&mut self, name: &str, input: impl Read, other_text: &mut CappedText) -> Result<(), Cause> {
        let outcome =
            Input::open(input, &self.meter).and_then(|input| format::read(input, &mut self.budget, other_text));
        let damage = match self.meter.take_interruption() {
            Some(Interruption::Refused(cause)) => return Err(cause),
            Some(Interruption::Damaged(reason)) => Some(reason),
            None => None,
        };
        let mut parts = outcome?;
        match (parts.last_mut(), damage) {
            (None, None) => return Err(Cause::NoReport),
            (None, Some(reason)) => return Err(Cause::Malformed(format!("it does not unpack ({reason})"))),
            (Some(last), Some(reason)) => last.flaw(format!("does not unpack to its end: {reason}.")),
            (Some(_), None) => {}
        }
        self.parts.extend(parts.into_iter().map(|part| part.of_file(name)));
        Ok(())
    }

    /// `exit_code` is that of the command that ran the tests, with 128 added to the number of a signal.
    pub fn finish(mut self, exit_code: Option<i32>) -> Report {
        self.parts.sort_by(|left, right| left.file.cmp(&right.file));
        let mut parts = views::join(self.parts);
        wrappers::unwrap(&mut parts);
        scope_shared_names(&mut parts);

        let (reported, pytest) = (!parts.is_empty(), parts.iter().any(|part| part.tool == Tool::Pytest));
        let mut report = Report::default();
        for Part { results, mut facts, flaws, unnamed, .. } in parts {
            facts.gaps.extend(flaws.into_iter().chain(unnamed.map(|unnamed| unnamed.flaw)));
            report.append(Report { results, facts });
        }
        if report.facts.unmet.is_empty() && hollow::are_all(&report.results) {
            report.facts.unmet.push("at least one test case".to_owned());
        }
        let failed = report.results.counts().fail > 0 || !report.facts.faults.is_empty();
        let gap = match exit_code {
            Some(code) if !reported => Some(format!("The command exited with status {code} and left no report.")),
            None if !reported => Some("There is no report.".to_owned()),
            // The statuses of timeout(1) and of death by a signal; and pytest's for an interrupt and an internal error.
            Some(code @ (..=-1 | 124 | 129..=192)) => Some(format!("The command was stopped (exit status {code}).")),
            Some(code @ (2 | 3)) if pytest => Some(format!("pytest stopped early (exit status {code}).")),
            Some(code @ 1..) if !failed => Some(format!("The command exited with status {code}, but no test failed.")),
            _ => None,
        };
        report.facts.gaps.truncate(limits::FACTS - usize::from(gap.is_some()));
        report.facts.faults.truncate(limits::FACTS);
        report.facts.gaps.extend(gap.map(|gap| match gpu_fault(&self.evidence).unwrap_or(&self.evidence) {
            "" => gap,
            evidence => format!("{gap} It printed:\n{evidence}"),
        }));
        report
    }
}

/// The binary that a report is named after. GoogleTest numbers the reports of a binary's later launches.
fn binary(file: &str) -> &str {
    let stem = stem(file);
    stem.trim_end_matches(|digit: char| digit.is_ascii_digit()).strip_suffix(['_', '-']).unwrap_or(stem)
}

/// Where GoogleTest binaries share a test's name, each gets its binary as a scope.
fn scope_shared_names(parts: &mut [Part]) {
    let is_gtest = |part: &Part| part.tool == Tool::Gtest;
    if parts.iter().filter(|part| is_gtest(part)).count() < 2 {
        return;
    }
    // The binary that has each name, or `None` if several do.
    let mut owners: HashMap<&str, Option<&str>> = HashMap::default();
    for part in parts.iter().filter(|part| is_gtest(part)) {
        let binary = binary(&part.file);
        for test in part.results.iter() {
            owners.entry(test.name).or_insert(Some(binary)).take_if(|owner| *owner != binary);
        }
    }
    let shared: foldhash::HashSet<String> =
        owners.into_iter().filter(|(_, owner)| owner.is_none()).map(|(name, _)| name.to_owned()).collect();
    for part in parts.iter_mut().filter(|part| is_gtest(part) && !shared.is_empty()) {
        let mut scoped = Results::default();
        std::mem::take(&mut part.results).drain(|name, group, result| {
            let renamed = shared.contains(name).then(|| test_name::scoped(binary(&part.file), name));
            scoped.add(renamed.as_deref().unwrap_or(name), group, result);
        });
        part.results = scoped;
    }
}
