//! A short name for everything that a build depends on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The hash can change with the Rust release that built the agent, which costs one rebuild.
#[derive(Default, Clone)]
pub struct Fingerprint(DefaultHasher);

impl Fingerprint {
    pub fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.0);
    }

    /// Adds a file without reading it. Its change time moves even when a tool restores its modification time.
    pub fn add_file(&mut self, path: &Path) {
        let version = path.metadata().ok().map(|file| (file.len(), file.ino(), file.ctime(), file.ctime_nsec()));
        self.add((path, version));
    }

    pub fn finish(self) -> String {
        format!("{:016x}", self.0.finish())
    }
}
