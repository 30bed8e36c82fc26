//! The last write to each check or status. Only the holder of their lane changes these.

use anyhow::Result;

use super::heads::HeadId;
use crate::store::Connection;
use crate::store::column::{FromRow, Row};
use crate::store::sql::sql;

#[derive(Debug, Clone)]
pub struct Sent {
    pub name: String,
    /// Our id for the check run, by which it is found if the answer to its creation was lost.
    pub external_id: String,
    pub remote_id: Option<i64>,
    /// Of what it says, or `None` while it is unknown whether the write arrived.
    pub digest: Option<Vec<u8>>,
    pub completed: bool,
    /// A digest of its annotations, if it has any.
    pub annotations: Option<Vec<u8>>,
}

impl Sent {
    pub fn nothing(name: &str) -> Self {
        let (name, external_id) = (name.to_owned(), uuid::Uuid::new_v4().to_string());
        Self { name, external_id, remote_id: None, digest: None, completed: false, annotations: None }
    }
}

impl FromRow for Sent {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            name: row.get("name")?,
            external_id: row.get("external_id")?,
            remote_id: row.optional("remote_id")?,
            digest: row.optional("digest")?,
            completed: row.get("completed")?,
            annotations: row.optional("annotations")?,
        })
    }
}

pub async fn of_head(db: &mut Connection, head: HeadId) -> Result<Vec<Sent>> {
    sql("SELECT * FROM github_checks WHERE head_id = $1").bind(head).all(db).await
}

pub async fn save(db: &mut Connection, head: HeadId, sent: &Sent) -> Result<()> {
    sql("INSERT INTO github_checks (head_id, name, external_id, remote_id, digest, completed, annotations)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (head_id, name)
         DO UPDATE SET external_id = $3, remote_id = $4, digest = $5, completed = $6, annotations = $7")
    .bind(head)
    .bind(&sent.name)
    .bind(&sent.external_id)
    .bind(sent.remote_id)
    .bind(&sent.digest)
    .bind(sent.completed)
    .bind(&sent.annotations)
    .execute(db)
    .await
}
