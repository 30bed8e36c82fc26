//! Brings a folder to exactly a commit's files. Unchanged files keep their times, so that builds are reused.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use super::{Tree, git};
use crate::daemon::cache::remove_tree;

pub async fn check_out(source: &Path, trees: &[Tree], sparse: &[String]) -> Result<()> {
    if update(source, trees, sparse).await.is_ok() {
        return Ok(());
    }
    // An earlier job may have left anything here, or been killed in the middle of its own checkout.
    remove_tree(source)?;
    update(source, trees, sparse).await
}

async fn update(source: &Path, trees: &[Tree], sparse: &[String]) -> Result<()> {
    for Tree { place, mirror, commit } in trees {
        let folder = source.join(place);
        let git_dir = &folder.join(".git");
        fs::create_dir_all(folder)?;
        super::init(git_dir, commit, &[]).await?;
        fs::write(git_dir.join("objects/info/alternates"), mirror.join("objects").as_os_str().as_bytes())?;
        match fs::read(mirror.join("shallow")) {
            Ok(boundary) => fs::write(git_dir.join("shallow"), boundary)?,
            Err(_) => drop(fs::remove_file(git_dir.join("shallow"))),
        }
        if place.is_empty() && !sparse.is_empty() {
            let command = ["sparse-checkout", "set", "--cone", "--"];
            git(git_dir, &command.into_iter().chain(sparse.iter().map(String::as_str)).collect::<Vec<_>>()).await?;
        }
        git(git_dir, &["checkout", "--quiet", "--force", "--detach", commit.as_str(), "--"]).await?;
        git(git_dir, &["clean", "--quiet", "-ffdx"]).await?;
    }
    Ok(())
}
