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

pub struct NewUpload<'a> {
    pub project: ProjectId,
    pub run: RunId,
    pub query: &'a UploadQuery,
    pub idempotency: Option<&'a Idempotency>,
    /// What its files take, if it has any.
    pub kept_bytes: Option<i64>,
}

pub async fn insert(db: &mut Connection, upload: NewUpload<'_>, now: Timestamp) -> Result<UploadId> {
    let NewUpload { project, run, query, idempotency, kept_bytes } = upload;
    sql("INSERT INTO uploads (project_id, run_id, idempotency_key, fingerprint, shard, attempt, exit_code, rewritten,
                              kept_bytes, received_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id")
    .bind(project)
    .bind(run)
    .bind(idempotency.map(|idempotency| &idempotency.key))
    .bind(idempotency.map(|idempotency| &idempotency.fingerprint))
    .bind(query.shard)
    .bind(query.attempt)
    .bind(query.exit_code)
    .bind(query.rewritten)
    .bind(kept_bytes)
    .bind(now)
    .one(db)
    .await
}

/// What it takes to read an upload's files as they were first read.
pub struct Receipt {
    pub id: UploadId,
    pub shard: Option<Shard>,
    pub attempt: Option<u32>,
    pub exit_code: Option<i32>,
    pub rewritten: bool,
}

impl FromRow for Receipt {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            shard: row.optional("shard")?,
            attempt: row.optional("attempt")?,
            exit_code: row.optional("exit_code")?,
            rewritten: row.get("rewritten")?,
        })
    }
}

/// In the order of their arrival.
pub async fn of_run(db: &mut Connection, run: RunId) -> Result<Vec<Receipt>> {
    sql("SELECT * FROM uploads WHERE run_id = $1 ORDER BY id").bind(run).all(db).await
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
    pub upload: UploadId,
    pub name: String,
    pub role: FileRole,
    pub shard: Option<Shard>,
    pub object: ObjectKey,
}

impl FromRow for File {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            upload: row.get("upload_id")?,
            name: row.get("name")?,
            role: row.get("role")?,
            shard: row.optional("shard")?,
            object: row.get("object")?,
        })
    }
}

const SELECT_FILES: &str = "SELECT files.*, shard FROM files JOIN uploads ON uploads.id = upload_id WHERE run_id = $1";

pub async fn files(db: &mut Connection, run: RunId, limit: u32) -> Result<Vec<File>> {
    sql(SELECT_FILES).bind(run).push_text("ORDER BY files.id").limit(limit).all(db).await
}

pub async fn file(db: &mut Connection, run: RunId, id: FileId) -> Result<Option<File>> {
    sql(SELECT_FILES).bind(run).push("AND files.id = $_", id).optional(db).await
}

/// Forgets the uploads' files. Returns their objects, which are to be deleted after the commit.
pub async fn forget_files(db: &mut Connection, uploads: &[UploadId]) -> Result<Vec<ObjectKey>> {
    sql("UPDATE uploads SET kept_bytes = NULL WHERE id IN").push_list(uploads).execute(db).await?;
    sql("DELETE FROM files WHERE upload_id IN").push_list(uploads).push_text("RETURNING object").all(db).await
}

/// Those of the objects that hold a file.
pub async fn in_use(db: &mut Connection, objects: &[ObjectKey]) -> Result<Vec<ObjectKey>> {
    sql("SELECT object FROM files WHERE object IN").push_list(objects).all(db).await
}

pub async fn kept_bytes(db: &mut Connection) -> Result<i64> {
    sql("SELECT CAST(COALESCE(SUM(kept_bytes), 0) AS BIGINT) AS bytes FROM uploads WHERE kept_bytes IS NOT NULL")
        .one(db)
        .await
}
