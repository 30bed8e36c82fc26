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

    /// The names that the suite's dictionary is to gain.
    pub fn additions(&self) -> Option<&Dictionary> {
        (self.first_new_id != FIRST_OWN_ID).then_some(&self.new_names)
    }
}

/// Stores the results in place of any that the run had.
pub async fn replace(db: &mut Connection, suite: SuiteId, run: RunId, packed: &Packed<'_>) -> Result<()> {
    let mut own_names = packed.chunk.as_ref();
    if let Some(chunk) = own_names.take_if(|_| packed.additions().is_some()) {
        dictionary::append(db, suite, packed.first_new_id, chunk).await?;
    }
    outcomes::replace(db, run, &packed.body, own_names.map(Vec::as_slice)).await?;
    pages::replace(db, run, &packed.pages).await
}
