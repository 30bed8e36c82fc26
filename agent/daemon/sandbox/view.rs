//! The part of the node's files that every job sees. It is a list of what to show, so an unforeseen secret is hidden.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SYSTEM: [&str; 8] = ["/bin", "/lib", "/lib32", "/lib64", "/opt", "/sbin", "/sys", "/usr"];
/// `/etc` also holds passwords, unit files and the daemon's own settings, which a daemon that runs as root can read.
const UNDER_ETC: &str = "alternatives ca-certificates crypto-policies debian_version dejagnu gdb group hosts ld.so.* \
    libibverbs.d libnl* localtime nsswitch.conf OpenCL openmpi* os-release passwd pki/ca-trust pki/tls/cert* protocols \
    python3* resolv.conf services ssl/certs ssl/openssl.cnf";
/// A stray entry in a variable such as `PATH` must not show one of these whole.
const TOO_WIDE: [&str; 8] = ["/", "/dev", "/etc", "/home", "/proc", "/run", "/tmp", "/var"];

#[derive(Debug, Clone, PartialEq, Eq)]
enum Mount {
    ReadOnly,
    Empty,
    LinkTo(PathBuf),
}

/// In the order of their paths, which puts each mount after those that it lies in.
pub struct View(BTreeMap<PathBuf, Mount>);

impl View {
    /// Shows the system and `tools`. A folder in `hidden` is empty, except for the tools that lie in it.
    pub fn new(tools: Vec<PathBuf>, hidden: &[PathBuf]) -> Self {
        let settings = UNDER_ETC.split_whitespace().filter_map(|name| glob::glob(&format!("/etc/{name}")).ok());
        let paths = SYSTEM.into_iter().map(PathBuf::from).chain(settings.flatten().flatten()).chain(tools);
        let mut paths: Vec<_> = paths
            .filter(|path| path.is_absolute())
            .filter_map(|path| Some((path.canonicalize().ok()?, path)))
            .collect();
        paths.retain(|(real, _)| TOO_WIDE.iter().all(|wide| real != Path::new(wide)));
        paths.sort_by(|(_, one), (_, other)| one.cmp(other));

        let mut view = Self(paths.iter().map(|(real, _)| (real.clone(), Mount::ReadOnly)).collect());
        // Some system accounts have `/` or `/bin` for a home.
        let holds_system = |folder: &PathBuf| SYSTEM.iter().any(|system| Path::new(system).starts_with(folder));
        let hidden = hidden.iter().filter(|folder| !holds_system(folder)).filter_map(|it| it.canonicalize().ok());
        view.0.extend(hidden.map(|folder| (folder, Mount::Empty)));
        for (real, path) in paths {
            if real != path && view.around(&path).is_none_or(|mount| *mount == Mount::Empty) {
                view.0.entry(path).or_insert(Mount::LinkTo(real));
            }
        }
        view
    }

    pub fn arguments(&self) -> Vec<OsString> {
        let mut arguments = Vec::new();
        for (path, mount) in &self.0 {
            match mount {
                Mount::ReadOnly if path.parent().and_then(|parent| self.around(parent)) == Some(mount) => {}
                Mount::ReadOnly => arguments.extend(["--ro-bind-try".into(), path.into(), path.into()]),
                Mount::Empty => arguments.extend(["--tmpfs".into(), path.into()]),
                Mount::LinkTo(real) => arguments.extend(["--symlink".into(), real.into(), path.into()]),
            }
        }
        arguments
    }

    fn around(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|ancestor| self.0.get(ancestor))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_home_stays_hidden_wherever_it_lies_and_its_tools_do_not() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let (home, bin) = (root.join("home"), root.join("home/bin"));
        fs::create_dir_all(&bin).unwrap();
        let view = View::new(vec![root.clone(), home.clone(), bin.clone(), "/etc".into()], &[home.clone(), "/".into()]);
        assert_eq!(view.around(&home.join(".ssh/id_ed25519")), Some(&Mount::Empty));
        assert_eq!(view.around(&bin.join("lit")), Some(&Mount::ReadOnly));
        assert_eq!(view.around(Path::new("/etc/gfxboard/agent.env")), None);
    }
}
