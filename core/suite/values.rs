//! The small values that a definition is made of, checked as they are read so that an error points at its line.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_with::DeserializeFromStr;

use crate::model::{Pair, Tags};

/// A time limit, such as `90s`, `2m` or `1h 30m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeserializeFromStr, JsonSchema)]
pub struct Limit(#[schemars(with = "String")] Duration);

impl Limit {
    const LONGEST: Duration = Duration::from_hours(7 * 24);

    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_mins(minutes))
    }

    pub fn plus(self, margin: Duration) -> Self {
        Self(self.0 + margin)
    }

    pub fn times(self, factor: u8) -> Self {
        Self(self.0 * u32::from(factor))
    }

    pub fn duration(self) -> Duration {
        self.0
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = text.parse::<SignedDuration>().ok().and_then(|signed| Duration::try_from(signed).ok());
        duration.filter(|duration| !duration.is_zero() && *duration <= Self::LONGEST).map(Self).ok_or_else(|| {
            format!("{text:?} is not a time limit: write one like \"90s\", \"2m\" or \"1h 30m\", of at most 168h")
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#}", SignedDuration::try_from(self.0).map_err(|_| fmt::Error)?)
    }
}

/// Commands for `sh`.
#[derive(Debug, Clone, PartialEq, Eq, DeserializeFromStr, JsonSchema)]
pub struct Script(String);

impl Script {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Script {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "" => Err("the command is empty"),
            // The line ends belong to the editor that saved the definition; `sh` would take them for part of a word.
            commands => Ok(Self(commands.replace("\r\n", "\n"))),
        }
    }
}

/// The name of an environment variable.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, DeserializeFromStr, JsonSchema)]
pub struct Variable(String);

impl Variable {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Variable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let valid = text.len() <= 64
            && text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !valid {
            Err(format!("{text:?} is not a variable's name: use letters, digits and `_`, starting with a letter"))
        } else if text.starts_with("GFXBOARD_") {
            Err(format!("{text} is the agent's to set: choose a name that does not start with GFXBOARD_"))
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Reads tags under the rules that uploads are held to.
pub(super) fn tags<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tags, D::Error> {
    Tags::deserialize(deserializer)?
        .iter()
        .map(|(key, value)| format!("{key}:{value}").parse().map(|Pair { key, value }| (key, value)))
        .collect::<Result<_, _>>()
        .map_err(de::Error::custom)
}

pub(super) fn non_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = Vec::deserialize(deserializer)?;
    if items.is_empty() { Err(de::Error::invalid_length(0, &"at least one")) } else { Ok(items) }
}
