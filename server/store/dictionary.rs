//! A suite's test names, each stored once and known everywhere else by its id.

use std::borrow::Cow;
use std::iter::repeat_n;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use gfxboard::model::Dictionary;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::Connection;
use super::packed::{pack, unpack_bytes};
use super::sql::sql;
use super::suites::SuiteId;
use crate::cache;

const CACHE_BYTES: u64 = 192 << 20;

/// Roughly the memory that it takes.
pub(super) fn weight(dictionary: &Dictionary) -> usize {
    dictionary.text_len() + 32 * dictionary.len() as usize
}

/// Each name mostly starts as the one before it does, so only the rest is kept. zstd alone takes twice as long,
/// and needs 50% more room.
#[derive(Default, Serialize, Deserialize)]
struct Chunk<'a> {
    /// Each group, and how many names in a row it has.
    #[serde(borrow)]
    groups: Vec<(&'a str, usize)>,
    shared_bytes: Vec<usize>,
    own_bytes: Vec<usize>,
    #[serde(borrow)]
    text: Cow<'a, str>,
}

/// Packs names to follow those of another dictionary.
pub(super) fn chunk(names: &Dictionary) -> Result<Vec<u8>> {
    let (mut chunk, mut previous) = (Chunk::default(), "");
    for (group, name) in (0..names.len()).filter_map(|id| names.group(id).zip(names.name(id))) {
        match chunk.groups.last_mut() {
            Some((last, count)) if *last == group => *count += 1,
            _ => chunk.groups.push((group, 1)),
        }
        let shared = name.floor_char_boundary(name.bytes().zip(previous.bytes()).take_while(|(a, b)| a == b).count());
        chunk.shared_bytes.push(shared);
        chunk.own_bytes.push(name.len() - shared);
        chunk.text.to_mut().push_str(&name[shared..]);
        previous = name;
    }
    pack(&chunk)
}

pub(super) fn extend(dictionary: &mut Dictionary, chunk: &[u8]) -> Result<()> {
    const CORRUPT: &str = "stored test names are corrupt";
    let bytes = unpack_bytes(chunk)?;
    let Chunk { groups, shared_bytes, own_bytes, text } = rmp_serde::from_slice(&bytes)?;
    let groups = groups.into_iter().flat_map(|(group, count)| repeat_n(group, count));
    let (mut name, mut rest) = (String::new(), &*text);
    for (group, (shared, length)) in groups.zip(shared_bytes.into_iter().zip(own_bytes)) {
        ensure!(name.is_char_boundary(shared), CORRUPT);
        let own;
        (own, rest) = rest.split_at_checked(length).context(CORRUPT)?;
        name.truncate(shared);
        name.push_str(own);
        dictionary.intern(&name, group);
    }
    Ok(())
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
            block_in_place(|| chunks.iter().try_for_each(|chunk| extend(dictionary, chunk)))?;
            self.0.insert(suite, (Arc::clone(&slot), weight(&cached)));
        }
        Ok(Arc::clone(&cached))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn names_survive_packing(tests in prop::collection::vec(("[aéè\n]{0,4}", "[gh]?"), 0..40)) {
            let (mut names, mut unpacked) = (Dictionary::default(), Dictionary::default());
            for (name, group) in &tests {
                names.intern(name, group);
            }
            extend(&mut unpacked, &chunk(&names).unwrap()).unwrap();
            for id in 0..=names.len() {
                prop_assert_eq!((unpacked.name(id), unpacked.group(id)), (names.name(id), names.group(id)));
            }
        }
    }
}
