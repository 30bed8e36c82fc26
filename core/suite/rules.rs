//! The part of a definition that bears on results, whoever ran the tests.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use wildmatch::WildMatch;

use crate::model::{Report, Scope, test_name};

/// A test name in which `*` stands for any text and `?` for any one character.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr, JsonSchema)]
pub struct Pattern(#[schemars(with = "String")] WildMatch);

impl Pattern {
    /// A pattern need not spell out a name's scope or ordinal.
    pub fn matches(&self, name: &str) -> bool {
        let shared = test_name::without_ordinal(name);
        self.0.matches(name)
            || (shared.len() < name.len() && self.0.matches(shared))
            || test_name::split_scope(shared).is_some_and(|(_, bare)| self.0.matches(bare))
    }
}

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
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
            if absent || matching.any(|test| !test.result.status.outcome().executed()) {
                report.facts.unmet.push(pattern.to_string());
            }
        }
        report.facts.unmet.sort();
        report.facts.unmet.dedup();
    }
}
