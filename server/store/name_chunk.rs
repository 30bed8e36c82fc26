//! The stored form of a list of test names.
//!
//! Each name mostly starts as the one before it does, and goes on with words that others have too. zstd finds far
//! less of either by itself.

use std::iter::repeat_n;

use anyhow::{Context, Result};
use gfxboard::model::{Dictionary, NameTable};
use serde::{Deserialize, Serialize};

use super::packed;

const CORRUPT: &str = "stored test names are corrupt";
/// Stands for the first word of the vocabulary that has not been used yet.
const NEW_WORD: u32 = 0;

#[derive(Default, Serialize, Deserialize)]
struct Chunk<'a> {
    /// Each group, and how many names in a row it has.
    #[serde(borrow)]
    groups: Vec<(&'a str, usize)>,
    /// For each name, how many words it takes from the one before, and how many more it has.
    shared_words: Vec<usize>,
    own_words: Vec<usize>,
    /// Places in the vocabulary, counted from 1.
    words: Vec<u32>,
    #[serde(borrow)]
    vocabulary: Vec<&'a str>,
}

/// Each word comes with the separator before it.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.as_bytes().chunk_by(|_, next| !matches!(next, b' ' | b'_' | b'/')).scan(0, |end, word| {
        *end += word.len();
        Some(&name[*end - word.len()..*end])
    })
}

/// Packs names to follow those of another dictionary.
pub(super) fn pack(names: &Dictionary) -> Result<Vec<u8>> {
    let (mut chunk, mut vocabulary) = (Chunk::default(), NameTable::default());
    let (mut previous, mut ends) = ("", Vec::new());
    for (group, name) in (0..names.len()).filter_map(|id| names.group(id).zip(names.name(id))) {
        match chunk.groups.last_mut() {
            Some((last, count)) if *last == group => *count += 1,
            _ => chunk.groups.push((group, 1)),
        }
        let alike = name.bytes().zip(previous.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
        let shared = ends.partition_point(|&end| end <= alike);
        ends.truncate(shared);
        let mut end = ends.last().copied().unwrap_or(0);
        for word in words(&name[end..]) {
            let (known, place) = (vocabulary.len(), vocabulary.intern(word));
            chunk.words.push(if place < known { place + 1 } else { NEW_WORD });
            end += word.len();
            ends.push(end);
        }
        chunk.shared_words.push(shared);
        chunk.own_words.push(ends.len() - shared);
        previous = name;
    }
    chunk.vocabulary = vocabulary.iter().collect();
    packed::pack(&chunk)
}

pub(super) fn unpack_into(dictionary: &mut Dictionary, chunk: &[u8]) -> Result<()> {
    let bytes = packed::unpack_bytes(chunk)?;
    let Chunk { groups, shared_words, own_words, words, vocabulary } = rmp_serde::from_slice(&bytes)?;
    let groups = groups.into_iter().flat_map(|(group, count)| repeat_n(group, count));
    let mut unused = vocabulary.iter();
    let mut words =
        words.into_iter().map(|word| if word == NEW_WORD { unused.next() } else { vocabulary.get(word as usize - 1) });
    let (mut name, mut ends) = (String::new(), Vec::new());
    for (group, (shared, own)) in groups.zip(shared_words.into_iter().zip(own_words)) {
        ends.truncate(shared);
        name.truncate(ends.last().copied().unwrap_or(0));
        for _ in 0..own {
            name.push_str(words.next().flatten().context(CORRUPT)?);
            ends.push(name.len());
        }
        dictionary.intern(&name, group);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn names_survive_packing(tests in prop::collection::vec(("[abéè _/\n]{0,8}", "[gh]?"), 0..40)) {
            let (mut names, mut unpacked) = (Dictionary::default(), Dictionary::default());
            for (name, group) in &tests {
                names.intern(name, group);
            }
            unpack_into(&mut unpacked, &pack(&names).unwrap()).unwrap();
            for id in 0..=names.len() {
                prop_assert_eq!((unpacked.name(id), unpacked.group(id)), (names.name(id), names.group(id)));
            }
        }
    }
}
