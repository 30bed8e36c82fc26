//! A suite's test names, each stored once and known everywhere else by its id.

use std::sync::Arc;

use anyhow::Result;
use gfxboard::model::Dictionary;
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::Connection;
use super::name_chunk;
use super::sql::sql;
use super::suites::SuiteId;
use crate::cache;

const CACHE_BYTES: u64 = 192 << 20;

/// Roughly the memory that it takes.
pub(super) fn weight(dictionary: &Dictionary) -> usize {
    dictionary.text_len() + 32 * dictionary.len() as usize
}

/// Fails if another server took these ids first, though the project's lock keeps that from happening.
pub(super) async fn append(db: &mut Connection, suite: SuiteId, first_test: u32, chunk: &[u8]) -> Result<()> {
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
        Self(cache::bounded(CACHE_BYTES, |_, &(_, weight)| weight))
    }
}

impl Dictionaries {
    /// The suite's dictionary, with whatever any server has added since it was cached.
    ///
    /// A transaction must not call this after adding names, or the cache would keep names that may be rolled back.
    pub async fn current(&self, db: &mut Connection, suite: SuiteId) -> Result<Arc<Dictionary>> {
        self.enough(db, suite, |_| false).await
    }

    /// The cached dictionary if that will do, which spares a statement, and otherwise the [current](Self::current) one.
    pub async fn enough(
        &self,
        db: &mut Connection,
        suite: SuiteId,
        will_do: impl FnOnce(&Dictionary) -> bool,
    ) -> Result<Arc<Dictionary>> {
        let (slot, _) = self.0.get_with(suite, Default::default);
        let mut cached = slot.lock().await;
        if will_do(&cached) {
            return Ok(Arc::clone(&cached));
        }
        let chunks: Vec<Vec<u8>> =
            sql("SELECT body FROM name_chunks WHERE suite_id = $1 AND first_test >= $2 ORDER BY first_test")
                .bind(suite)
                .bind(cached.len())
                .all(db)
                .await?;
        if !chunks.is_empty() {
            let dictionary = Arc::make_mut(&mut cached);
            block_in_place(|| chunks.iter().try_for_each(|chunk| name_chunk::unpack_into(dictionary, chunk)))?;
            self.0.insert(suite, (Arc::clone(&slot), weight(&cached)));
        }
        Ok(Arc::clone(&cached))
    }
}
