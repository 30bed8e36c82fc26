//! Finds the tools that speak in a console log, among whatever else was printed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::budget::Budget;
use super::input::Input;
use super::part::{Medium, Part, Tool, Unnamed};
use super::{CappedText, Limit, ctest, dejagnu, gtest, lines, lit};

/// The last line of a pytest session in which something failed.
static PYTEST_FAILED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:=+ )?(?:[0-9]+ [a-z ]+, )*[0-9]+ (?:failed|errors?)(?:, [0-9]+ [a-z ]+)* in [0-9.]+ ?s")
        .expect("the pattern is valid")
});

/// Reads one tool's lines.
pub trait Console {
    fn line(&mut self, line: &str, budget: &mut Budget) -> Result<(), Limit>;

    /// Whether the tool has printed its summary. Until then, what looks like another tool is a test's output.
    fn concluded(&self) -> bool;

    fn finish(self: Box<Self>, budget: &mut Budget) -> Result<Vec<Part>, Limit>;
}

/// Reads every report in the text. What comes before the first goes to `preamble`.
pub fn read(mut input: Input<'_>, budget: &mut Budget, preamble: &mut CappedText) -> Result<Vec<Part>, Limit> {
    let mut parts = Vec::new();
    let mut current: Option<(Tool, Box<dyn Console>)> = None;
    let mut traces = BTreeMap::new();
    lines::for_each(&mut input, |line| {
        let speaker = current.as_ref().map(|(tool, console)| (*tool, console.concluded()));
        let is_between_tools = speaker.is_none_or(|(_, concluded)| concluded);
        if is_between_tools {
            traces.extend(trace(line));
        }
        if is_between_tools
            && let Some((tool, console)) = opened_by(line)
            // GoogleTest's reader tells launches from repetitions and ranks itself.
            && (tool != Tool::Gtest || speaker.is_none_or(|(speaker, _)| speaker != Tool::Gtest))
        {
            budget.count_report()?;
            if let Some((_, earlier)) = current.replace((tool, console)) {
                parts.extend(earlier.finish(budget)?);
            }
        }
        match &mut current {
            Some((_, console)) => console.line(line, budget)?,
            None => preamble.push_line(line),
        }
        Ok(())
    })?;
    if let Some((_, console)) = current {
        parts.extend(console.finish(budget)?);
    }
    if !parts.is_empty() {
        parts.extend(traces.into_iter().map(|(tool, flaw)| Part {
            unnamed: Some(Unnamed { counted: 1, flaw: flaw.to_owned() }),
            ..Part::new(tool, Medium::Trace)
        }));
    }
    Ok(parts)
}

/// A tool that has verdicts of its own on the tests around this line, and the flaw if no other file gives them.
fn trace(line: &str) -> Option<(Tool, &'static str)> {
    if line.ends_with("<end of output>") {
        Some((Tool::Ctest, "holds CTest's log, whose verdicts are not read. Give its Test.xml, JUnit or console too."))
    } else if PYTEST_FAILED.is_match(line) {
        Some((Tool::Pytest, "shows that pytest failed. Give its JUnit XML too."))
    } else {
        None
    }
}

fn opened_by(line: &str) -> Option<(Tool, Box<dyn Console>)> {
    if dejagnu::opens(line) {
        Some((Tool::Dejagnu, Box::new(dejagnu::Reader::default())))
    } else if lit::console::opens(line) {
        Some((Tool::Lit, Box::new(lit::console::Reader::default())))
    } else if ctest::console::opens(line) {
        Some((Tool::Ctest, Box::new(ctest::console::Reader::default())))
    } else if gtest::console::opens(line) {
        Some((Tool::Gtest, Box::new(gtest::console::Reader::default())))
    } else {
        None
    }
}
