//! Copies an installation on SQLite to a folder and back. A backup is itself a data folder.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use super::location::{DATABASE_URL_FILE, SQLITE_FILE, create_private_folder};
use super::objects::Objects;

/// Copies a data folder, even one that is being served, to a place that is empty or absent.
///
/// It migrates nothing, so a new version can back up what an old one is serving.
pub async fn copy(from: &Path, to: &Path) -> Result<()> {
    let database = from.join(SQLITE_FILE);
    ensure!(
        database.is_file() && !from.join(DATABASE_URL_FILE).exists(),
        "{} holds no SQLite database; check the path, and for PostgreSQL use pg_dump as docs/operating.md describes",
        from.display()
    );
    let is_free = fs::read_dir(to)
        .map_or_else(|error| error.kind() == io::ErrorKind::NotFound, |mut entries| entries.next().is_none());
    ensure!(
        is_free,
        "{} is not empty, and nothing in it will be overwritten; give a new or an empty folder",
        to.display()
    );
    create_private_folder(to)?;
    fs::set_permissions(to, fs::Permissions::from_mode(0o700))?;

    // The database comes first: a run's files are stored before its rows, so all that the snapshot names are there.
    let partial = to.join("incomplete.sqlite");
    snapshot(&database, &partial).await.with_context(|| format!("cannot copy {}", database.display()))?;
    take_objects(from, to, &partial).await?;

    // It gets its name last, so that an interrupted copy cannot pass for a whole one.
    File::open(&partial)?.sync_all()?;
    fs::rename(&partial, to.join(SQLITE_FILE))?;
    Ok(File::open(to)?.sync_all()?)
}

async fn snapshot(database: &Path, copy: &Path) -> Result<()> {
    let mut source = SqliteConnectOptions::new().filename(database).connect().await?;
    let copy = copy.to_str().context("the destination's path must be valid UTF-8")?;
    sqlx::query("VACUUM INTO $1").bind(copy).execute(&mut source).await?;
    Ok(source.close().await?)
}

/// The copy holds its files itself, even if the original's are in a bucket.
async fn take_objects(from: &Path, to: &Path, snapshot: &Path) -> Result<()> {
    let mut db = SqliteConnectOptions::new().filename(snapshot).connect().await?;
    let (id, url, has_objects): (String, Option<String>, bool) =
        sqlx::query_as("SELECT id, object_store, has_objects FROM installation").fetch_one(&mut db).await?;
    if has_objects {
        let objects = Objects::open(from, url.map(|url| url.parse()).transpose()?.as_ref(), &id)?;
        objects.check_marked().await?;
        objects.copy_to(&Objects::open(to, None, &id)?).await?;
    }
    sqlx::query("UPDATE installation SET object_store = NULL").execute(&mut db).await?;
    Ok(db.close().await?)
}
