//! Browser sessions, and the one-time links that start the operator's.

use anyhow::Result;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row};
use super::sql::sql;
use super::tokens::TokenId;

pub struct Session {
    /// The token that was used to sign in, or `None` for a sign-in link.
    pub token: Option<TokenId>,
}

impl FromRow for Session {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { token: row.optional("token_id")? })
    }
}

pub async fn insert(db: &mut Connection, hash: Vec<u8>, session: &Session, expires_at: Timestamp) -> Result<()> {
    sql("INSERT INTO sessions (hash, token_id, expires_at) VALUES ($1, $2, $3)")
        .bind(hash)
        .bind(session.token)
        .bind(expires_at)
        .execute(db)
        .await
}

pub async fn live(db: &mut Connection, hash: Vec<u8>, now: Timestamp) -> Result<Option<Session>> {
    sql("SELECT token_id FROM sessions WHERE hash = $1 AND expires_at > $2").bind(hash).bind(now).optional(db).await
}

pub async fn delete(db: &mut Connection, hash: Vec<u8>) -> Result<()> {
    sql("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(db).await
}

pub async fn delete_expired(db: &mut Connection, now: Timestamp) -> Result<()> {
    sql("DELETE FROM sessions WHERE expires_at <= $1").bind(now).execute(db).await
}

pub async fn insert_link(db: &mut Connection, hash: Vec<u8>, expires_at: Timestamp) -> Result<()> {
    sql("INSERT INTO sign_in_links (hash, expires_at) VALUES ($1, $2)").bind(hash).bind(expires_at).execute(db).await
}

/// Uses a link up, and returns whether it was still good.
pub async fn redeem_link(db: &mut Connection, hash: Vec<u8>, now: Timestamp) -> Result<bool> {
    let used = sql("UPDATE sign_in_links SET used_at = $2 WHERE hash = $1 AND used_at IS NULL AND expires_at > $2
                    RETURNING used_at")
    .bind(hash)
    .bind(now)
    .optional::<Timestamp>(db);
    Ok(used.await?.is_some())
}

pub async fn any_link_issued(db: &mut Connection) -> Result<bool> {
    Ok(sql("SELECT expires_at FROM sign_in_links LIMIT 1").optional::<Timestamp>(db).await?.is_some())
}
