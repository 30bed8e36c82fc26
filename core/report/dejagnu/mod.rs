//! DejaGnu's `.sum`, and its `.log` and console, which are a `.sum` with more in between.

mod names;
mod verdict;

pub use names::Names;
use strum::EnumCount;
use verdict::Code;
pub use verdict::Verdict;

use super::budget::Budget;
use super::console::Console;
use super::part::{Medium, NO_SUMMARY, Part, Tool, Unnamed};
use super::result::Draft;
use super::{CappedText, Limit, limits};
use crate::model::{Status, TestResult};

pub fn opens(line: &str) -> bool {
    ["Test run by ", "Test Run By ", "Native configuration is "].iter().any(|start| line.starts_with(start))
        || heading(line).is_some_and(|heading| heading.split_once(' ').is_some_and(|(_, rest)| rest == "tests"))
}

/// The path of the script that this line starts.
pub fn script(line: &str) -> Option<&str> {
    line.strip_prefix("Running ")?.trim_end().strip_suffix(" ...").filter(|path| path.strip_suffix(".exp").is_some())
}

fn heading(line: &str) -> Option<&str> {
    line.trim_ascii().strip_circumfix("=== ", " ===")
}

pub struct Reader {
    part: Part,
    names: Names,
    script: Script,
    /// What was printed since the last result.
    excerpt: CappedText,
    /// The last error since the last result, which is why the next is unresolved.
    error: String,
    seen: [usize; Code::COUNT],
    /// The counts of the final summary, once it has begun.
    stated: Option<[usize; Code::COUNT]>,
    /// Whether a board or a script has begun. Without one, the opening line was some other program's.
    confirmed: bool,
}

#[derive(Default)]
struct Script {
    name: String,
    first_row: usize,
    /// A Tcl error ended it, and no result says so yet.
    died: Option<String>,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            part: Part::new(Tool::Dejagnu, Medium::Own),
            names: Names::default(),
            script: Script::default(),
            excerpt: CappedText::new(limits::OUTPUT_BYTES),
            error: String::new(),
            seen: [0; Code::COUNT],
            stated: None,
            confirmed: false,
        }
    }
}

impl Console for Reader {
    fn line(&mut self, line: &str, budget: &mut Budget) -> Result<(), Limit> {
        if let Some(verdict) = Verdict::parse(line) {
            return self.record(verdict, budget);
        }
        if self.part.medium == Medium::Console
            && let Some((before, verdict)) = Verdict::find(line)
        {
            self.excerpt.push(before);
            return self.record(verdict, budget);
        }
        if let Some(path) = script(line) {
            self.end_script(budget);
            self.names.enter_script(path).clone_into(&mut self.script.name);
            (self.stated, self.confirmed) = (None, true);
        } else if let Some(board) = line.strip_prefix("Running target ") {
            self.end_script(budget);
            self.names.enter_board(board.trim());
            (self.stated, self.confirmed) = (None, true);
        } else if heading(line).is_some_and(|heading| heading.ends_with(" Summary")) {
            (self.stated, self.confirmed) = (Some([0; Code::COUNT]), true);
        } else if let (Some(stated), Some((code, count))) = (&mut self.stated, verdict::tally(line)) {
            stated[code as usize] = count;
        } else {
            self.remark(line);
        }
        Ok(())
    }

    fn concluded(&self) -> bool {
        self.stated.is_some() || !self.confirmed
    }

    fn finish(mut self: Box<Self>, budget: &mut Budget) -> Result<Vec<Part>, Limit> {
        if !self.confirmed {
            return Ok(Vec::new());
        }
        self.end_script(budget);
        let seen: usize = self.seen.iter().sum();
        match self.stated {
            None => self.part.flaw(NO_SUMMARY),
            Some(stated) if stated == self.seen => self.part.medium = self.part.medium.min(Medium::Log),
            Some(stated) => {
                let stated = stated.into_iter().fold(0, usize::saturating_add);
                let mismatch = format!("lists {seen} results, which do not agree with the {stated} of its summary.");
                match self.part.medium {
                    Medium::Console => {
                        self.part.unnamed = Some(Unnamed { counted: stated, flaw: mismatch + " Give the .sum too." });
                    }
                    _ => self.part.flaw(mismatch),
                }
            }
        }
        Ok(vec![self.part])
    }
}

impl Reader {
    fn record(&mut self, verdict: Verdict<'_>, budget: &mut Budget) -> Result<(), Limit> {
        let status = verdict.status();
        // Most results have nothing to say beyond their name.
        let result = if status == Status::Pass || (verdict.reason.is_empty() && self.excerpt.is_empty()) {
            TestResult::new(status)
        } else {
            let reason = verdict.reason.strip_circumfix('(', ')');
            let message = reason.map_or_else(|| self.error.clone(), |reason| reason.replace(") (", "; "));
            let output = if status == Status::Xfail { String::new() } else { self.excerpt.take() };
            Draft { message: &message, output: &output, ..Draft::default() }.finish(status)
        };
        if verdict.code == Code::Unresolved {
            self.script.died = None;
        }
        self.seen[verdict.code as usize] += 1;

        (self.stated, self.confirmed) = (None, true);
        self.excerpt.clear();
        self.error.clear();
        budget.add(&mut self.part.results, self.names.identify(verdict.name), &self.script.name, result)
    }

    fn remark(&mut self, line: &str) {
        if line.starts_with("Using ") && line.contains(" file") {
            self.part.medium = Medium::Console;
        } else if let Some(signal) = signal(line) {
            self.part.flaw(format!("shows that runtest was stopped by SIG{signal}."));
        } else if !line.starts_with("DUPLICATE: ") && !line.starts_with("PATH: ") {
            if let Some(error) = line.strip_prefix("ERROR: ").filter(|_| self.stated.is_none()) {
                error.clone_into(&mut self.error);
                if self.script.died.is_some() || error.starts_with("tcl error sourcing ") {
                    self.script.died = Some(error.to_owned());
                }
            }
            self.excerpt.push_line(line);
        }
    }

    fn end_script(&mut self, budget: &mut Budget) {
        let next = Script { first_row: self.part.results.len(), ..Script::default() };
        let Script { name, first_row, died } = std::mem::replace(&mut self.script, next);
        // DejaGnu before 1.6.3 gives no result for a script that dies.
        if let Some(error) = died {
            self.part.fault(budget, format!("{name}: Tcl error"), error);
        } else if !self.error.is_empty() {
            // An error makes the next result unresolved, and this script has no next result.
            let culprit = if name.is_empty() { "runtest" } else { &name };
            self.part.fault(budget, format!("{culprit}: error"), std::mem::take(&mut self.error));
        }
        // A script that gives up states its reason as the name of its last result.
        if let Some(last_row) = (first_row..self.part.results.len()).next_back()
            && let Some((test, result)) = self.part.results.row_mut(last_row)
            && result.status == Status::Skip
            && result.message().is_empty()
        {
            let mut reason = test.split_once(".exp: ").map_or(test, |(_, reason)| reason).to_owned();
            budget.fit_message(&mut reason);
            result.detail_mut().message = reason;
        }
        self.excerpt.clear();
        self.error.clear();
    }
}

/// runtest traps these signals and then writes an ordinary summary.
fn signal(line: &str) -> Option<&str> {
    let (signal, effect) = line.rsplit_once("got a ")?.1.split_once(" signal, ")?;
    (signal.len() < 8 && matches!(effect.trim_end(), "terminated" | "interrupted by user" | "segmentation violation"))
        .then_some(signal)
}
