//! CTest's console, which alone shows each attempt of `--repeat`.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use crate::model::{Results, Status};
use crate::report::budget::Budget;
use crate::report::console::Console;
use crate::report::part::{Medium, NO_SUMMARY, Part, Tool};
use crate::report::result::{Draft, parse_seconds};
use crate::report::{CappedText, Limit, limits};

static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^ *(?:[0-9]+/([0-9]+) +)?Test +#([0-9]+): (.+?) \.*(?:   (Passed)|\*\*\*(.*?)|\.((?:Sub|Child)[^.]*)\*\*\*.*?)(?: +([0-9.]+) sec)? *$")
        .expect("the pattern is valid")
});

pub fn opens(line: &str) -> bool {
    line.starts_with("Test project ")
}

/// The name in a line such as `    Start 3: name`.
pub fn started(line: &str) -> Option<&str> {
    let (number, name) = line.strip_prefix(' ')?.trim_start().strip_prefix("Start ")?.split_once(": ")?;
    number.trim_start().parse::<u32>().is_ok().then_some(name.trim_end())
}

/// A line such as `2/9 Test #3: name .....***Failed    0.01 sec`.
pub struct Verdict<'a> {
    pub name: &'a str,
    pub status: Status,
    reason: &'a str,
    number: u32,
    total: Option<usize>,
    duration_ms: Option<u32>,
}

impl<'a> Verdict<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let captures = line.contains(" #").then(|| VERDICT.captures(line))??;
        let text = |group| captures.get(group).map(|found| found.as_str());
        let reason = text(5).or(text(6)).unwrap_or_default().trim();
        let status = match reason {
            _ if text(4).is_some() => Status::Pass,
            "Skipped" | "Not Run (Disabled)" => Status::Skip,
            "Not Run" => super::unrun(reason),
            _ => super::failed(reason),
        };
        let (total, duration_ms) = (text(1).and_then(|total| total.parse().ok()), text(7).and_then(parse_seconds));
        Some(Self { name: text(3)?, status, reason, number: text(2)?.parse().ok()?, total, duration_ms })
    }
}

pub struct Reader {
    part: Part,
    /// The line of the last result, whose output may follow.
    last: Option<String>,
    output: CappedText,
    /// The row of each test by CTest's number for it, which tells a repeat from a namesake.
    rows: HashMap<u32, usize>,
    total: usize,
    opened: bool,
    concluded: bool,
}

impl Default for Reader {
    fn default() -> Self {
        let (part, output) = (Part::new(Tool::Ctest, Medium::Console), CappedText::new(limits::OUTPUT_BYTES));
        Self { part, last: None, output, rows: HashMap::default(), total: 0, opened: false, concluded: false }
    }
}

impl Console for Reader {
    fn line(&mut self, line: &str, budget: &mut Budget) -> Result<(), Limit> {
        let concludes =
            (line.contains("% tests passed") && line.contains(" out of ")) || line.starts_with("No tests were found");
        let is_verdict = Verdict::parse(line).is_some();
        if concludes || is_verdict || started(line).is_some() {
            self.flush(budget)?;
            self.last = is_verdict.then(|| line.to_owned());
            self.concluded = concludes;
        } else if opens(line) && self.last.is_none() && std::mem::replace(&mut self.opened, true) {
            // CTest was killed, and started again.
            self.part.flaw(NO_SUMMARY);
            self.rows.clear();
        } else if self.last.is_some() {
            self.output.push_line(line);
        }
        Ok(())
    }

    fn concluded(&self) -> bool {
        self.concluded
    }

    fn finish(mut self: Box<Self>, budget: &mut Budget) -> Result<Vec<Part>, Limit> {
        self.flush(budget)?;
        if !self.concluded {
            self.part.flaw(NO_SUMMARY);
        } else if self.rows.len() < self.total {
            self.part.flaw(format!("shows that CTest stopped after {} of {} tests.", self.rows.len(), self.total));
        }
        Ok(vec![self.part])
    }
}

impl Reader {
    fn flush(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        let (line, output) = (self.last.take(), self.output.take());
        let Some(verdict) = line.as_deref().and_then(Verdict::parse) else { return Ok(()) };
        self.total = verdict.total.unwrap_or(self.total);
        let draft =
            Draft { duration_ms: verdict.duration_ms, message: verdict.reason, output: &output, location: None };
        let row = *self.rows.entry(verdict.number).or_insert(self.part.results.len());
        if row == self.part.results.len() {
            self.part.note_mentions(&output, "");
        }
        let insert = |results: &mut Results, name: &str, group: &str, result| match results.row_mut(row) {
            Some((_, earlier)) => earlier.add_retry(result),
            None => results.add(name, group, result),
        };
        budget.add_with(insert, &mut self.part.results, verdict.name, "", draft.finish_process(verdict.status))
    }
}
