//! The index of changes: what each complete branch run changed from its baseline.

use anyhow::Result;
use gfxboard::model::RunId;
use roaring::{MultiOps, RoaringBitmap};

use super::Connection;
use super::column::{FromRow, Row, column};
use super::packed::{pack_set, unpack_set};
use super::sql::sql;
use super::suites::VariantId;

/// How many runs back a trail goes.
const REACH: u32 = 10_000;
/// Most troubles are recent. Each further stretch is as long as all before it.
const FIRST_STRETCH: u32 = 32;

column!(RoaringBitmap as Vec<u8>, pack_set, |blob| unpack_set(&blob));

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

pub async fn save(db: &mut Connection, variant: VariantId, step: &Step) -> Result<()> {
    let [broke, lost, gone] = [&step.broke, &step.lost, &step.gone].map(|tests| (!tests.is_empty()).then_some(tests));
    sql("INSERT INTO run_steps (run_id, previous_id, broke, lost, gone, variant_id) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (run_id) DO UPDATE
         SET previous_id = excluded.previous_id, broke = excluded.broke, lost = excluded.lost, gone = excluded.gone")
    .bind(step.run)
    .bind(step.previous)
    .bind(broke)
    .bind(lost)
    .bind(gone)
    .bind(variant)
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

/// The tests that any run of the variant has lost, on whichever branch.
pub async fn ever_lost(db: &mut Connection, variant: VariantId) -> Result<RoaringBitmap> {
    let losses =
        sql("SELECT * FROM run_steps WHERE variant_id = $1 AND lost IS NOT NULL").bind(variant).all::<Step>(db);
    Ok(losses.await?.into_iter().map(|step| step.lost).union())
}

#[derive(Clone, Copy)]
pub enum Kind {
    Breaks,
    /// Those in which a test stopped executing for any reason.
    Stops,
}

/// The steps that lead to a run, newest first, read only as far as they are asked for.
pub struct Trail {
    kind: Kind,
    ahead: std::vec::IntoIter<Step>,
    resume: Option<RunId>,
    walked: u32,
}

impl Trail {
    /// It gives every step of the kind, and a few others.
    pub fn to(run: RunId, kind: Kind) -> Self {
        Self { kind, ahead: Vec::new().into_iter(), resume: Some(run), walked: 0 }
    }

    pub async fn next(&mut self, db: &mut Connection) -> Result<Option<Step>> {
        if let Some(start) = self.resume.take_if(|_| self.ahead.len() == 0 && self.walked < REACH) {
            let length = self.walked.max(FIRST_STRETCH).min(REACH - self.walked);
            let steps = self.stretch(db, start, length).await?;
            self.resume = steps.last().and_then(|last| last.previous);
            self.walked += length;
            self.ahead = steps.into_iter();
        }
        Ok(self.ahead.next())
    }

    /// The last step is there whatever its kind, to say where the next stretch starts.
    async fn stretch(&self, db: &mut Connection, start: RunId, length: u32) -> Result<Vec<Step>> {
        sql("WITH RECURSIVE trail AS (
                 SELECT run_steps.*, 1 AS depth FROM run_steps WHERE run_id = $1
                 UNION ALL
                 SELECT run_steps.*, depth + 1 FROM trail JOIN run_steps ON run_steps.run_id = trail.previous_id
                 WHERE depth < $2
             )
             SELECT * FROM trail WHERE depth = $2 OR previous_id IS NULL OR")
        .push_text(match self.kind {
            Kind::Breaks => "broke IS NOT NULL",
            Kind::Stops => "lost IS NOT NULL OR gone IS NOT NULL",
        })
        .push_text("ORDER BY depth")
        .bind(start)
        .bind(length)
        .all(db)
        .await
    }
}
