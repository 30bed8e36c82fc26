//! Findings that maintainers have accepted.

use anyhow::Result;
use gfxboard::judge::{Acceptance, FindingKind};
use gfxboard::model::Purpose;
use jiff::Timestamp;

use super::Connection;
use super::column::{FromRow, Row, text_columns};
use super::packed::{pack, unpack};
use super::runs::Run;
use super::sql::sql;

text_columns!(FindingKind);

pub struct Accepted {
    pub acceptance: Acceptance,
    pub reason: String,
    pub made_by: String,
}

impl FromRow for Accepted {
    fn from_row(row: &Row) -> Result<Self> {
        let acceptance = Acceptance { kind: row.get("kind")?, names: unpack(&row.get::<Vec<u8>>("names")?)? };
        Ok(Self { acceptance, reason: row.get("reason")?, made_by: row.get("made_by")? })
    }
}

impl FromRow for (i64, Accepted) {
    fn from_row(row: &Row) -> Result<Self> {
        Ok((row.get("position")?, Accepted::from_row(row)?))
    }
}

pub async fn insert(db: &mut Connection, run: &Run, accepted: &Accepted, now: Timestamp) -> Result<()> {
    sql("INSERT INTO acceptances (variant_id, commit_id, purpose, kind, names, reason, made_by, made_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
    .bind(run.filing.variant)
    .bind(run.context.checked_commit())
    .bind(run.context.purpose)
    .bind(accepted.acceptance.kind)
    .bind(pack(&accepted.acceptance.names)?)
    .bind(&accepted.reason)
    .bind(&accepted.made_by)
    .bind(now)
    .execute(db)
    .await
}

/// Those made for any run of this run's variant and commit.
pub async fn for_run(db: &mut Connection, run: &Run) -> Result<Vec<Accepted>> {
    sql("SELECT * FROM acceptances WHERE variant_id = $1 AND commit_id = $2 ORDER BY id")
        .bind(run.filing.variant)
        .bind(run.context.checked_commit())
        .all(db)
        .await
}

/// The losses accepted on the variant's branches, each with the position of its commit.
pub async fn branch_losses(db: &mut Connection, run: &Run) -> Result<Vec<(i64, Accepted)>> {
    sql("SELECT acceptances.*, position FROM acceptances JOIN commits ON commits.project_id = $1 AND commits.id = commit_id
         WHERE variant_id = $2 AND purpose = $3 AND kind = $4")
    .bind(run.filing.project)
    .bind(run.filing.variant)
    .bind(Purpose::Branch)
    .bind(FindingKind::LostCoverage)
    .all(db)
    .await
}
