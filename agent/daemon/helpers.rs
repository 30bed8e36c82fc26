//! The files that come with a definition from the server.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use gfxboard::api::fleet::HelperFile;

use super::cache::{Entry, remove_tree};

/// Writes them into a cache entry that stands for their content, unless they are there, and returns their folder.
pub async fn unpack(helpers: &[HelperFile], entry: &Entry) -> Result<PathBuf> {
    let (draft, folder) = (entry.path.join("draft"), entry.path.join("files"));
    let _turn = entry.turn.lock().await;
    if !folder.exists() {
        remove_tree(&draft)?;
        fs::create_dir(&draft)?;
        for HelperFile { path, executable, content } in helpers {
            let stays_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(stays_inside, "the suite's file {path:?} lies outside its folder");
            let path = draft.join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, content)?;
            fs::set_permissions(&path, Permissions::from_mode(if *executable { 0o755 } else { 0o644 }))?;
        }
        fs::rename(draft, &folder)?;
    }
    Ok(folder)
}
