//! Browser sessions, and the one-time links that start the operator's.

use std::collections::BTreeMap;

use anyhow::Result;
use gfxboard::model::ProjectName;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Connection;
use super::column::{FromRow, Json, Row};
use super::sql::sql;
use super::tokens::{Role, TokenId};

/// How its browser signed in.
pub enum Session {
    Link,
    Token(TokenId),
    GitHub(Member),
}

/// Someone on GitHub, and their role in each project when they signed in.
#[derive(Serialize, Deserialize)]
pub struct Member {
    pub login: String,
    pub roles: BTreeMap<ProjectName, Role>,
}

impl FromRow for Session {
    fn from_row(row: &Row) -> Result<Self> {
        let member = row.optional::<Json<_>>("member")?.map(|member| Self::GitHub(member.0));
        Ok(member.or(row.optional("token_id")?.map(Self::Token)).unwrap_or(Self::Link))
    }
}

pub async fn insert(db: &mut Connection, hash: Vec<u8>, session: &Session, expires_at: Timestamp) -> Result<()> {
    let (token, member) = match session {
        Session::Link => (None, None),
        Session::Token(token) => (Some(token), None),
        Session::GitHub(member) => (None, Some(Json(member))),
    };
    sql("INSERT INTO sessions (hash, token_id, member, expires_at) VALUES ($1, $2, $3, $4)")
        .bind(hash)
        .bind(token)
        .bind(member)
        .bind(expires_at)
        .execute(db)
        .await
}

pub async fn live(db: &mut Connection, hash: Vec<u8>, now: Timestamp) -> Result<Option<Session>> {
    sql("SELECT * FROM sessions WHERE hash = $1 AND expires_at > $2").bind(hash).bind(now).optional(db).await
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
