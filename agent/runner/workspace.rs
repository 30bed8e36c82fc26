//! The agent's own folder: build directories that are reused, and the files of recent jobs.
//!
//! A directory in use is held by a file lock, so one that a dead agent held is free again.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gfxboard::model::{Arch, SuiteName};
use gfxboard::suite::{Definition, Origin};
use include_dir::{Dir, DirEntry};
use tempfile::TempDir;

use super::fingerprint::Fingerprint;
use super::job::JobError;

/// How many finished jobs keep their logs and raw reports.
const JOBS_KEPT: usize = 20;
const LOG_NAME: &str = "job.log";

pub struct Workspace {
    root: PathBuf,
}

/// A build directory that no other job is using.
pub struct BuildDir {
    pub path: PathBuf,
    /// Its time of modification is that of the directory's last use.
    lock: File,
}

/// One job's files.
pub struct JobDir {
    path: PathBuf,
    log: File,
}

impl Workspace {
    /// `root` is an absolute path. It is made when first needed.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// Where a build goes unless another job is using that place.
    pub(super) fn build_path(&self, suite: &SuiteName, arch: &Arch, toolchain: Fingerprint) -> PathBuf {
        self.root.join("builds").join(suite.as_str()).join(format!("{arch}-{}", toolchain.finish()))
    }

    /// The folder that holds a definition's helper files. Built-in ones are unpacked once for each version.
    pub(super) fn helpers(&self, definition: &Definition) -> Result<Option<PathBuf>, JobError> {
        match &definition.origin {
            Origin::Text => Ok(None),
            Origin::File(path) => Ok(path.parent().map(Path::to_owned)),
            Origin::BuiltIn(folder) => self.unpack(folder).map(Some).map_err(|cause| self.error(cause)),
        }
    }

    fn unpack(&self, folder: &Dir<'_>) -> io::Result<PathBuf> {
        let files = files_in(folder);
        let mut version = Fingerprint::default();
        for file in &files {
            version.add((file.path(), file.contents()));
        }
        let suites = self.root.join("suites");
        let destination = suites.join(version.finish());
        if !destination.exists() {
            fs::create_dir_all(&suites)?;
            let staging = TempDir::new_in(&suites)?;
            for file in files {
                let path = staging.path().join(file.path());
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(&path, file.contents())?;
                if file.contents().starts_with(b"#!") {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
                }
            }
            // Another agent may have got there first, with the same files.
            fs::rename(&staging, &destination)
                .or_else(|error| if destination.exists() { Ok(()) } else { Err(error) })?;
        }
        Ok(destination.join(folder.path()))
    }

    /// Makes a folder for a new job, and removes the oldest ones.
    pub(super) fn job_dir(&self, suite: &SuiteName) -> Result<JobDir, JobError> {
        let jobs = self.root.join("jobs");
        let create = || {
            fs::create_dir_all(&jobs)?;
            // Numbered and not dated, so that no clock can make the newest seem the oldest.
            let prefix = format!("{:08}-{suite}-", numbered(&jobs)?.last().map_or(1, |(last, _)| last + 1));
            let path = TempDir::with_prefix_in(prefix, &jobs)?.keep();
            let log = File::create_new(path.join(LOG_NAME))?;
            log.lock()?;
            Ok(JobDir { path, log })
        };
        let files = create().map_err(|cause| self.error(cause))?;
        // An old job can have left gigabytes, and the new one need not wait for them to go.
        tokio::task::spawn_blocking(move || prune(&jobs));
        Ok(files)
    }

    fn error(&self, cause: io::Error) -> JobError {
        JobError::Workspace { path: self.root.clone(), cause }
    }
}

impl BuildDir {
    /// Takes the directory or, while other jobs hold it, a numbered twin. Waiting would keep a GPU idle.
    pub(super) fn claim(preferred: &Path) -> io::Result<Self> {
        let mut path = preferred.to_owned();
        let mut number = 1;
        loop {
            fs::create_dir_all(&path)?;
            let lock = File::options().create(true).append(true).open(path.with_added_extension("lock"))?;
            match lock.try_lock() {
                Ok(()) => return Self::open(path, lock),
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error),
            }
            path = preferred.with_added_extension(number.to_string());
        }
    }

    /// After the clock is put back, `make` would take old objects for newer than changed sources, and test old code.
    fn open(path: PathBuf, lock: File) -> io::Result<Self> {
        if lock.metadata()?.modified()? > SystemTime::now() {
            fs::remove_dir_all(&path)?;
            fs::create_dir(&path)?;
        }
        lock.set_modified(SystemTime::now())?;
        Ok(Self { path, lock })
    }
}

impl Drop for BuildDir {
    fn drop(&mut self) {
        self.lock.set_modified(SystemTime::now()).ok();
    }
}

impl JobDir {
    pub fn log_path(&self) -> PathBuf {
        self.path.join(LOG_NAME)
    }

    pub(super) fn log_file(&self) -> &File {
        &self.log
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

fn files_in<'a>(folder: &Dir<'a>) -> Vec<&'a include_dir::File<'a>> {
    let files = |entry: &'a DirEntry<'a>| match entry {
        DirEntry::Dir(folder) => files_in(folder),
        DirEntry::File(file) => vec![file],
    };
    folder.entries().iter().flat_map(files).collect()
}

/// Oldest first.
fn numbered(jobs: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let number =
        |entry: fs::DirEntry| Some((entry.file_name().to_str()?.split('-').next()?.parse().ok()?, entry.path()));
    let mut folders: Vec<_> = fs::read_dir(jobs)?.flatten().filter_map(number).collect();
    folders.sort();
    Ok(folders)
}

fn prune(jobs: &Path) -> io::Result<()> {
    for (_, folder) in numbered(jobs)?.iter().rev().skip(JOBS_KEPT) {
        if File::open(folder.join(LOG_NAME)).is_ok_and(|log| log.try_lock().is_ok()) {
            // What cannot be removed now is tried again by the next job.
            fs::remove_dir_all(folder).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_from_the_future_is_not_reused() {
        let root = TempDir::new().unwrap();
        let (folder, object) = (root.path().join("build"), root.path().join("build/test.o"));
        drop(BuildDir::claim(&folder).unwrap());
        fs::write(&object, "").unwrap();
        drop(BuildDir::claim(&folder).unwrap());
        assert!(object.exists());

        let tomorrow = SystemTime::now() + std::time::Duration::from_hours(24);
        File::open(folder.with_extension("lock")).unwrap().set_modified(tomorrow).unwrap();
        drop(BuildDir::claim(&folder).unwrap());
        assert!(!object.exists());
    }

    #[test]
    fn built_in_helpers_are_unpacked_once_and_scripts_can_be_run() {
        static SAMPLES: Dir<'static> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/test-suites/samples");
        let root = TempDir::new().unwrap();
        let unpack = |name| Workspace::new(root.path().to_owned()).unpack(SAMPLES.get_dir(name).unwrap()).unwrap();

        assert!(unpack("lds-banks").join("testsuite/lib/banks.exp").is_file());
        assert_eq!(unpack("code-objects"), unpack("code-objects"));
        assert_eq!(unpack("code-objects").join("check.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }
}
