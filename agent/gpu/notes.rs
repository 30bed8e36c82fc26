//! What discovery has to tell the operator.

use serde::Serialize;

/// Why a GPU is missing or has no arch, and what was noticed on the way. Each is said once.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Notes(Vec<String>);

impl Notes {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn add(&mut self, note: String) {
        if !self.0.contains(&note) {
            self.0.push(note);
        }
    }

    /// Like [`Result::ok`], but keeps the error as a note.
    pub(super) fn ok<T>(&mut self, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.add(format!("{error:#}"))).ok()
    }
}
