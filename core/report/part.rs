//! What one file, or one launch in a console log, says.

use super::budget::Budget;
use super::error::Stop;
use super::gtest::marker::{self, Marker};
use super::{Cause, limits};
use crate::model::{Facts, Fault, Results, TestResult};

const MENTION_BYTES: usize = 256;

pub const NO_SUMMARY: &str = "ends before its summary, so the run was cut short.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Gtest,
    Lit,
    Dejagnu,
    Ctest,
    Pytest,
    /// Any other writer of JUnit XML or of native JSON.
    Other,
}

/// Which of its tool's formats carried a part, from the one that tells most to the one that tells least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Medium {
    /// The tool's own: JSON, `Test.xml` or a `.sum`.
    Own,
    Junit,
    /// A DejaGnu log, which unlike its console has every result.
    Log,
    Console,
    /// JUnit XML that has lost outcomes and parts of names, as lit's has.
    LossyJunit,
    /// A line in another tool's console, which names no test.
    Trace,
}

#[derive(Debug)]
pub struct Part {
    pub tool: Tool,
    pub medium: Medium,
    /// The name of the file that it came from.
    pub file: String,
    pub results: Results,
    pub facts: Facts,
    /// Reasons to believe that results are missing, each a sentence whose subject is the file.
    pub flaws: Vec<String>,
    /// Set if it counts more tests than it names.
    pub unnamed: Option<Unnamed>,
    /// For tests that may wrap a GoogleTest binary: a row, and a case or file that its output or command mentions.
    pub mentions: Vec<(usize, String)>,
}

/// A flaw that another file can make up for, by naming the tests.
#[derive(Debug)]
pub struct Unnamed {
    pub counted: usize,
    pub flaw: String,
}

impl Part {
    pub fn new(tool: Tool, medium: Medium) -> Self {
        let (results, facts) = Default::default();
        Self {
            tool,
            medium,
            file: String::new(),
            results,
            facts,
            flaws: Vec::new(),
            unnamed: None,
            mentions: Vec::new(),
        }
    }

    /// Names the file that it came from, which its flaws then start with.
    pub fn of_file(mut self, file: &str) -> Self {
        for flaw in self.flaws.iter_mut().chain(self.unnamed.as_mut().map(|unnamed| &mut unnamed.flaw)) {
            *flaw = format!("{file} {flaw}");
        }
        Self { file: file.to_owned(), ..self }
    }

    pub fn flaw(&mut self, predicate: impl Into<String>) {
        let predicate = predicate.into();
        if self.flaws.len() < limits::FACTS && !self.flaws.contains(&predicate) {
            self.flaws.push(predicate);
        }
    }

    /// Records a failure outside any test, once for each name.
    pub fn fault(&mut self, budget: &mut Budget, mut name: String, mut message: String) {
        if self.lacks_fault(&name) {
            budget.fit_message(&mut name);
            budget.fit_message(&mut message);
            self.facts.faults.push(Fault { name, message });
        }
    }

    /// Notes what ties the next result to a GoogleTest report: the first case in its output, or its command's files.
    pub fn note_mentions(&mut self, output: &str, command: &str) {
        let case =
            output.find("[ RUN      ] ").and_then(|start| match marker::find(output[start..].lines().next()?)? {
                (_, Marker::Run(name)) => Some(name),
                _ => None,
            });
        let mut words = command.split(' ').map(|word| word.trim_matches('"'));
        let binary = words.next();
        let report = words.find_map(|word| word.strip_prefix("--gtest_output=")?.split_once(':')).map(|(_, path)| path);
        // Wrappers that share a binary overwrite its report, which then speaks only for the one whose case it holds.
        let files = [report, binary].into_iter().flatten().map(stem).filter(|_| case.is_none());
        let mentions = case.into_iter().chain(files);
        let row = self.results.len();
        let brief = |mention: &&str| (1..MENTION_BYTES).contains(&mention.len());
        self.mentions.extend(mentions.filter(brief).map(|mention| (row, mention.to_owned())));
    }

    /// Takes in another rank or iteration of the same launch. `insert` says which.
    pub fn absorb(&mut self, mut other: Self, insert: fn(&mut Results, &str, &str, TestResult)) {
        std::mem::take(&mut other.results).drain(|name, group, result| insert(&mut self.results, name, group, result));
        self.unnamed = self.unnamed.take().or(other.unnamed.take());
        self.absorb_facts(other);
    }

    pub fn absorb_facts(&mut self, other: Self) {
        other.flaws.into_iter().for_each(|flaw| self.flaw(flaw));
        for fault in other.facts.faults {
            if self.lacks_fault(&fault.name) {
                self.facts.faults.push(fault);
            }
        }
    }

    fn lacks_fault(&self, name: &str) -> bool {
        self.facts.faults.len() < limits::FACTS && self.facts.faults.iter().all(|fault| fault.name != name)
    }

    /// Settles a document that was read as far as `outcome` says.
    pub fn ended(mut self, outcome: Result<(), Stop>) -> Result<Self, Cause> {
        match outcome {
            Ok(()) => {}
            Err(Stop::Broken(reason)) => self.flaw(format!("is cut short or damaged: {reason}.")),
            Err(Stop::Refused(cause)) => return Err(cause),
        }
        Ok(self)
    }
}

/// A file's name without its directory and extensions.
pub fn stem(path: &str) -> &str {
    without_extensions(path.rsplit(['/', '\\']).next().unwrap_or(path))
}

pub fn without_extensions(mut path: &str) -> &str {
    while let Some((rest, "gz" | "xz" | "zst" | "xml" | "json" | "log" | "txt" | "sum" | "exe")) = path.rsplit_once('.')
    {
        path = rest;
    }
    path
}
