//! Tokens, and what each one grants.

use anyhow::Result;
use gfxboard::gate::Workflow;
use gfxboard::model::ProjectName;
use jiff::Timestamp;
use schemars::JsonSchema;

use super::Connection;
use super::column::{FromRow, Row, row_id, text_columns};
use super::sql::sql;

row_id!(TokenId);

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    serde::Serialize,
    serde::Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Does everything.
    Admin,
    /// Uploads runs, and reads.
    Upload,
    /// Stands for a node. It cannot upload runs of its own choosing.
    Agent,
    /// Only reads.
    Read,
}
text_columns!(Role);

#[derive(Debug, Clone, serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub name: String,
    pub role: Role,
    /// The one project that it is good for, or `None` for all.
    pub project: Option<ProjectName>,
    #[serde(default)]
    pub pull_requests_only: bool,
    /// For a workflow's OIDC token, which is never stored: what started the workflow.
    #[serde(skip)]
    pub workflow: Option<Workflow>,
    /// The stored token that it comes from, if any.
    #[serde(skip)]
    pub token: Option<TokenId>,
}

pub struct Token {
    pub id: TokenId,
    pub grant: Grant,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

impl FromRow for Token {
    fn from_row(row: &Row) -> Result<Self> {
        let grant = Grant {
            name: row.get("name")?,
            role: row.get("role")?,
            project: row.optional("project")?,
            pull_requests_only: row.get("pull_requests_only")?,
            workflow: None,
            token: row.optional("id")?,
        };
        Ok(Self {
            id: row.get("id")?,
            grant,
            created_at: row.get("created_at")?,
            revoked_at: row.optional("revoked_at")?,
        })
    }
}

const SELECT: &str =
    "SELECT tokens.*, projects.name AS project FROM tokens LEFT JOIN projects ON projects.id = project_id";

/// The grant's project must exist.
pub async fn insert(db: &mut Connection, hash: Vec<u8>, grant: &Grant, now: Timestamp) -> Result<()> {
    sql("INSERT INTO tokens (hash, name, role, project_id, pull_requests_only, created_at)
         VALUES ($1, $2, $3, (SELECT id FROM projects WHERE name = $4), $5, $6)")
    .bind(hash)
    .bind(&grant.name)
    .bind(grant.role)
    .bind(&grant.project)
    .bind(grant.pull_requests_only)
    .bind(now)
    .execute(db)
    .await
}

pub async fn all(db: &mut Connection) -> Result<Vec<Token>> {
    sql(SELECT).push_text("ORDER BY tokens.id").all(db).await
}

pub async fn live_with_hash(db: &mut Connection, hash: Vec<u8>) -> Result<Option<Token>> {
    sql(SELECT).push("WHERE revoked_at IS NULL AND hash = $_", hash).optional(db).await
}

pub async fn live(db: &mut Connection, id: TokenId) -> Result<Option<Token>> {
    sql(SELECT).push("WHERE revoked_at IS NULL AND tokens.id = $_", id).optional(db).await
}

pub async fn revoke(db: &mut Connection, id: TokenId, now: Timestamp) -> Result<()> {
    sql("UPDATE tokens SET revoked_at = $2 WHERE id = $1").bind(id).bind(now).execute(db).await
}
