//! The encoding of blobs in the database: a format version, then MessagePack under zstd.
//!
//! MessagePack names its fields, so a type can gain one without a new version.

use std::cell::RefCell;

use anyhow::{Context, Result};
use roaring::RoaringBitmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zstd::bulk::Decompressor;

const VERSION: u8 = 1;
const COMPRESSION_LEVEL: i32 = 3;

pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    pack_bytes(&rmp_serde::to_vec_named(value)?)
}

pub fn unpack<T: DeserializeOwned>(blob: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(&unpack_bytes(blob)?)?)
}

pub fn pack_bytes(bytes: &[u8]) -> Result<Vec<u8>> {
    Ok([&[VERSION], zstd::bulk::compress(bytes, COMPRESSION_LEVEL)?.as_slice()].concat())
}

pub fn unpack_bytes(blob: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        /// Making one takes longer than unpacking a run's outcomes.
        static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
    }
    let frame = content(blob)?;
    let length = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().context("stored data is corrupt")?;
    Ok(DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, length.try_into().unwrap_or(0)))?)
}

/// Roaring's own portable format, which is read about as fast as it is copied.
pub fn pack_set(ids: &RoaringBitmap) -> Vec<u8> {
    let (mut ids, mut blob) = (ids.clone(), vec![VERSION]);
    ids.optimize();
    ids.serialize_into(&mut blob).expect("a Vec takes every write");
    blob
}

pub fn unpack_set(blob: &[u8]) -> Result<RoaringBitmap> {
    Ok(RoaringBitmap::deserialize_from(content(blob)?)?)
}

fn content(blob: &[u8]) -> Result<&[u8]> {
    blob.strip_prefix(&[VERSION])
        .context("stored data has a format that this version does not know; upgrade gfxboard-server")
}

/// A set of test ids as stretches of consecutive ones. Small numbers of one kind side by side compress best.
#[derive(Default, Serialize, Deserialize)]
pub struct Stretches {
    /// The ids left out before each stretch.
    gaps: Vec<u32>,
    lengths: Vec<u32>,
}

impl Stretches {
    pub fn new(ids: &RoaringBitmap) -> Self {
        let mut stretches = Self::default();
        let (mut ids, mut next) = (ids.iter(), 0);
        while let Some(range) = ids.next_range() {
            stretches.gaps.push(range.start() - next);
            next = range.end() + 1;
            stretches.lengths.push(next - range.start());
        }
        stretches
    }

    pub fn ids(&self) -> Result<RoaringBitmap> {
        let (mut ids, mut next) = (RoaringBitmap::new(), 0_u32);
        for (&gap, &length) in self.gaps.iter().zip(&self.lengths) {
            let end = next.checked_add(gap).and_then(|start| start.checked_add(length));
            next = end.context("a stored set of tests is corrupt")?;
            if length == 1 {
                ids.try_push(next - 1)?;
            } else {
                ids.insert_range(next - length..next);
            }
        }
        Ok(ids)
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
        fn a_set_survives_packing(
            stretches in prop::collection::vec((prop_oneof![0..200_000_u32, 0..u32::MAX - 1000], 1..300_u32), 0..40),
        ) {
            let ids: RoaringBitmap = stretches.into_iter().flat_map(|(start, length)| start..start + length).collect();
            let unpacked: Stretches = unpack(&pack(&Stretches::new(&ids)).unwrap()).unwrap();
            prop_assert!(unpacked.ids().unwrap().iter().eq(&ids));
        }
    }

    #[test]
    fn a_newer_format_is_refused() {
        let mut blob = pack(&1).unwrap();
        blob[0] += 1;
        assert!(unpack::<i32>(&blob).unwrap_err().to_string().contains("upgrade"));
    }
}
