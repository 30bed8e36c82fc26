//! A failure that someone owns, for a limited time, so that its test need not be disabled.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Signature;
use crate::model::TimeSchema;
use crate::model::{SuiteName, Tags, Variant, WebLink};
use crate::suite::Pattern;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownIssue {
    pub suite: SuiteName,
    pub test: Pattern,
    pub archs: Vec<Pattern>,
    #[serde(default)]
    pub tags: Tags,
    /// Text that a failure's signature must hold. With none, any failure of the test matches.
    pub signature: Option<String>,
    pub owner: String,
    pub link: WebLink,
    #[schemars(with = "TimeSchema")]
    pub expires_at: Timestamp,
}

impl KnownIssue {
    pub fn concerns(&self, suite: &SuiteName, variant: &Variant) -> bool {
        self.suite == *suite && VariantFilter { archs: &self.archs, tags: &self.tags }.admits(variant)
    }

    pub fn recognises(&self, failure: Option<&Signature>) -> bool {
        self.signature.as_ref().is_none_or(|text| failure.is_some_and(|failure| failure.contains(text)))
    }
}

/// The variants with one of the archs and all of the tags.
#[derive(Clone, Copy)]
pub struct VariantFilter<'a> {
    pub archs: &'a [Pattern],
    pub tags: &'a Tags,
}

impl VariantFilter<'_> {
    /// An emulator has to be named, since what is known of hardware is not known of it.
    pub fn admits(self, variant: &Variant) -> bool {
        self.archs.iter().any(|pattern| pattern.matches(variant.arch.as_str()))
            && self.tags.iter().all(|(key, value)| variant.tags.get(key) == Some(value))
            && variant.is_emulated() == self.tags.contains_key(Variant::EMULATOR_TAG)
    }
}
