//! GoogleTest's JSON.

use serde::de::MapAccess;
use serde::{Deserialize, de};

use super::record::{Record, Recorder};

use crate::report::Cause;
use crate::report::budget::Budget;
use crate::report::input::Input;
use crate::report::json::{self, Allowance, Fields};
use crate::report::part::{Medium, Part, Tool};

pub fn read(input: Input<'_>, budget: &mut Budget) -> Result<Part, Cause> {
    let allowance = Allowance::default();
    let mut launch = Launch {
        part: Part::new(Tool::Gtest, Medium::Own),
        recorder: Recorder::default(),
        budget,
        allowance: &allowance,
        suite: String::new(),
        listing: false,
    };
    let outcome = json::read(input, &allowance, &mut launch);
    if launch.listing { Err(Cause::Listing) } else { launch.part.ended(outcome) }
}

struct Launch<'a> {
    part: Part,
    recorder: Recorder,
    budget: &'a mut Budget,
    allowance: &'a Allowance,
    suite: String,
    listing: bool,
}

impl Fields for Launch<'_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "timestamp" => self.recorder.begin_launch(&map.next_value::<String>()?),
            "testsuites" => json::each_object(map, &mut Suite(self))?,
            _ => json::ignore(map)?,
        }
        Ok(())
    }
}

struct Suite<'a, 'b>(&'a mut Launch<'b>);

impl Fields for Suite<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "name" => self.0.suite = map.next_value()?,
            "timestamp" => self.0.recorder.begin_suite(&map.next_value::<String>()?),
            "testsuite" => json::each_object(map, &mut Case(self.0, Record::default()))?,
            _ => json::ignore(map)?,
        }
        Ok(())
    }

    fn end<E: de::Error>(&mut self) -> Result<(), E> {
        self.0.recorder.end_suite(&mut self.0.part);
        Ok(())
    }
}

struct Case<'a, 'b>(&'a mut Launch<'b>, Record);

#[derive(Deserialize)]
struct Message {
    #[serde(alias = "failure")]
    message: String,
}

impl Fields for Case<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        let record = &mut self.1;
        match key {
            "name" => record.name = map.next_value()?,
            "classname" => record.suite = map.next_value()?,
            "status" => record.status = map.next_value()?,
            "result" => record.result = map.next_value()?,
            "time" => record.time = map.next_value()?,
            "timestamp" => record.timestamp = map.next_value()?,
            "file" => record.location.get_or_insert_default().file = map.next_value()?,
            "line" => record.location.get_or_insert_default().line = map.next_value::<i64>()?.try_into().ok(),
            "failures" | "skipped" => {
                let messages = if key == "failures" { &mut record.failures } else { &mut record.skips };
                json::each(map, |Message { message }| {
                    messages.push(&message);
                    Ok(())
                })?;
            }
            _ => json::ignore(map)?,
        }
        Ok(())
    }

    fn end<E: de::Error>(&mut self) -> Result<(), E> {
        let Launch { part, recorder, budget, allowance, suite, listing } = &mut *self.0;
        let mut record = std::mem::take(&mut self.1);
        if record.suite.is_empty() {
            record.suite.clone_from(suite);
        }
        *listing |= record.status.is_empty();
        recorder.record(record, part, budget).map_err(|limit| allowance.exceed(limit))
    }
}
