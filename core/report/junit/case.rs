//! A `testcase` element, before its writer's dialect gives it a meaning.

use std::borrow::Cow;

use crate::model::Location;
use crate::report::error::Stop;
use crate::report::gtest::record::{Messages, Record};
use crate::report::result::parse_seconds;
use crate::report::xml::{Element, Xml, with_newlines};
use crate::report::{CappedText, limits};

/// A case keeps this many of its reruns.
const MOST_RERUNS: usize = 100;

#[derive(Debug, Default)]
pub struct Case {
    pub name: String,
    pub class: String,
    pub status: String,
    pub result: String,
    pub time: String,
    pub timestamp: String,
    pub location: Option<Location>,
    /// Its `failure` and `error` children together.
    pub failure: Option<Note>,
    pub skip: Option<Note>,
    /// Earlier attempts that failed, as Maven Surefire and nextest write them.
    pub reruns: Vec<Note>,
    pub output: String,
}

/// A `failure`, `error` or `skipped` element.
#[derive(Debug, Default)]
pub struct Note {
    pub is_error: bool,
    pub kind: String,
    pub message: String,
    pub text: String,
}

impl Note {
    pub fn read(element: &Element, xml: &mut Xml<'_>) -> Result<Self, Stop> {
        let [kind, message] = element.attributes(["type", "message"])?.map(|text| short(text.into_owned()));
        Ok(Self { is_error: element.name().ends_with("rror"), kind, message, text: xml.text(limits::OUTPUT_BYTES)? })
    }

    /// The message or, from a writer that gives none, the text.
    pub fn gist(&self) -> &str {
        if self.message.is_empty() { &self.text } else { &self.message }
    }
}

fn short(text: String) -> String {
    CappedText::shorten(text, limits::MESSAGE_BYTES)
}

impl Case {
    /// Reads the attributes alone.
    pub fn new(element: &Element) -> Result<Self, Stop> {
        let [name, class, status, result, time, timestamp, file, line] = element
            .attributes(["name", "classname", "status", "result", "time", "timestamp", "file", "line"])?
            .map(Cow::into_owned);
        let location = (!file.is_empty()).then(|| Location { file, line: line.parse().ok() });
        Ok(Self { name, class, status, result, time, timestamp, location, ..Self::default() })
    }

    pub fn read_children(&mut self, xml: &mut Xml<'_>) -> Result<(), Stop> {
        let mut output = CappedText::new(limits::OUTPUT_BYTES);
        let mut failures = CappedText::new(limits::OUTPUT_BYTES);
        while let Some(child) = xml.child()? {
            match child.name() {
                "failure" | "error" => {
                    let note = Note::read(&child, xml)?;
                    failures.push_line(if note.text.trim().is_empty() { &note.message } else { &note.text });
                    self.failure.get_or_insert(note);
                }
                "skipped" => drop(self.skip.get_or_insert(Note::read(&child, xml)?)),
                "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" if self.reruns.len() < MOST_RERUNS => {
                    self.reruns.push(Note::read(&child, xml)?);
                }
                "system-out" | "system-err" => xml.read_text(&mut output)?,
                _ => xml.skip()?,
            }
        }
        self.output = with_newlines(output.take());
        if let Some(failure) = &mut self.failure {
            failure.text = failures.take();
        }
        Ok(())
    }

    /// Reads the children as GoogleTest writes them, each with its own location.
    pub fn read_as_gtest(self, suite: &str, xml: &mut Xml<'_>) -> Result<Record, Stop> {
        let (mut failures, mut skips) = (Messages::default(), Messages::default());
        while let Some(child) = xml.child()? {
            let note = Note::read(&child, xml)?;
            let text = if note.text.trim().is_empty() { &note.message } else { &note.text };
            match child.name() {
                "failure" | "error" => failures.push(text),
                "skipped" => skips.push(text),
                _ => {}
            }
        }
        let Self { name, class, status, result, time, timestamp, location, .. } = self;
        let suite = if class.is_empty() { suite.to_owned() } else { class };
        Ok(Record { suite, name, status, result, time, timestamp, location, failures, skips })
    }

    pub fn duration_ms(&self) -> Option<u32> {
        parse_seconds(&self.time)
    }

    pub fn full_name(&self) -> String {
        if self.class.is_empty() || self.class == self.name {
            self.name.clone()
        } else {
            format!("{}.{}", self.class, self.name)
        }
    }

    /// What its failures say, and then what it printed.
    pub fn transcript(&self) -> String {
        let failures = self.failure.as_ref().map_or("", |failure| failure.text.trim_end());
        [failures, "\n", &self.output].concat()
    }
}
