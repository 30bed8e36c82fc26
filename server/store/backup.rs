//! Copies an installation on SQLite to a folder and back. A backup is itself a data folder.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use super::location::SQLITE_FILE;
use super::objects::FOLDER;

/// Copies a data folder, even one that is being served, to a place that is empty or absent.
pub async fn copy(from: &Path, to: &Path) -> Result<()> {
    let database = from.join(SQLITE_FILE);
    ensure!(
        database.is_file(),
        "{} holds no SQLite database; check the path, and for PostgreSQL use pg_dump as docs/server.md describes",
        from.display()
    );
    let is_free = fs::read_dir(to)
        .map_or_else(|error| error.kind() == io::ErrorKind::NotFound, |mut entries| entries.next().is_none());
    ensure!(
        is_free,
        "{} is not empty, and nothing in it will be overwritten; give a new or an empty folder",
        to.display()
    );
    fs::create_dir_all(to.join(FOLDER)).with_context(|| format!("cannot create {}", to.display()))?;
    fs::set_permissions(to, fs::Permissions::from_mode(0o700))?;

    // The database comes first: a run's files are stored before its rows, so all that the snapshot names are there.
    let partial = to.join("incomplete.sqlite");
    let mut source = SqliteConnectOptions::new().filename(&database).connect().await?;
    let target = partial.to_str().context("the destination's path must be valid UTF-8")?;
    let copied = sqlx::query("VACUUM INTO $1").bind(target).execute(&mut source).await;
    copied.with_context(|| format!("cannot copy {}", database.display()))?;
    source.close().await?;
    copy_files(&from.join(FOLDER), &to.join(FOLDER))
        .with_context(|| format!("cannot copy the files of {}", from.display()))?;

    // It gets its name last, so that an interrupted copy cannot pass for a whole one.
    File::open(&partial)?.sync_all()?;
    fs::rename(&partial, to.join(SQLITE_FILE))?;
    Ok(File::open(to)?.sync_all()?)
}

fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        match fs::copy(from.join(&name), to.join(&name)) {
            Ok(_) => File::open(to.join(&name))?.sync_all()?,
            // It belonged to an upload that was in progress.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    File::open(to)?.sync_all()
}
