//! How much of a repository a daemon checks out for a suite.

use std::num::NonZeroU32;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pattern;

/// How much of the repository a daemon checks out. The default is all of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CheckoutRules {
    /// How many commits of history to fetch. The default is all.
    pub depth: Option<NonZeroU32>,
    /// The only folders to check out, besides the files of the folders above them.
    pub sparse: Vec<String>,
    /// The paths of the submodules to check out, such as `third_party/*`. The default is all, and `[]` is none.
    pub submodules: Option<Vec<Pattern>>,
}

impl CheckoutRules {
    pub fn wants_submodule(&self, path: &str) -> bool {
        let is_related = |folder: &String| Path::new(path).starts_with(folder) || Path::new(folder).starts_with(path);
        let is_in_view = self.sparse.is_empty() || self.sparse.iter().any(is_related);
        is_in_view && self.submodules.as_ref().is_none_or(|patterns| patterns.iter().any(|it| it.matches(path)))
    }
}
