//! lit's JSON, from `--output`.

use serde::Deserialize;
use serde::de::MapAccess;

use crate::report::Cause;
use crate::report::budget::Budget;
use crate::report::input::Input;
use crate::report::json::{self, Allowance, Fields};
use crate::report::part::{Medium, Part, Tool};
use crate::report::result::milliseconds;

pub fn read(input: Input<'_>, budget: &mut Budget) -> Result<Part, Cause> {
    let allowance = Allowance::default();
    let mut reader = Reader { part: Part::new(Tool::Lit, Medium::Own), budget, allowance: &allowance };
    let outcome = json::read(input, &allowance, &mut reader);
    reader.part.ended(outcome)
}

struct Reader<'a> {
    part: Part,
    budget: &'a mut Budget,
    allowance: &'a Allowance,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    code: String,
    elapsed: Option<f64>,
    output: Option<String>,
}

impl Fields for Reader<'_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        if key != "tests" {
            return json::ignore(map);
        }
        json::each(map, |Test { name, code, elapsed, output }| {
            let Some(status) = super::status(&code) else { return Ok(()) };
            let result = super::result(status, elapsed.and_then(milliseconds), &output.unwrap_or_default());
            let added = self.budget.add(&mut self.part.results, &name, super::group(&name), result);
            added.map_err(|limit| self.allowance.exceed(limit))
        })
    }
}
