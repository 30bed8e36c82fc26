//! Turns a run's results into their stored form: new names, sets of outcomes, and pages.

use std::sync::Arc;

use anyhow::Result;
use gfxboard::api::Summary;
use gfxboard::model::{Dictionary, Names, OutcomeSets, Purpose, Results, RunContext, RunId, Scope};

use super::keyframes::{Encoded, Keyframe};
use super::outcomes::{self, FIRST_OWN_ID};
use super::runs::{Filing, Revision};
use super::{Connection, Store, dictionary, name_chunk, pages};

/// What is stored already, and need not be stored again for one more run.
pub struct Known {
    pub dictionary: Arc<Dictionary>,
    keyframes: Vec<Arc<Keyframe>>,
}

/// The caller holds the project's lock. Any run that its transaction has stored already must be one without tests.
pub async fn known(store: &Store, db: &mut Connection, filing: Filing) -> Result<Known> {
    let dictionary = store.dictionaries.current(db, filing.suite).await?;
    Ok(Known { dictionary, keyframes: store.outcomes.keyframes.candidates(db, filing.variant).await? })
}

/// A run's results, ready to be written.
pub struct Packed<'a> {
    pub sets: OutcomeSets,
    dictionary: &'a Dictionary,
    new_names: Dictionary,
    first_new_id: u32,
    chunk: Option<Vec<u8>>,
    encoded: Encoded,
    pages: Vec<pages::Page>,
}

impl<'a> Packed<'a> {
    pub fn new(results: &Results, context: &RunContext, summary: &Summary, known: &'a Known) -> Result<Self> {
        let (dictionary, is_on_branch) = (&*known.dictionary, context.purpose == Purpose::Branch);
        let is_typical =
            is_on_branch && context.scope == Scope::Full && summary.complete && summary.counts.executed() > 0;
        let first_new_id = if is_on_branch { dictionary.len() } else { FIRST_OWN_ID };
        let (mut numbered, mut new_names, mut expected) = (Vec::with_capacity(results.len()), Dictionary::default(), 0);
        for test in results.iter() {
            // Runs mostly repeat the order of the last, and comparing is several times cheaper than hashing.
            let known =
                if dictionary.name(expected) == Some(test.name) { Some(expected) } else { dictionary.find(test.name) };
            expected = known.map_or(expected, |id| id + 1);
            numbered
                .push((known.unwrap_or_else(|| first_new_id + new_names.intern(test.name, test.group)), test.result));
        }
        numbered.sort_by_key(|&(id, _)| id);
        let sets = numbered.iter().copied().collect();
        Ok(Self {
            chunk: (!new_names.is_empty()).then(|| name_chunk::pack(&new_names)).transpose()?,
            encoded: Encoded::new(&sets, &known.keyframes, is_typical)?,
            pages: pages::paginate(&numbered)?,
            sets,
            dictionary,
            new_names,
            first_new_id,
        })
    }

    pub fn names(&self) -> Names<'_> {
        Names { shared: self.dictionary, own: &self.new_names, first_own: self.first_new_id }
    }

    /// The most that it adds to the database, less any names for the dictionary.
    pub fn bytes(&self) -> usize {
        self.encoded.bytes()
            + self.own_names().map_or(0, <[u8]>::len)
            + self.pages.iter().map(pages::Page::bytes).sum::<usize>()
    }

    fn own_names(&self) -> Option<&[u8]> {
        self.chunk.as_deref().filter(|_| self.additions().is_none())
    }

    /// The names that the suite's dictionary is to gain.
    pub fn additions(&self) -> Option<&Dictionary> {
        (self.first_new_id != FIRST_OWN_ID).then_some(&self.new_names)
    }
}

/// Stores the results in place of any that the run had.
pub async fn replace(db: &mut Connection, filing: Filing, run: RunId, packed: &Packed<'_>) -> Result<()> {
    if let Some(chunk) = packed.additions().and(packed.chunk.as_ref()) {
        dictionary::append(db, filing.suite, packed.first_new_id, chunk).await?;
    }
    outcomes::replace(db, filing.variant, run, &packed.encoded, packed.own_names()).await?;
    pages::replace(db, filing.suite, run, &packed.pages).await
}

/// Whether the run has just these results already.
pub async fn are_stored(store: &Store, db: &mut Connection, run: Revision, packed: &Packed<'_>) -> Result<bool> {
    Ok(packed.additions().is_none_or(Dictionary::is_empty)
        && store.outcomes.one(db, run).await?.sets == packed.sets
        && outcomes::has_own_names(db, run.id, packed.own_names()).await?
        && pages::are_stored(db, run.id, &packed.pages).await?)
}
