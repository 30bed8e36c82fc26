//! What GoogleTest printed between two markers.

use crate::model::{Location, Status, TestResult};
use crate::report::result::{Draft, location};
use crate::report::{CappedText, limits};

/// The heading of a message: `file:line: Failure` or `file:line: Skipped`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    Skipped,
    Failure,
}

impl Note {
    pub fn parse(line: &str) -> Option<(Self, Option<Location>)> {
        let (place, note) = match line.strip_suffix(": Failure") {
            Some(place) => (place, Self::Failure),
            None => (line.strip_suffix(": Skipped")?, Self::Skipped),
        };
        let location = location(place);
        (location.is_some() || place.ends_with("unknown file")).then_some((note, location))
    }
}

pub struct Transcript {
    output: CappedText,
    /// The messages under the gravest kind of heading.
    message: CappedText,
    location: Option<Location>,
    gravest: Option<Note>,
    current: Option<Note>,
    /// Whether the output holds anything but messages.
    chatter: bool,
}

impl Default for Transcript {
    fn default() -> Self {
        let (output, message) = (CappedText::new(limits::OUTPUT_BYTES), CappedText::new(limits::MESSAGE_BYTES));
        Self { output, message, location: None, gravest: None, current: None, chatter: false }
    }
}

impl Transcript {
    pub fn line(&mut self, line: &str) {
        self.output.push_line(line);
        match Note::parse(line) {
            Some((note, location)) => {
                self.current = Some(note);
                if self.current > self.gravest {
                    (self.gravest, self.location) = (self.current, location);
                    self.message.clear();
                }
            }
            None if self.current.is_none() => self.chatter = true,
            None if self.current == self.gravest => self.message.push_line(line),
            None => {}
        }
    }

    pub fn gravest(&self) -> Option<Note> {
        self.gravest
    }

    pub fn into_message(mut self) -> String {
        self.message.take().trim().to_owned()
    }

    pub fn into_output(mut self) -> String {
        self.output.take()
    }

    pub fn into_result(mut self, status: Status, duration_ms: Option<u32>) -> TestResult {
        let output = if self.chatter || self.message.overflowed() { self.output.take() } else { String::new() };
        Draft { duration_ms, message: &self.message.take(), output: &output, location: self.location }.finish(status)
    }
}
