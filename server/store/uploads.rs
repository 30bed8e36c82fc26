//! The uploads that made each run, and their files.

use anyhow::Result;
use gfxboard::api::{FileRole, Shard, UploadQuery};
use gfxboard::model::RunId;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row, row_id};
use super::objects::ObjectKey;
use super::projects::ProjectId;
use super::sql::sql;

row_id!(UploadId);
row_id!(FileId);

/// A client's name for an upload, with a digest of what it sent under that name.
pub struct Idempotency {
    pub key: String,
    pub fingerprint: Vec<u8>,
}

pub struct Earlier {
    pub run: RunId,
    pub fingerprint: Vec<u8>,
}

impl FromRow for Earlier {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { run: row.get("run_id")?, fingerprint: row.get("fingerprint")? })
    }
}

pub async fn with_key(db: &mut Connection, project: ProjectId, key: &str) -> Result<Option<Earlier>> {
    sql("SELECT run_id, fingerprint FROM uploads WHERE project_id = $1 AND idempotency_key = $2")
        .bind(project)
        .bind(key)
        .optional(db)
        .await
}

pub async fn insert(
    db: &mut Connection,
    project: ProjectId,
    run: RunId,
    query: &UploadQuery,
    idempotency: Option<&Idempotency>,
    now: Timestamp,
) -> Result<UploadId> {
    sql("INSERT INTO uploads (project_id, run_id, idempotency_key, fingerprint, shard, attempt, exit_code, received_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING id")
    .bind(project)
    .bind(run)
    .bind(idempotency.map(|idempotency| &idempotency.key))
    .bind(idempotency.map(|idempotency| &idempotency.fingerprint))
    .bind(query.shard)
    .bind(query.attempt)
    .bind(query.exit_code)
    .bind(now)
    .one(db)
    .await
}

pub async fn insert_file(
    db: &mut Connection,
    upload: UploadId,
    name: &str,
    role: FileRole,
    object: &ObjectKey,
) -> Result<()> {
    sql("INSERT INTO files (upload_id, name, role, object) VALUES ($1, $2, $3, $4)")
        .bind(upload)
        .bind(name)
        .bind(role)
        .bind(object)
        .execute(db)
        .await
}

pub struct File {
    pub id: FileId,
    pub name: String,
    pub role: FileRole,
    pub shard: Option<Shard>,
    pub object: ObjectKey,
}

impl FromRow for File {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            role: row.get("role")?,
            shard: row.optional("shard")?,
            object: row.get("object")?,
        })
    }
}

const SELECT_FILES: &str = "SELECT files.*, shard FROM files JOIN uploads ON uploads.id = upload_id WHERE run_id = $1";

pub async fn files(db: &mut Connection, run: RunId, limit: u32) -> Result<Vec<File>> {
    sql(SELECT_FILES).bind(run).push("ORDER BY files.id LIMIT $_", limit).all(db).await
}

pub async fn file(db: &mut Connection, run: RunId, id: FileId) -> Result<Option<File>> {
    sql(SELECT_FILES).bind(run).push("AND files.id = $_", id).optional(db).await
}
