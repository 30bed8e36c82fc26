//! What a node tells a bisection about a range of commits, since the server has no clone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::CommitId;

/// The name under which a [`Survey`] is attached to a job's result, as JSON.
pub const SURVEY_FILE: &str = "survey.json";
pub const MAX_SURVEYED: u32 = 2000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    /// The first parent of the oldest commit. It is the commit that the survey was to start from, unless that is off
    /// the first-parent line or too far back.
    pub base: CommitId,
    /// The first-parent line, oldest first. There are from 1 to [`MAX_SURVEYED`].
    pub commits: Vec<Surveyed>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Surveyed {
    pub id: CommitId,
    pub author: String,
    pub subject: String,
    /// Of the submodules that the suite checks out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bumps: Vec<Bump>,
}

/// A commit's move of a submodule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bump {
    /// From the top of the project's checkout.
    pub path: String,
    pub from: CommitId,
    pub to: CommitId,
}
