//! One lock file for each GPU, shared by all users of a node.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::host::Host;

pub const FOLDER_VARIABLE: &str = "GFXBOARD_LOCK_DIR";

/// Where the lock files are. Root must choose as other users do, so the choice goes by mode and not by access.
pub(super) fn folder(host: &Host) -> PathBuf {
    let is_open_to_all = |folder: &PathBuf| fs::metadata(folder).is_ok_and(|it| it.permissions().mode() & 0o002 != 0);
    host.folder(FOLDER_VARIABLE)
        .or_else(|| Some(host.root.join("run/lock")).filter(is_open_to_all))
        .unwrap_or_else(|| host.root.join("tmp"))
}

/// An exclusive `flock`, which the kernel frees when its holder dies.
///
/// The file is never removed: a process that had opened it would then lock a different file from the next.
#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    /// `None` if someone holds it.
    pub fn try_take(folder: &Path, gpu_id: &str) -> io::Result<Option<Self>> {
        let path = folder.join(format!("gfxboard-{gpu_id}.lock"));
        let file = match open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => create(folder, &path).and_then(|()| open(&path)),
            opened => opened,
        }?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would leave it held by any child that is between fork and exec.
        if let Err(error) = self.0.unlock() {
            tracing::warn!(%error, "cannot unlock a GPU's lock file");
        }
    }
}

/// Reading is all that `flock` needs and all that another user's file allows. Anyone can write to the folder, so a
/// link there is not followed and a pipe is not waited for.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// The file appears already readable by all, whatever the umask.
fn create(folder: &Path, path: &Path) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(folder)?;
    file.as_file().set_permissions(Permissions::from_mode(0o444))?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
