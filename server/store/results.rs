//! Turns a run's results into their stored form: new names, sets of outcomes, and pages.

use anyhow::Result;
use gfxboard::model::{Dictionary, Names, OutcomeSets, Purpose, Results, RunId};

use super::outcomes::{self, FIRST_OWN_ID};
use super::suites::SuiteId;
use super::{Connection, dictionary, pages};

/// A run's results, ready to be written.
pub struct Packed<'a> {
    pub sets: OutcomeSets,
    dictionary: &'a Dictionary,
    new_names: Dictionary,
    first_new_id: u32,
    chunk: Option<Vec<u8>>,
    body: Vec<u8>,
    pages: Vec<pages::Page>,
}

impl<'a> Packed<'a> {
    pub fn new(results: &Results, dictionary: &'a Dictionary, purpose: Purpose) -> Result<Self> {
        let first_new_id = if purpose == Purpose::Branch { dictionary.len() } else { FIRST_OWN_ID };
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
            chunk: (!new_names.is_empty()).then(|| dictionary::chunk(&new_names)).transpose()?,
            body: outcomes::pack_sets(&sets)?,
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

    /// What it adds to the database, less any names for the dictionary.
    pub fn bytes(&self) -> usize {
        self.body.len()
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
pub async fn replace(db: &mut Connection, suite: SuiteId, run: RunId, packed: &Packed<'_>) -> Result<()> {
    if let Some(chunk) = packed.additions().and(packed.chunk.as_ref()) {
        dictionary::append(db, suite, packed.first_new_id, chunk).await?;
    }
    outcomes::replace(db, run, &packed.body, packed.own_names()).await?;
    pages::replace(db, run, &packed.pages).await
}

/// Whether the run has just these results already.
pub async fn are_stored(db: &mut Connection, run: RunId, packed: &Packed<'_>) -> Result<bool> {
    Ok(packed.additions().is_none_or(Dictionary::is_empty)
        && outcomes::are_stored(db, run, &packed.body, packed.own_names()).await?
        && pages::are_stored(db, run, &packed.pages).await?)
}
