//! Jobs, and the nodes that run them.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::label::{label, slug};

/// A job's number on one server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub i64);

impl std::fmt::Display for JobId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

label!(
    /// The name of a machine that runs a daemon.
    NodeName, "a node name", slug
);
label!(
    /// Something that an operator says of a node, such as `rocm-7.2` or `xgmi`, and that a job can ask for.
    NodeLabel, "a label", slug
);

/// Whether a commit's author could have pushed it to the repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trust {
    Trusted,
    /// It runs only on nodes that opted in, with no network, no credentials and no cache that trusted jobs use.
    Untrusted,
}
