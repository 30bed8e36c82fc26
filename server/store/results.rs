//! Turns a run's results into their stored form: new names, sets of outcomes, and pages.

use anyhow::Result;
use gfxboard::model::{Purpose, Results, RunId, Test, TestResult};

use super::dictionary::{self, Dictionary};
use super::outcomes::{self, FIRST_OWN_ID};
use super::suites::SuiteId;
use super::{Connection, pages};

/// A run's results, each with the id that it has or is about to get.
pub struct Numbered<'a> {
    /// In ascending order of id.
    results: Vec<(u32, &'a TestResult)>,
    new_tests: Vec<Test<'a>>,
    first_new_id: u32,
}

impl<'a> Numbered<'a> {
    pub fn new(results: &'a Results, dictionary: &Dictionary, purpose: Purpose) -> Self {
        let first_new_id = if purpose == Purpose::Branch { dictionary.len() } else { FIRST_OWN_ID };
        let (mut numbered, mut new_tests) = (Vec::with_capacity(results.len()), Vec::new());
        let (mut expected, mut next_new_id) = (0, first_new_id);
        for test in results.iter() {
            // Runs mostly repeat the order of the last, and comparing is several times cheaper than hashing.
            let known =
                if dictionary.name(expected) == Some(test.name) { Some(expected) } else { dictionary.find(test.name) };
            if let Some(id) = known {
                numbered.push((id, test.result));
                expected = id + 1;
            } else {
                numbered.push((next_new_id, test.result));
                new_tests.push(test);
                next_new_id += 1;
            }
        }
        numbered.sort_by_key(|&(id, _)| id);
        Self { results: numbered, new_tests, first_new_id }
    }

    /// The tests whose names the suite's dictionary is to gain.
    pub fn additions(&self) -> &[Test<'a>] {
        if self.first_new_id == FIRST_OWN_ID { &[] } else { &self.new_tests }
    }

    pub fn pack(&self) -> Result<Packed> {
        Ok(Packed {
            first_new_id: self.first_new_id,
            new_names: (!self.new_tests.is_empty()).then(|| dictionary::chunk(&self.new_tests)).transpose()?,
            sets: outcomes::pack_sets(&self.results.iter().map(|&(id, result)| (id, result.status)).collect())?,
            pages: pages::paginate(&self.results)?,
        })
    }
}

pub struct Packed {
    first_new_id: u32,
    new_names: Option<Vec<u8>>,
    sets: Vec<u8>,
    pages: Vec<pages::Page>,
}

/// Stores the results in place of any that the run had.
pub async fn replace(db: &mut Connection, suite: SuiteId, run: RunId, mut packed: Packed) -> Result<()> {
    if let Some(chunk) = packed.new_names.take_if(|_| packed.first_new_id != FIRST_OWN_ID) {
        dictionary::append(db, suite, packed.first_new_id, chunk).await?;
    }
    outcomes::replace(db, run, packed.sets, packed.new_names).await?;
    pages::replace(db, run, packed.pages).await
}
