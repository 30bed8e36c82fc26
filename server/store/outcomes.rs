//! Each run's outcomes, as sets of test ids.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use gfxboard::model::{Dictionary, Names, OutcomeSets, RunId};
use moka::sync::Cache;

use super::column::{FromRow, Row};
use super::keyframes::{self, Encoded, Keyframe, KeyframeId, Keyframes};
use super::runs::Revision;
use super::sql::sql;
use super::suites::VariantId;
use super::{Connection, Outage, dictionary, name_chunk};
use crate::cache;

const CACHE_BYTES: u64 = 48 << 20;

/// Ids from here up index a run's own names, not its suite's dictionary.
pub(super) const FIRST_OWN_ID: u32 = 1 << 31;

pub struct Outcomes {
    pub sets: OutcomeSets,
    /// Names that no branch run had shown. They go when the run does, so pull requests cannot fill the dictionary.
    own_names: Dictionary,
    /// Roughly its memory, less the sets that it shares with an earlier run.
    weight: usize,
}

impl Outcomes {
    pub fn names<'a>(&'a self, dictionary: &'a Dictionary) -> Names<'a> {
        Names { shared: dictionary, own: &self.own_names, first_own: FIRST_OWN_ID }
    }

    /// Whether the dictionary has every name that the run needs. Own ids lie beyond any dictionary, so none will do for a
    /// run with names of its own, which a later one may share.
    pub fn are_named_by(&self, dictionary: &Dictionary) -> bool {
        self.sets.present.max().is_none_or(|last| last < dictionary.len())
    }

    /// The sets as they compare with a branch run's: own names that the dictionary has gained since take its ids.
    pub fn aligned_with(&self, dictionary: &Dictionary) -> Cow<'_, OutcomeSets> {
        let shared_id = |own| dictionary.find(self.own_names.name(own)?);
        if (0..self.own_names.len()).all(|own| shared_id(own).is_none()) {
            return Cow::Borrowed(&self.sets);
        }
        Cow::Owned(self.sets.renumbered(|test| test.checked_sub(FIRST_OWN_ID).and_then(shared_id).unwrap_or(test)))
    }
}

pub(super) async fn replace(
    db: &mut Connection,
    variant: VariantId,
    run: RunId,
    sets: &Encoded,
    own_names: Option<&[u8]>,
) -> Result<()> {
    let keyframe = sets.keyframe(db, variant).await?;
    sql("INSERT INTO run_outcomes (run_id, keyframe_id, body, own_names) VALUES ($1, $2, $3, $4)
         ON CONFLICT (run_id) DO UPDATE
         SET keyframe_id = excluded.keyframe_id, body = excluded.body, own_names = excluded.own_names")
    .bind(run)
    .bind(keyframe)
    .bind(&sets.difference)
    .bind(own_names)
    .execute(db)
    .await
}

pub(super) async fn has_own_names(db: &mut Connection, run: RunId, own_names: Option<&[u8]>) -> Result<bool> {
    let stored: Stored = sql(SELECT).push("WHERE id = $_", run).one(db).await?;
    Ok(stored.own_names.as_deref() == own_names)
}

const SELECT: &str = "SELECT id, revision, keyframe_id, body, own_names FROM runs JOIN run_outcomes ON run_id = id";

struct Stored {
    revision: Revision,
    keyframe: Option<KeyframeId>,
    body: Vec<u8>,
    own_names: Option<Vec<u8>>,
}

impl FromRow for Stored {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            revision: Revision::from_row(row)?,
            keyframe: row.optional("keyframe_id")?,
            body: row.get("body")?,
            own_names: row.optional("own_names")?,
        })
    }
}

impl Stored {
    fn unpack(&self, keyframes: &HashMap<KeyframeId, Arc<Keyframe>>) -> Result<Outcomes> {
        let keyframe = self.keyframe.map(|id| keyframes.get(&id).ok_or(Outage::RunDeleted)).transpose()?;
        let (sets, weight) = keyframes::decode(&self.body, keyframe.map(Arc::as_ref))?;
        let mut own_names = Dictionary::default();
        if let Some(chunk) = &self.own_names {
            name_chunk::unpack_into(&mut own_names, chunk)?;
        }
        Ok(Outcomes { weight: 512 + weight + dictionary::weight(&own_names), sets, own_names })
    }
}

/// Outcomes in recent use. One revision of a run never changes, so no server has to tell another to forget it.
pub struct OutcomeCache {
    runs: Cache<Revision, Arc<Outcomes>>,
    pub(super) keyframes: Keyframes,
}

impl Default for OutcomeCache {
    fn default() -> Self {
        let runs = cache::bounded(CACHE_BYTES, |_, outcomes: &Arc<Outcomes>| outcomes.weight);
        Self { runs, keyframes: Keyframes::default() }
    }
}

impl OutcomeCache {
    pub async fn one(&self, db: &mut Connection, run: Revision) -> Result<Arc<Outcomes>> {
        Ok(self.many(db, &[run]).await?.swap_remove(0))
    }

    /// The outcomes of each run, in order, at the given revision or a later one.
    pub async fn many(&self, db: &mut Connection, runs: &[Revision]) -> Result<Vec<Arc<Outcomes>>> {
        let mut found: Vec<_> = runs.iter().map(|run| self.runs.get(run)).collect();
        let missing: Vec<_> =
            runs.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(run, _)| run.id).collect();
        let mut loaded = HashMap::new();
        for batch in missing.chunks(128) {
            let rows: Vec<Stored> = sql(SELECT).push_text("WHERE id IN").push_list(batch).all(db).await?;
            let keyframes = self.keyframes.many(db, rows.iter().filter_map(|stored| stored.keyframe).collect()).await?;
            for stored in rows {
                let outcomes = Arc::new(stored.unpack(&keyframes)?);
                self.runs.insert(stored.revision, Arc::clone(&outcomes));
                loaded.insert(stored.revision.id, outcomes);
            }
        }
        let take = |(run, found): (&Revision, &mut Option<_>)| found.take().or_else(|| loaded.get(&run.id).cloned());
        Ok(runs.iter().zip(&mut found).map(take).collect::<Option<_>>().ok_or(Outage::RunDeleted)?)
    }
}
