//! Each run's outcomes, as sets of test ids.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use gfxboard::model::{Dictionary, Names, OutcomeSets, RunId, Status, Tally};
use moka::sync::Cache;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Connection;
use super::column::{FromRow, Row};
use super::dictionary;
use super::packed::{Stretches, pack, unpack};
use super::runs::Revision;
use super::sql::sql;
use crate::cache;

const RUN_CACHE_BYTES: u64 = 64 << 20;
const SET_CACHE_BYTES: u64 = 8 << 20;

/// Ids from here up index a run's own names, not its suite's dictionary.
pub(super) const FIRST_OWN_ID: u32 = 1 << 31;

pub struct Outcomes {
    pub sets: OutcomeSets,
    /// Names that no branch run had shown. They go when the run does, so pull requests cannot fill the dictionary.
    own_names: Dictionary,
    /// Roughly its memory, less the sets that an earlier run brought into the cache.
    weight: usize,
}

impl Outcomes {
    pub fn names<'a>(&'a self, dictionary: &'a Dictionary) -> Names<'a> {
        Names { shared: dictionary, own: &self.own_names, first_own: FIRST_OWN_ID }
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

/// Each set is packed by itself, so that one that another run has shown need not be unpacked again.
#[derive(Serialize, Deserialize)]
struct Packed {
    present: ByteBuf,
    exceptions: Vec<(Status, ByteBuf)>,
    retried: Vec<(u32, Tally)>,
}

pub(super) fn pack_sets(sets: &OutcomeSets) -> Result<Vec<u8>> {
    let set = |tests: &RoaringBitmap| pack(&Stretches::new(tests)).map(ByteBuf::from);
    pack(&Packed {
        present: set(&sets.present)?,
        exceptions: sets.exceptions.iter().map(|(&status, tests)| Ok((status, set(tests)?))).collect::<Result<_>>()?,
        retried: sets.retried.clone().into_iter().collect(),
    })
}

pub(super) async fn replace(db: &mut Connection, run: RunId, sets: &[u8], own_names: Option<&[u8]>) -> Result<()> {
    sql("INSERT INTO run_outcomes (run_id, body, own_names) VALUES ($1, $2, $3)
         ON CONFLICT (run_id) DO UPDATE SET body = excluded.body, own_names = excluded.own_names")
    .bind(run)
    .bind(sets)
    .bind(own_names)
    .execute(db)
    .await
}

pub(super) async fn are_stored(db: &mut Connection, run: RunId, sets: &[u8], own_names: Option<&[u8]>) -> Result<bool> {
    let stored: Stored = sql(SELECT).push("WHERE id = $_", run).one(db).await?;
    Ok(stored.body == sets && stored.own_names.as_deref() == own_names)
}

const SELECT: &str = "SELECT id, revision, body, own_names FROM runs JOIN run_outcomes ON run_id = id";

struct Stored {
    revision: Revision,
    body: Vec<u8>,
    own_names: Option<Vec<u8>>,
}

impl FromRow for Stored {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { revision: Revision::from_row(row)?, body: row.get("body")?, own_names: row.optional("own_names")? })
    }
}

/// Outcomes in recent use. One revision of a run never changes, so no server has to tell another to forget it.
pub struct OutcomeCache {
    runs: Cache<Revision, Arc<Outcomes>>,
    /// By their packed form. Most runs repeat the last one's present and skipped tests.
    sets: Cache<ByteBuf, Arc<RoaringBitmap>>,
}

impl Default for OutcomeCache {
    fn default() -> Self {
        Self {
            runs: cache::bounded(RUN_CACHE_BYTES, |_, outcomes: &Arc<Outcomes>| outcomes.weight),
            sets: cache::bounded(SET_CACHE_BYTES, |packed: &ByteBuf, set: &Arc<RoaringBitmap>| {
                packed.len() + set.serialized_size()
            }),
        }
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
            for stored in sql(SELECT).push_text("WHERE id IN").push_list(batch).all::<Stored>(db).await? {
                let outcomes = Arc::new(self.unpack(&stored)?);
                self.runs.insert(stored.revision, Arc::clone(&outcomes));
                loaded.insert(stored.revision.id, outcomes);
            }
        }
        let take = |(run, found): (&Revision, &mut Option<_>)| found.take().or_else(|| loaded.get(&run.id).cloned());
        runs.iter().zip(&mut found).map(take).collect::<Option<_>>().context("a run has no outcomes")
    }

    fn unpack(&self, stored: &Stored) -> Result<Outcomes> {
        let Packed { present, exceptions, retried } = unpack(&stored.body)?;
        let mut own_names = Dictionary::default();
        if let Some(chunk) = &stored.own_names {
            dictionary::extend(&mut own_names, chunk)?;
        }
        let mut weight = 512 + dictionary::weight(&own_names) + 32 * retried.len();
        let mut set = |packed: ByteBuf| -> Result<_> {
            if let Some(shared) = self.sets.get(&packed) {
                return Ok(shared);
            }
            let tests = Arc::new(unpack::<Stretches>(&packed)?.ids()?);
            weight += tests.serialized_size();
            self.sets.insert(packed, Arc::clone(&tests));
            Ok(tests)
        };
        let sets = OutcomeSets {
            present: set(present)?,
            exceptions: exceptions
                .into_iter()
                .map(|(status, packed)| Ok((status, set(packed)?)))
                .collect::<Result<_>>()?,
            retried: retried.into_iter().collect(),
        };
        Ok(Outcomes { sets, own_names, weight })
    }
}
