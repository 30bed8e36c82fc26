//! Distinct strings, numbered in the order in which they came.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Doubling its way to the size of a DejaGnu run would make a list touch twice the memory that it needs, which costs
/// more than reading the run. So at the first of these lengths it makes room for the second more.
pub(super) const ROOMY_FROM: usize = 7000;
pub(super) const ROOMY: usize = 105_000;

/// An append-only set of names with dense ids. They share one buffer, since a run can hold millions.
#[derive(Debug, Clone, Default)]
pub struct NameTable {
    text: String,
    ends: Vec<usize>,
    /// Each id with its name's hash, so that growing never reads the names again.
    index: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl NameTable {
    pub fn len(&self) -> u32 {
        u32::try_from(self.ends.len()).expect("the stated limits keep a table far below 2^32 names")
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The length of all the names together.
    pub fn text_len(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&str> {
        let id = id as usize;
        let end = *self.ends.get(id)?;
        let start = id.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Some(&self.text[start..end])
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.find_hashed(name, self.hash(name))
    }

    /// Returns the name's id, which is the former [`len`](Self::len) if the name is new.
    pub fn intern(&mut self, name: &str) -> u32 {
        let hash = self.hash(name);
        self.find_hashed(name, hash).unwrap_or_else(|| {
            let id = self.len();
            if self.ends.len() == ROOMY_FROM {
                self.text.reserve(self.text.len() * (ROOMY / ROOMY_FROM));
                self.ends.reserve(ROOMY);
                self.index.reserve(ROOMY, |&(_, hash)| widen(hash));
            }
            self.text.push_str(name);
            self.ends.push(self.text.len());
            self.index.insert_unique(widen(hash), (id, hash), |&(_, hash)| widen(hash));
            id
        })
    }

    /// The names that hold a pattern of fixed length. One pass over the buffer is many times faster than one per name.
    pub fn holding<'a>(&'a self, pattern: &'a regex::Regex) -> impl Iterator<Item = u32> + 'a {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let found = pattern.find_at(&self.text, from)?;
                let index = self.ends.partition_point(|&end| end <= found.start());
                from = *self.ends.get(index)?;
                if found.end() <= from {
                    return u32::try_from(index).ok();
                }
            }
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|id| self.get(id))
    }

    #[expect(clippy::cast_possible_truncation, reason = "half of a hash is a hash")]
    fn hash(&self, name: &str) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    fn find_hashed(&self, name: &str, hash: u32) -> Option<u32> {
        self.index.find(widen(hash), |&(id, other)| other == hash && self.get(id) == Some(name)).map(|&(id, _)| id)
    }
}

/// The hash table takes its bucket from the low bits and its tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn behaves_like_a_list_without_repeats(names in prop::collection::vec("[abé]{0,3}", 0..64)) {
            let (mut table, mut list) = (NameTable::default(), Vec::new());
            for name in &names {
                prop_assert_eq!(table.find(name).is_some(), list.contains(&name.as_str()));
                if !list.contains(&name.as_str()) {
                    list.push(name);
                }
                let id = table.intern(name);
                prop_assert_eq!((list[id as usize], table.get(id)), (&**name, Some(&**name)));
            }
            prop_assert_eq!(table.iter().collect::<Vec<_>>(), list);
            prop_assert_eq!(table.get(table.len()), None);
        }
    }
}
