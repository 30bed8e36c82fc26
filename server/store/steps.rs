//! The index of changes: what each complete branch run changed from its baseline.

use anyhow::Result;
use gfxboard::model::RunId;
use roaring::RoaringBitmap;

use super::Connection;
use super::column::{FromRow, Row, column};
use super::packed::{pack_small_set, unpack_small_set};
use super::sql::sql;

/// How many runs back a trail goes.
const REACH: u32 = 10_000;

column!(RoaringBitmap as Vec<u8>, pack_small_set, |blob| unpack_small_set(&blob));

#[derive(Debug)]
pub struct Step {
    pub run: RunId,
    pub previous: Option<RunId>,
    /// The tests that began to fail.
    pub broke: RoaringBitmap,
    /// The tests that stopped executing, to the run's discredit or not.
    pub lost: RoaringBitmap,
    pub gone: RoaringBitmap,
}

impl FromRow for Step {
    fn from_row(row: &Row) -> Result<Self> {
        let set = |column| row.optional(column).map(Option::unwrap_or_default);
        Ok(Self {
            run: row.get("run_id")?,
            previous: row.optional("previous_id")?,
            broke: set("broke")?,
            lost: set("lost")?,
            gone: set("gone")?,
        })
    }
}

pub async fn save(db: &mut Connection, step: &Step) -> Result<()> {
    let [broke, lost, gone] = [&step.broke, &step.lost, &step.gone].map(|tests| (!tests.is_empty()).then_some(tests));
    sql("INSERT INTO run_steps (run_id, previous_id, broke, lost, gone) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (run_id) DO UPDATE
         SET previous_id = excluded.previous_id, broke = excluded.broke, lost = excluded.lost, gone = excluded.gone")
    .bind(step.run)
    .bind(step.previous)
    .bind(broke)
    .bind(lost)
    .bind(gone)
    .execute(db)
    .await
}

pub async fn delete(db: &mut Connection, run: RunId) -> Result<()> {
    sql("DELETE FROM run_steps WHERE run_id = $1").bind(run).execute(db).await
}

/// The runs whose steps start from this one.
pub async fn following(db: &mut Connection, run: RunId) -> Result<Vec<RunId>> {
    sql("SELECT run_id FROM run_steps WHERE previous_id = $1").bind(run).all(db).await
}

#[derive(Clone, Copy)]
pub enum Kind {
    Breaks,
    Losses,
    /// Those in which a test stopped executing for any reason.
    Stops,
}

/// The steps of one kind that lead to a run, newest first.
pub async fn trail(db: &mut Connection, to: RunId, kind: Kind) -> Result<Vec<Step>> {
    sql("WITH RECURSIVE trail AS (
             SELECT run_steps.*, 0 AS depth FROM run_steps WHERE run_id = $1
             UNION ALL
             SELECT run_steps.*, depth + 1 FROM trail JOIN run_steps ON run_steps.run_id = trail.previous_id WHERE depth < $2
         )
         SELECT * FROM trail WHERE")
    .push_text(match kind {
        Kind::Breaks => "broke IS NOT NULL",
        Kind::Losses => "lost IS NOT NULL",
        Kind::Stops => "lost IS NOT NULL OR gone IS NOT NULL",
    })
    .push_text("ORDER BY depth")
    .bind(to)
    .bind(REACH)
    .all(db)
    .await
}
