//! Real git repositories.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::succeed;

pub struct Repository(pub PathBuf);

impl Repository {
    pub fn init(folder: &Path) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        let repository = Self(folder.to_owned());
        repository.git(&["init", "--initial-branch=main"]);
        repository
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]);
        succeed(git.current_dir(&self.0).args(arguments))
    }

    /// Commits a file, and returns the commit's id.
    pub fn commit(&self, file: &str, content: &str) -> String {
        std::fs::write(self.0.join(file), content).unwrap();
        self.git(&["add", file]);
        self.git(&["commit", "--message", file]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// A detached clone of one commit, as `actions/checkout` makes.
    pub fn shallow_clone(&self, revision: &str, folder: &Path) -> Self {
        let clone = Self::init(folder);
        clone.git(&["fetch", "--depth=1", &format!("file://{}", self.0.display()), revision]);
        clone.git(&["checkout", "--detach", "FETCH_HEAD"]);
        clone
    }
}
