//! A run's findings, as `inspect`, `run` and the API all give them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Counts, Detail, Facts, Report, RunState, Status, Test};

/// A run without its tests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub state: RunState,
    pub complete: bool,
    pub counts: Counts,
    #[serde(flatten)]
    pub facts: Facts,
}

impl From<&Report> for Summary {
    fn from(Report { results, facts }: &Report) -> Self {
        let counts = results.counts();
        Self { state: facts.state(counts), complete: facts.complete(counts), counts, facts: facts.clone() }
    }
}

/// One test's result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ResultItem {
    pub test: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    #[serde(flatten)]
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u32>,
    #[serde(flatten)]
    pub detail: Detail,
}

impl From<Test<'_>> for ResultItem {
    fn from(Test { name, group, result }: Test<'_>) -> Self {
        Self {
            test: name.to_owned(),
            group: group.to_owned(),
            status: result.status,
            duration_ms: result.duration_ms,
            detail: result.detail.as_deref().cloned().unwrap_or_default(),
        }
    }
}
