//! Each run's outcomes, as sets of test ids.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use gfxboard::model::{Dictionary, Names, OutcomeSets, RunId, Status, Tally};
use serde::{Deserialize, Serialize};

use super::Connection;
use super::column::{FromRow, Row};
use super::dictionary;
use super::packed::{Stretches, pack, unpack};
use super::runs::Revision;
use super::sql::sql;

const CACHE_BYTES: u64 = 128 << 20;

/// Ids from here up index a run's own names, not its suite's dictionary.
pub(super) const FIRST_OWN_ID: u32 = 1 << 31;

pub struct Outcomes {
    pub sets: OutcomeSets,
    /// Names that no branch run had shown. They go when the run does, so pull requests cannot fill the dictionary.
    own_names: Dictionary,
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

    fn weight(&self) -> usize {
        let sets = self.sets.exceptions.values().chain([&self.sets.present]);
        512 + dictionary::weight(&self.own_names)
            + 32 * self.sets.retried.len()
            + sets.map(roaring::RoaringBitmap::serialized_size).sum::<usize>()
    }
}

#[derive(Serialize, Deserialize)]
struct Packed {
    present: Stretches,
    exceptions: Vec<(Status, Stretches)>,
    retried: Vec<(u32, Tally)>,
}

pub(super) fn pack_sets(sets: &OutcomeSets) -> Result<Vec<u8>> {
    let exceptions = sets.exceptions.iter().map(|(&status, tests)| (status, Stretches::new(tests))).collect();
    pack(&Packed {
        present: Stretches::new(&sets.present),
        exceptions,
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

impl FromRow for (Revision, Outcomes) {
    fn from_row(row: &Row) -> Result<Self> {
        let Packed { present, exceptions, retried } = unpack(&row.get::<Vec<u8>>("body")?)?;
        let exceptions = exceptions.iter().map(|(status, tests)| Ok((*status, tests.ids()?))).collect::<Result<_>>()?;
        let mut own_names = Dictionary::default();
        if let Some(chunk) = row.optional::<Vec<u8>>("own_names")? {
            dictionary::extend(&mut own_names, &chunk)?;
        }
        Ok((
            Revision::from_row(row)?,
            Outcomes {
                sets: OutcomeSets { present: present.ids()?, exceptions, retried: retried.into_iter().collect() },
                own_names,
            },
        ))
    }
}

/// Outcomes in recent use. One revision of a run never changes, so no server has to tell another to forget it.
pub struct OutcomeCache(moka::sync::Cache<Revision, Arc<Outcomes>>);

impl Default for OutcomeCache {
    fn default() -> Self {
        let weigh = |_: &Revision, outcomes: &Arc<Outcomes>| u32::try_from(outcomes.weight()).unwrap_or(u32::MAX);
        Self(moka::sync::Cache::builder().max_capacity(CACHE_BYTES).weigher(weigh).build())
    }
}

impl OutcomeCache {
    pub async fn one(&self, db: &mut Connection, run: Revision) -> Result<Arc<Outcomes>> {
        Ok(self.many(db, &[run]).await?.swap_remove(0))
    }

    /// The outcomes of each run, in order, at the given revision or a later one.
    pub async fn many(&self, db: &mut Connection, runs: &[Revision]) -> Result<Vec<Arc<Outcomes>>> {
        let mut found: HashMap<_, _> = runs.iter().filter_map(|run| Some((run.id, self.0.get(run)?))).collect();
        let missing: Vec<_> = runs.iter().map(|run| run.id).filter(|id| !found.contains_key(id)).collect();
        for batch in missing.chunks(128) {
            let loaded =
                sql("SELECT id, revision, body, own_names FROM runs JOIN run_outcomes ON run_id = id WHERE id IN")
                    .push_list(batch)
                    .all::<(Revision, Outcomes)>(db);
            for (run, outcomes) in loaded.await? {
                let outcomes = Arc::new(outcomes);
                self.0.insert(run, Arc::clone(&outcomes));
                found.insert(run.id, outcomes);
            }
        }
        runs.iter().map(|run| found.get(&run.id).cloned().context("a run has no outcomes")).collect()
    }
}
