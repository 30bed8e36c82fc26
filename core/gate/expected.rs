//! Which runs a change calls for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{JobSpec, SuiteName, Variant};
use crate::suite::Pattern;

/// A suite on a variant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    pub suite: SuiteName,
    pub variant: Variant,
}

impl From<&JobSpec> for Target {
    fn from(job: &JobSpec) -> Self {
        Self { suite: job.suite.clone(), variant: job.variant.clone() }
    }
}

/// The files that a change touches.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Touched {
    #[default]
    Unknown,
    /// Too many to list.
    Everything,
    Paths(BTreeSet<String>),
}

impl Touched {
    /// Whether a suite with these `paths` has to run. With none, or in doubt, it does.
    pub fn concerns(&self, patterns: &[Pattern]) -> bool {
        let Self::Paths(paths) = self else { return true };
        patterns.is_empty() || paths.iter().any(|path| patterns.iter().any(|pattern| pattern.matches_whole(path)))
    }

    /// Checks belong to a commit, and so must hold for every pull request that it is the head of.
    pub fn widened(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => known,
            (Self::Paths(mut paths), Self::Paths(more)) => {
                paths.extend(more);
                Self::Paths(paths)
            }
            _ => Self::Everything,
        }
    }

    /// The repository's name for a file that a test's report names, which may be by its path on the node.
    pub fn locate<'a>(&'a self, file: &'a str) -> Option<&'a str> {
        let file = file.trim_start_matches("./");
        let ends = |path: &&String| file.strip_suffix(*path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        let changed = match self {
            Self::Paths(paths) => paths.iter().filter(ends).max_by_key(|path| path.len()),
            _ => None,
        };
        let is_inside = !file.contains(char::is_control) && file.split('/').all(|part| !matches!(part, "" | ".."));
        changed.map(String::as_str).or(is_inside.then_some(file))
    }
}
