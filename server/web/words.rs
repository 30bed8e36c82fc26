//! Numbers, times and text as pages put them.

use std::borrow::Borrow;
use std::fmt::Display;

use gfxboard::judge::{Shift, Spread};
use gfxboard::model::{CommitId, Variant};
use jiff::Timestamp;

use crate::store::projects::Project;

pub fn number(number: impl Display) -> String {
    thousands::Separable::separate_with_commas(&number)
}

/// Such as `1 test` or `2,000 tests`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = number(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Exact below 10,000, and rounded down from there. Templates pass values and references alike, hence `Borrow`.
pub fn compact(count: impl Borrow<u32>) -> String {
    match *count.borrow() {
        count @ ..10_000 => number(count),
        count @ ..1_000_000 => format!("{}k", count / 1000),
        count => format!("{}.{}M", count / 1_000_000, count / 100_000 % 10),
    }
}

pub fn list(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn spread(spread: Spread) -> &'static str {
    match spread {
        Spread::Unknown => "no other arch executes it",
        Spread::ThisArchAlone => "this arch alone",
        Spread::ThisWaveSize => "this wave size alone",
        Spread::SomeArchs => "some archs",
        Spread::EveryArch => "every arch",
        Spread::EmulatorAlone => "the emulator alone",
    }
}

/// Such as `rocm 7.1.1 → 7.2.0`.
pub fn shift(Shift { key, from, to }: &Shift) -> String {
    format!("{key} {} → {}", from.as_deref().unwrap_or("unset"), to.as_deref().unwrap_or("unset"))
}

/// Such as `gfx950 emulated, gcc`, for where there is no room for tags.
pub fn variant(variant: &Variant) -> String {
    let tags = variant.tags.iter().map(|(key, value)| if key == Variant::EMULATOR_TAG { "emulated" } else { value });
    format!("{} {}", variant.arch, list(tags)).trim_end().to_owned()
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
