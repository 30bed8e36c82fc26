//! Full branch runs in brief, for views that show many at once without opening any.

use std::ops::RangeInclusive;

use anyhow::Result;
use gfxboard::api::Summary;
use gfxboard::api::views::Mark;
use gfxboard::model::Branch;
use roaring::RoaringBitmap;

use super::Connection;
use super::column::{FromRow, Json, Row};
use super::lineage::Fit;
use super::runs::Revision;
use super::sql::{Statement, sql};
use super::suites::{SuiteId, VariantId};

pub struct Marked {
    pub mark: Mark,
    pub revision: Revision,
    pub variant: VariantId,
    pub position: i64,
    pub complete: bool,
    /// The tests that began to fail.
    pub broke: RoaringBitmap,
}

impl FromRow for Marked {
    fn from_row(row: &Row) -> Result<Self> {
        let Json(Summary { state, counts, complete, .. }) = row.get("summary")?;
        let before = row.optional::<Json<Summary>>("summary_before")?.map(|before| before.0.counts);
        // Without a baseline, the index counts every failure as a beginning.
        let set = |column| -> Result<RoaringBitmap> { Ok(before.and(row.optional(column)?).unwrap_or_default()) };
        let (revision, broke, lost) = (Revision::from_row(row)?, set("broke")?, set("lost")?.len());
        // Any test that stopped executing may be one that failed, and that is no mend.
        let not_mended = u64::from(counts.fail) + lost + set("gone")?.len();
        let mended = before.map_or(0, |before| (u64::from(before.fail) + broke.len()).saturating_sub(not_mended));
        let (commit, ran_at) = (row.get("commit_id")?, row.get("ran_at")?);
        Ok(Self {
            mark: Mark { run: revision.id, commit, ran_at, state, counts, broke: broke.len(), mended, lost },
            revision,
            variant: row.get("variant_id")?,
            position: row.get("position")?,
            complete,
            broke,
        })
    }
}

fn on_branch(branch: &Branch) -> Statement {
    sql("SELECT id, revision, runs.variant_id, position, commit_id, ran_at, summary, broke, lost, gone,
                (SELECT summary FROM runs AS earlier WHERE earlier.id = previous_id) AS summary_before
         FROM runs LEFT JOIN run_steps ON run_id = id WHERE branch = $1 AND")
    .bind(branch)
    .push_text(Fit::Full.condition())
}

/// Newest commit first.
pub async fn last(db: &mut Connection, variant: VariantId, branch: &Branch, limit: u32) -> Result<Vec<Marked>> {
    on_branch(branch)
        .push("AND runs.variant_id = $_", variant)
        .push_text("ORDER BY position DESC, id DESC")
        .limit(limit)
        .all(db)
        .await
}

/// Newest commit first.
pub async fn within(
    db: &mut Connection,
    suite: SuiteId,
    branch: &Branch,
    positions: RangeInclusive<i64>,
    limit: u32,
) -> Result<Vec<Marked>> {
    on_branch(branch)
        .push("AND suite_id = $_", suite)
        .push("AND position >= $_", positions.start())
        .push("AND position <= $_", positions.end())
        .push_text("ORDER BY position DESC, id DESC")
        .limit(limit)
        .all(db)
        .await
}

/// The positions of the newest commits before one, among those at which the suite ran.
pub async fn positions(
    db: &mut Connection,
    suite: SuiteId,
    branch: &Branch,
    before: i64,
    limit: u32,
) -> Result<Vec<i64>> {
    sql("SELECT DISTINCT position FROM runs WHERE suite_id = $1 AND branch = $2 AND position < $3 AND")
        .bind(suite)
        .bind(branch)
        .bind(before)
        .push_text(Fit::Full.condition())
        .push_text("ORDER BY position DESC")
        .limit(limit)
        .all(db)
        .await
}
