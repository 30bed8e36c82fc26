//! gfxboard's own JSON, which holds a whole [`Report`]. [`Merge`](super::Merge) reads it like any other format.

use std::io::{self, BufWriter, Write};

use serde::de::{DeserializeOwned, Error as _, MapAccess};
use serde::{Deserialize, Serialize, Serializer};

use super::budget::Budget;
use super::input::Input;
use super::json::{self, Allowance, Fields};
use super::part::{Medium, Part, Tool};
use super::{Cause, limits};
use crate::api::ResultItem;
use crate::model::{Attempt, Detail, Facts, FailureKind, Location, Outcome, Report, Results, Status, TestResult};

const VERSION: u32 = 1;

/// Serialises as a list of [`ResultItem`], without building the list.
pub struct ResultList<'a>(pub &'a Results);

impl Serialize for ResultList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(ResultItem::from))
    }
}

/// Writes the report. It buffers, so `output` need not.
pub fn write(report: &Report, output: impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        gfxboard: u32,
        #[serde(flatten)]
        facts: &'a Facts,
        results: ResultList<'a>,
    }

    let mut output = BufWriter::new(output);
    let document = Document { gfxboard: VERSION, facts: &report.facts, results: ResultList(&report.results) };
    serde_json::to_writer(&mut output, &document)?;
    output.flush()
}

pub(super) fn read(input: Input<'_>, budget: &mut Budget) -> Result<Part, Cause> {
    let allowance = Allowance::default();
    let mut reader = Reader { part: Part::new(Tool::Other, Medium::Own), budget, allowance: &allowance };
    let outcome = json::read(input, &allowance, &mut reader);
    reader.budget.fit_facts(&mut reader.part.facts);
    reader.part.ended(outcome)
}

struct Reader<'a> {
    part: Part,
    budget: &'a mut Budget,
    allowance: &'a Allowance,
}

impl Fields for Reader<'_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        let Self { part: Part { results, facts, .. }, budget, allowance } = self;
        allowance.renew();
        match key {
            "gfxboard" => match map.next_value()? {
                VERSION => {}
                other => {
                    return Err(M::Error::custom(format!(
                        "it is of version {other}, and this release reads {VERSION}"
                    )));
                }
            },
            "aborted" => facts.aborted = map.next_value::<Option<_>>()?.or(facts.aborted.take()),
            "faults" => extend(&mut facts.faults, map)?,
            "gaps" => extend(&mut facts.gaps, map)?,
            "unmet" => extend(&mut facts.unmet, map)?,
            "results" => json::each(map, |item: Item| {
                allowance.renew();
                let (name, group, result) = item.into_parts().map_err(M::Error::custom)?;
                budget.add(results, &name, &group, result).map_err(|limit| allowance.exceed(limit))
            })?,
            // A misspelt "gaps" must not pass for a complete run.
            _ => {
                return Err(M::Error::unknown_field(
                    key,
                    &["gfxboard", "aborted", "faults", "gaps", "unmet", "results"],
                ));
            }
        }
        Ok(())
    }
}

fn extend<'de, M: MapAccess<'de>, T: DeserializeOwned>(facts: &mut Vec<T>, map: &mut M) -> Result<(), M::Error> {
    json::each(map, |fact| {
        if facts.len() < limits::FACTS {
            facts.push(fact);
        }
        Ok(())
    })
}

/// A [`ResultItem`] spelt out, since `flatten` is slow to read and lets misspelt fields through.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    test: String,
    #[serde(default)]
    group: String,
    outcome: Outcome,
    kind: Option<FailureKind>,
    duration_ms: Option<u32>,
    #[serde(default)]
    message: String,
    #[serde(default)]
    output: String,
    location: Option<Location>,
    #[serde(default)]
    reproduce: String,
    #[serde(default)]
    attempts: Vec<Attempt>,
}

impl Item {
    fn into_parts(self) -> Result<(String, String, TestResult), &'static str> {
        let Self { test, group, outcome, kind, duration_ms, message, output, location, reproduce, attempts } = self;
        let status = match (outcome, kind) {
            (Outcome::Fail, kind) => Status::Fail(kind.unwrap_or(FailureKind::Assertion)),
            (_, Some(_)) => return Err("a result has a `kind`, which only the outcome `fail` takes"),
            (Outcome::NotRun, None) => Status::NotRun,
            (Outcome::Flaky, None) => Status::Flaky,
            (Outcome::Skip, None) => Status::Skip,
            (Outcome::Xfail, None) => Status::Xfail,
            (Outcome::Pass, None) => Status::Pass,
        };
        let detail = Detail { message, output, location, reproduce, attempts };
        let detail = (detail != Detail::default()).then(|| Box::new(detail));
        Ok((test, group, TestResult { status, duration_ms, detail }))
    }
}
