//! The part of a definition that bears on results, whoever ran the tests.

use std::borrow::Cow;
use std::fmt;
use std::iter::successors;
use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use wildmatch::WildMatch;

use crate::model::{Report, Scope, test_name};
use crate::report::hollow::is_hollow;

/// A test name in which `*` stands for any text and `?` for any one character.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr, JsonSchema)]
pub struct Pattern(#[schemars(with = "String")] WildMatch);

impl Pattern {
    /// For text that is not a test's name, such as a branch or an address.
    pub fn matches_whole(&self, text: &str) -> bool {
        self.0.matches(text)
    }

    /// Whether a list of patterns, which if empty admits anything, admits such text.
    pub fn admit(patterns: &[Self], text: &str) -> bool {
        patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches_whole(text))
    }

    /// A pattern need not spell out a name's scope or ordinal.
    pub fn matches(&self, name: &str) -> bool {
        let shared = test_name::without_ordinal(name);
        // A step's scope can precede a board's.
        let unscoped = |name| test_name::split_scope(name).map(|(_, bare)| bare);
        self.0.matches(name)
            || (shared.len() < name.len() && self.0.matches(shared))
            || successors(unscoped(shared), |name| unscoped(name)).take(2).any(|bare| self.0.matches(bare))
    }
}

impl FromStr for Pattern {
    type Err = !;

    fn from_str(text: &str) -> Result<Self, !> {
        Ok(Self(WildMatch::new(text)))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Replaces a part of test names that varies from run to run.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    /// A regular expression.
    #[serde(deserialize_with = "regex")]
    #[schemars(with = "String")]
    pub from: Regex,
    /// What stands in place of each match; `${1}` is its first group.
    pub to: String,
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

/// A suite's rules for its results. The default has none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rules<'a> {
    pub rewrites: &'a [Rewrite],
    pub must_run: &'a [Pattern],
}

impl Rules<'_> {
    /// Rewrites the report's names. Those that become equal are namesakes.
    pub fn rename(self, report: &mut Report) {
        if self.rewrites.is_empty() {
            return;
        }
        std::mem::take(&mut report.results).drain(|name, group, result| {
            let mut name = Cow::Borrowed(test_name::without_ordinal(name));
            for rewrite in self.rewrites {
                if let Cow::Owned(rewritten) = rewrite.from.replace_all(&name, &rewrite.to) {
                    name = Cow::Owned(rewritten);
                }
            }
            report.results.add(&name, group, result);
        });
    }

    /// Records each `must_run` pattern that matches a test that did not execute or, in a full run, no test at all.
    pub fn check_must_run(self, report: &mut Report, scope: Scope) {
        for pattern in self.must_run {
            let mut matching = report.results.iter().filter(|test| pattern.matches(test.name)).peekable();
            let absent = scope == Scope::Full && matching.peek().is_none();
            if absent || matching.any(|test| !test.result.status.outcome().executed() || is_hollow(test.result)) {
                report.facts.unmet.push(pattern.to_string());
            }
        }
        report.facts.unmet.sort();
        report.facts.unmet.dedup();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Status, TestResult};

    fn report(tests: &[(&str, Status)]) -> Report {
        let mut report = Report::default();
        for &(name, status) in tests {
            report.results.add(name, "", TestResult::new(status));
        }
        report
    }

    #[test]
    fn a_pattern_sees_through_scopes_and_ordinals() {
        let pattern: Pattern = "Grid.?ync".parse().unwrap();
        for name in ["Grid.Sync", "Grid.Sync <<2>>", "[step] Grid.Sync", "[step] [board] Grid.Sync <<3>>"] {
            assert!(pattern.matches(name), "{name}");
        }
        assert!(!pattern.matches("Other.Grid.Sync"));
    }

    #[test]
    fn names_that_a_rewrite_makes_equal_are_namesakes() {
        let rewrites = [Rewrite { from: "wave [0-9]+".parse().unwrap(), to: "wave N".into() }];
        let mut run = report(&[("wave 7", Status::Pass), ("wave 9", Status::Skip), ("wave 7", Status::Pass)]);
        Rules { rewrites: &rewrites, must_run: &[] }.rename(&mut run);
        assert_eq!(run, report(&[("wave N", Status::Pass), ("wave N", Status::Skip), ("wave N", Status::Pass)]));
    }

    #[test]
    fn a_result_that_only_seems_executed_does_not_meet_must_run() {
        let mut run = report(&[("host", Status::Pass)]);
        run.results.add("gpu", "", TestResult::new(Status::Xfail).with_message("[NOTRUN] hangs"));
        Rules { rewrites: &[], must_run: &["gpu".parse().unwrap()] }.check_must_run(&mut run, Scope::Full);
        assert_eq!(run.facts.unmet, ["gpu"]);
    }

    #[test]
    fn must_run_wants_every_match_executed_and_in_a_full_run_at_least_one() {
        let must_run = ["A.*", "B.*", "C.*"].map(|pattern| pattern.parse().unwrap());
        for (scope, unmet) in [(Scope::Full, &["B.*", "C.*"][..]), (Scope::Selection, &["B.*"])] {
            let mut run = report(&[("A.1", Status::Xfail), ("B.1", Status::Pass), ("B.2", Status::Skip)]);
            Rules { rewrites: &[], must_run: &must_run }.check_must_run(&mut run, scope);
            assert_eq!(run.facts.unmet, unmet);
        }
    }
}
