//! What a database knows about the installation as a whole.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row};
use super::objects::ObjectStoreUrl;
use super::sql::sql;

pub(super) struct Installation {
    pub id: String,
    pub object_store: Option<ObjectStoreUrl>,
    pub has_objects: bool,
}

impl FromRow for Installation {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            object_store: row.optional("object_store")?,
            has_objects: row.get("has_objects")?,
        })
    }
}

pub(super) async fn get(db: &mut Connection) -> Result<Installation> {
    sql("SELECT * FROM installation").one(db).await
}

pub(super) async fn lock(db: &mut Connection) -> Result<Installation> {
    sql("SELECT * FROM installation").locking().one(db).await
}

/// `None` stands for the data folder.
pub(super) async fn place_objects(db: &mut Connection, place: Option<&ObjectStoreUrl>) -> Result<()> {
    sql("UPDATE installation SET object_store = $1, has_objects = TRUE").bind(place).execute(db).await
}

pub async fn suites_folder(db: &mut Connection) -> Result<Option<PathBuf>> {
    let folder = sql("SELECT suites_folder FROM installation WHERE suites_folder IS NOT NULL").optional::<String>(db);
    Ok(folder.await?.map(PathBuf::from))
}

pub async fn note_suites_folder(db: &mut Connection, folder: Option<&Path>) -> Result<()> {
    let folder = folder.map(std::path::absolute).transpose()?.map(|folder| folder.display().to_string());
    sql("UPDATE installation SET suites_folder = COALESCE($1, suites_folder)").bind(folder).execute(db).await
}

/// Returns whether it is the caller's turn, as it is for one server if none has had a turn since `due`.
pub async fn take_turn_to_expire(db: &mut Connection, due: Timestamp, now: Timestamp) -> Result<bool> {
    // A turn that a fast clock dated in the future must not be waited for.
    let taken = sql("UPDATE installation SET expired_at = $2 WHERE ABS(expired_at - $2) >= $2 - $1 RETURNING id");
    Ok(taken.bind(due).bind(now).optional::<String>(db).await?.is_some())
}
