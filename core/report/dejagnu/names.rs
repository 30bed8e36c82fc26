//! Makes DejaGnu's names the same on every machine.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

use crate::model::test_name;

const DEFAULT_BOARD: &str = "unix";
const TESTSUITE: &str = "/testsuite/";

/// A path from its start to the root of a testsuite, in the source tree or the build tree.
static TO_TESTSUITE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(^|[\s'"=(`])(?:\.{1,2})?(?:/[^\s'"]*)?/testsuite/(?:\./)?"#).expect("the pattern is valid")
});
static IN_TESTSUITE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(TESTSUITE));

#[derive(Default)]
pub struct Names {
    /// What the names of the current board start with.
    scope: String,
    /// The directory of the scripts, where it is not called `testsuite`.
    root: Option<String>,
    buffer: String,
}

impl Names {
    pub fn enter_board(&mut self, board: &str) {
        self.scope = if board == DEFAULT_BOARD { String::new() } else { test_name::scoped(board, "") };
    }

    /// Returns the script's path within its testsuite.
    pub fn enter_script<'a>(&mut self, path: &'a str) -> &'a str {
        let (root, script) = match path.rsplit_once(TESTSUITE) {
            Some((_, script)) => ("", script),
            // Scripts lie one directory below the root.
            None => path.split_at(path.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1)),
        };
        self.root = (root.starts_with('/') && root.len() > 1).then(|| root.to_owned());
        script.trim_start_matches("./")
    }

    pub fn identify<'a>(&'a mut self, name: &'a str) -> &'a str {
        let root = self.root.as_deref().filter(|root| name.contains(root));
        let has_path = root.is_some() || IN_TESTSUITE.find(name.as_bytes()).is_some();
        if !has_path && self.scope.is_empty() {
            return name;
        }
        self.buffer.clone_from(&self.scope);
        match root {
            Some(root) => self.buffer.extend(name.split(root)),
            None if has_path => self.buffer.push_str(&TO_TESTSUITE.replace_all(name, "$1")),
            None => self.buffer.push_str(name),
        }
        &self.buffer
    }
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn directories_of_the_machine_go() {
        let mut names = Names::default();
        assert_eq!(names.enter_script("/b/x1/gdb/testsuite/./gdb.base/a.exp"), "gdb.base/a.exp");
        assert_eq!(
            names.identify("load '/b/obj/gdb/testsuite/outputs/a' from /usr/lib"),
            "load 'outputs/a' from /usr/lib"
        );
        assert_eq!(names.enter_script("/home/me/checks/demo.a/b.exp"), "demo.a/b.exp");
        assert_eq!(
            names.identify("testcase '/home/me/checks/demo.a/b.exp' aborted"),
            "testcase 'demo.a/b.exp' aborted"
        );
    }

    #[test]
    fn only_a_board_other_than_the_default_is_named() {
        let mut names = Names::default();
        names.enter_board("unix/-m32");
        assert_eq!(names.identify("a"), "[unix/-m32] a");
        names.enter_board("unix");
        assert_eq!(names.identify("a"), "a");
    }
}
