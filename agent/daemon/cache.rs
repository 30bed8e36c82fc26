//! Folders that jobs reuse, within a limit on disk space: git mirrors, checkouts with their builds, and helper files.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use gfxboard::model::Trust;
use serde::Serialize;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

/// Beside each folder, a file of this kind holds its size and is dated by its last use. Jobs cannot reach it.
const SIZE_EXTENSION: &str = "size";

pub struct Cache {
    root: PathBuf,
    max_bytes: u64,
    min_free_bytes: u64,
    in_use: Mutex<HashMap<PathBuf, Weak<Entry>>>,
}

/// A folder that is not evicted while this exists.
pub struct Entry {
    pub path: PathBuf,
    /// Those who share the folder take turns to write to it.
    pub turn: tokio::sync::Mutex<()>,
}

/// Names a folder. Trusted and untrusted work never get the same name.
pub struct Key(String);

impl Key {
    /// `label` is for people, and safe as a file name. `identity` is all that tells this folder from others.
    pub fn new(trust: Trust, label: &str, identity: &impl Serialize) -> io::Result<Self> {
        Ok(Self(format!("{trust}-{label}-{}", hex::encode(&Sha256::digest(serde_json::to_vec(identity)?)[..12]))))
    }
}

impl Cache {
    pub fn open(root: PathBuf, max_bytes: u64, min_free_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(&root)?;
        Ok(Self { root, max_bytes, min_free_bytes, in_use: Mutex::default() })
    }

    /// The folder, whether or not others are using it.
    pub fn share(&self, Key(name): &Key) -> io::Result<Arc<Entry>> {
        let (mut in_use, path) = (self.in_use(), self.root.join(name));
        in_use.get(&path).and_then(Weak::upgrade).map_or_else(|| enter(&mut in_use, path), Ok)
    }

    /// The folder or, while others are using it, a numbered twin.
    pub fn take(&self, Key(name): &Key) -> io::Result<Arc<Entry>> {
        let mut in_use = self.in_use();
        let mut twins = (1..=in_use.len() + 1).map(|number| self.root.join(format!("{name}-{number}")));
        let path = twins.find(|path| !in_use.contains_key(path)).expect("there are more twins than users");
        enter(&mut in_use, path)
    }

    pub fn has_room(&self) -> bool {
        self.free_bytes() >= self.min_free_bytes
    }

    /// Whether a running job is about to leave no room for the results of others.
    pub fn is_running_out(&self) -> bool {
        self.free_bytes() < self.min_free_bytes / 2
    }

    /// Measures the folders that were used since the last time, and removes the least recently used until the rest fit.
    pub fn trim(&self) -> io::Result<()> {
        let mut folders = Vec::new();
        for entry in fs::read_dir(&self.root)? {
            let path = entry?.path();
            if path.is_dir() {
                let record = path.with_added_extension(SIZE_EXTENSION);
                let size = fs::read_to_string(&record).ok().and_then(|size| size.parse().ok());
                let size = size.unwrap_or_else(|| self.measure(&path));
                folders.push((fs::metadata(&record).and_then(|record| record.modified()).ok(), size, path));
            }
        }
        folders.sort();
        let mut total: u64 = folders.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in folders {
            if (total > self.max_bytes || !self.has_room()) && self.evict(&path)? {
                total -= size;
            }
        }
        Ok(())
    }

    /// The size is recorded only if it cannot be changing.
    fn measure(&self, folder: &Path) -> u64 {
        let is_idle = || !self.in_use().contains_key(folder);
        let was_idle = is_idle();
        let files = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
        let size: u64 = files.map(|file| file.blocks() * 512).sum();
        if was_idle && is_idle() {
            // Without the record it is measured again.
            fs::write(folder.with_added_extension(SIZE_EXTENSION), size.to_string()).ok();
        }
        size
    }

    /// It is renamed first, so that no job finds half of it.
    fn evict(&self, folder: &Path) -> io::Result<bool> {
        let doomed = self.root.join(format!("evicted-{}", uuid::Uuid::new_v4()));
        let in_use = self.in_use();
        if in_use.contains_key(folder) {
            return Ok(false);
        }
        fs::rename(folder, &doomed)?;
        fs::remove_file(folder.with_added_extension(SIZE_EXTENSION)).ok();
        drop(in_use);
        remove_tree(&doomed).map(|()| true)
    }

    fn free_bytes(&self) -> u64 {
        rustix::fs::statvfs(&self.root).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn in_use(&self) -> MutexGuard<'_, HashMap<PathBuf, Weak<Entry>>> {
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|_, entry| entry.strong_count() > 0);
        in_use
    }
}

fn enter(in_use: &mut HashMap<PathBuf, Weak<Entry>>, path: PathBuf) -> io::Result<Arc<Entry>> {
    fs::create_dir_all(&path)?;
    fs::write(path.with_added_extension(SIZE_EXTENSION), "")?;
    let entry = Arc::new(Entry { path: path.clone(), turn: tokio::sync::Mutex::default() });
    in_use.insert(path, Arc::downgrade(&entry));
    Ok(entry)
}

/// Removes a folder if it is there, even one in which a build has made folders read-only.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let mut closed = vec![folder.to_owned()];
            while let Some(folder) = closed.pop() {
                fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
                let inner = fs::read_dir(folder)?.flatten();
                closed.extend(inner.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
            }
            fs::remove_dir_all(folder)
        }
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    fn key(name: &str) -> Key {
        Key::new(Trust::Trusted, name, &()).unwrap()
    }

    #[test]
    fn the_least_recently_used_goes_first_unless_it_is_in_use() {
        let root = tempfile::tempdir().unwrap();
        let mut cache = Cache::open(root.path().to_owned(), u64::MAX, 0).unwrap();
        let [busy, old, new] = ["busy", "old", "new"].map(|name| cache.take(&key(name)).unwrap());
        let paths = [&busy, &old, &new].map(|entry| entry.path.clone());
        drop((old, new));
        for path in &paths {
            fs::write(path.join("object"), (0..1 << 20).map(|_| fastrand::u8(..)).collect::<Vec<_>>()).unwrap();
        }
        cache.trim().unwrap();
        for (age, path) in [3, 2, 1].into_iter().zip(&paths) {
            let record = fs::File::open(path.with_added_extension(SIZE_EXTENSION)).unwrap();
            record.set_modified(SystemTime::now() - Duration::from_hours(age)).unwrap();
        }

        cache.max_bytes = 5 << 19;
        cache.trim().unwrap();
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
    }

    #[test]
    fn a_folder_is_reused_when_free_and_never_across_trust() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(root.path().to_owned(), u64::MAX, 0).unwrap();
        let path = |key| cache.take(&key).unwrap().path.clone();
        let first = path(key("a"));
        assert_ne!(path(Key::new(Trust::Untrusted, "a", &()).unwrap()), first);
        let held = cache.take(&key("a")).unwrap();
        assert_eq!(held.path, first);
        assert_ne!(path(key("a")), first);
    }
}
