//! A suite's test names, each stored once and known everywhere else by its id.

use std::sync::Arc;

use anyhow::Result;
use gfxboard::model::{NameTable, Test};
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::Connection;
use super::packed::{pack, unpack};
use super::sql::sql;
use super::suites::SuiteId;

const CACHE_BYTES: u64 = 256 << 20;

/// Test names with their groups. A name's id is its place.
#[derive(Clone, Default)]
pub struct Dictionary {
    names: NameTable,
    groups: NameTable,
    group_ids: Vec<u32>,
}

impl Dictionary {
    pub fn len(&self) -> u32 {
        self.names.len()
    }

    pub fn text_len(&self) -> usize {
        self.names.text_len()
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.names.find(name)
    }

    pub fn name(&self, id: u32) -> Option<&str> {
        self.names.get(id)
    }

    pub fn group(&self, id: u32) -> Option<&str> {
        self.groups.get(*self.group_ids.get(id as usize)?)
    }

    /// Roughly the memory that it takes.
    pub(super) fn weight(&self) -> usize {
        self.text_len() + 32 * self.group_ids.len()
    }

    pub(super) fn extend_from_chunk(&mut self, chunk: &[u8]) -> Result<()> {
        for (group, names) in unpack::<Vec<(String, Vec<String>)>>(chunk)? {
            let group = self.groups.intern(&group);
            for name in names {
                self.names.intern(&name);
                self.group_ids.push(group);
            }
        }
        Ok(())
    }
}

/// Packs the names of tests that a dictionary lacks, in the order of the ids that they are to have.
pub(super) fn chunk(tests: &[Test<'_>]) -> Result<Vec<u8>> {
    let groups = tests.chunk_by(|first, second| first.group == second.group);
    pack(
        &groups
            .map(|tests| (tests[0].group, tests.iter().map(|test| test.name).collect()))
            .collect::<Vec<(_, Vec<_>)>>(),
    )
}

/// Fails if another server took these ids first, though the project's lock keeps that from happening.
pub(super) async fn append(db: &mut Connection, suite: SuiteId, first_test: u32, chunk: Vec<u8>) -> Result<()> {
    sql("INSERT INTO name_chunks (suite_id, first_test, body) VALUES ($1, $2, $3)")
        .bind(suite)
        .bind(first_test)
        .bind(chunk)
        .execute(db)
        .await
}

/// Behind a lock, so that a crowd of requests unpacks it once.
type Slot = Arc<Mutex<Arc<Dictionary>>>;

/// The dictionaries in recent use, each with its weight.
pub struct Dictionaries(moka::sync::Cache<SuiteId, (Slot, usize)>);

impl Default for Dictionaries {
    fn default() -> Self {
        let cache = moka::sync::Cache::builder().max_capacity(CACHE_BYTES);
        Self(cache.weigher(|_, &(_, weight)| u32::try_from(weight + 1).unwrap_or(u32::MAX)).build())
    }
}

impl Dictionaries {
    /// The suite's dictionary, with whatever any server has added since it was cached.
    ///
    /// A transaction must not call this after adding names, or the cache would keep names that may be rolled back.
    pub async fn current(&self, db: &mut Connection, suite: SuiteId) -> Result<Arc<Dictionary>> {
        let (slot, _) = self.0.get_with(suite, Default::default);
        let mut cached = slot.lock().await;
        let chunks: Vec<Vec<u8>> =
            sql("SELECT body FROM name_chunks WHERE suite_id = $1 AND first_test >= $2 ORDER BY first_test")
                .bind(suite)
                .bind(cached.len())
                .all(db)
                .await?;
        if !chunks.is_empty() {
            let dictionary = Arc::make_mut(&mut cached);
            block_in_place(|| chunks.iter().try_for_each(|chunk| dictionary.extend_from_chunk(chunk)))?;
            self.0.insert(suite, (Arc::clone(&slot), cached.weight()));
        }
        Ok(Arc::clone(&cached))
    }
}
