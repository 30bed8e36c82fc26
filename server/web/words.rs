//! Numbers, times and text as pages put them.

use std::borrow::Borrow;

use gfxboard::model::CommitId;
use jiff::Timestamp;

use crate::store::projects::Project;

/// Templates pass values and references alike, hence `Borrow` here and below.
pub fn number(number: impl Borrow<u32>) -> String {
    thousands::Separable::separate_with_commas(number.borrow())
}

pub fn ago(time: impl Borrow<Timestamp>) -> String {
    match Timestamp::now().duration_since(*time.borrow()).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ ..90 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", (minutes + 30) / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

pub fn duration(milliseconds: impl Borrow<u32>) -> String {
    match *milliseconds.borrow() {
        milliseconds @ ..1000 => format!("{milliseconds} ms"),
        milliseconds @ ..90_000 => format!("{:.1} s", f64::from(milliseconds) / 1000.0),
        milliseconds => format!("{:.1} min", f64::from(milliseconds) / 60_000.0),
    }
}

/// An error's message, which is written to follow `error: `, as a sentence.
pub fn sentence(message: &str) -> String {
    let mut letters = message.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).chain(['.']).collect()
}

pub fn commit_url(project: &Project, commit: &CommitId) -> Option<String> {
    project.settings.github.as_ref().map(|repository| format!("https://github.com/{repository}/commit/{commit}"))
}
