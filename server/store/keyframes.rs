//! A run's outcomes are mostly the last one's, so they are stored as what differs from a keyframe: a copy of the sets
//! of one of its variant's runs. A keyframe never changes, and stays for as long as any run needs it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::Result;
use gfxboard::model::{OutcomeSets, Status, Tally};
use moka::sync::Cache;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Connection;
use super::column::{FromRow, Row, row_id};
use super::packed::{pack, pack_set, unpack, unpack_set};
use super::sql::sql;
use super::suites::VariantId;
use crate::cache;

const CACHE_BYTES: u64 = 16 << 20;
/// Roughly how many tests change from one run to the next.
const USUAL_DRIFT: u64 = 64;
/// Branches that have drifted apart take turns on one variant, and each needs a keyframe of its own.
const CANDIDATES: u32 = 4;

row_id!(KeyframeId);

pub struct Keyframe {
    id: KeyframeId,
    sets: Sets,
    stored_bytes: u64,
    /// Its memory, until a run has taken that on. Runs share its sets, and keep them after the cache has let go.
    unclaimed_weight: AtomicUsize,
    last_decoded: Mutex<BTreeMap<Option<Status>, Weak<RoaringBitmap>>>,
}

impl Keyframe {
    fn new(id: KeyframeId, body: &[u8]) -> Result<Self> {
        let sets = Sets::unpack(unpack(body)?)?;
        let unclaimed_weight = sets.weight().into();
        Ok(Self { id, sets, stored_bytes: body.len() as u64, unclaimed_weight, last_decoded: Mutex::default() })
    }

    /// A test that was added or skipped stays so, and then the runs that follow can share one set.
    fn share_repeats(&self, sets: &mut Sets) {
        let mut last_decoded = self.last_decoded.lock().unwrap_or_else(PoisonError::into_inner);
        for (&status, tests) in &mut sets.0 {
            let last = last_decoded.entry(status).or_default();
            match last.upgrade().filter(|last| last == tests) {
                Some(same) => *tests = same,
                None => *last = Arc::downgrade(tests),
            }
        }
    }
}

impl FromRow for Keyframe {
    fn from_row(row: &Row) -> Result<Self> {
        Self::new(row.get("id")?, &row.get::<Vec<u8>>("body")?)
    }
}

/// The tests of each status, and under `None` all that are present. None of the sets is empty.
#[derive(Default)]
struct Sets(BTreeMap<Option<Status>, Arc<RoaringBitmap>>);
type PackedSets = Vec<(Option<Status>, ByteBuf)>;

impl Sets {
    fn of(outcomes: &OutcomeSets) -> Self {
        let exceptions = outcomes.exceptions.iter().map(|(&status, tests)| (Some(status), Arc::clone(tests)));
        Self(exceptions.chain([(None, Arc::clone(&outcomes.present))]).filter(|(_, tests)| !tests.is_empty()).collect())
    }

    /// The tests that are in a set on one side only. Doing this twice undoes it.
    fn toggled_by(mut self, other: &Self) -> Self {
        for (&status, theirs) in &other.0 {
            let tests = self.0.remove(&status).map_or_else(|| Arc::clone(theirs), |ours| Arc::new(&*ours ^ &**theirs));
            self.0.extend((!tests.is_empty()).then_some((status, tests)));
        }
        self
    }

    /// The memory of the sets that nothing else shares.
    fn weight(&self) -> usize {
        self.0.values().filter(|tests| Arc::strong_count(tests) == 1).map(|tests| tests.serialized_size()).sum()
    }

    fn pack(&self) -> PackedSets {
        self.0.iter().map(|(&status, tests)| (status, pack_set(tests).into())).collect()
    }

    fn unpack(packed: PackedSets) -> Result<Self> {
        let set = |(status, tests): (_, ByteBuf)| {
            let mut tests = unpack_set(&tests)?;
            // Taking one set from another is many times slower when either is kept as runs.
            tests.remove_run_compression();
            Ok((status, Arc::new(tests)))
        };
        packed.into_iter().map(set).collect::<Result<_>>().map(Self)
    }
}

#[derive(Serialize, Deserialize)]
struct Difference {
    toggled: PackedSets,
    retried: Vec<(u32, Tally)>,
}

/// The keyframe from which a run's outcomes differ.
enum Anchor {
    Nothing,
    Stored(KeyframeId),
    New(Vec<u8>),
}

/// A run's outcomes, ready to be written.
pub(super) struct Encoded {
    anchor: Anchor,
    pub difference: Vec<u8>,
}

impl Encoded {
    /// A run that is far from every candidate becomes a keyframe if it `is_typical`, so that later ones will resemble it.
    pub fn new(outcomes: &OutcomeSets, candidates: &[Arc<Keyframe>], is_typical: bool) -> Result<Self> {
        let near = candidates.iter().filter_map(|keyframe| {
            let toggled = Sets::of(outcomes).toggled_by(&keyframe.sets);
            let drift: u64 = toggled.0.values().map(|tests| tests.len()).sum();
            // A keyframe is paid for once, and a growing difference by each run. This is where the two costs balance.
            (drift.saturating_pow(2) <= USUAL_DRIFT * keyframe.stored_bytes).then_some((drift, keyframe.id, toggled))
        });
        let (anchor, toggled) = match near.min_by_key(|&(drift, ..)| drift) {
            Some((_, keyframe, toggled)) => (Anchor::Stored(keyframe), toggled),
            None if is_typical => (Anchor::New(pack(&Sets::of(outcomes).pack())?), Sets::default()),
            None => (Anchor::Nothing, Sets::of(outcomes)),
        };
        let retried = outcomes.retried.clone().into_iter().collect();
        Ok(Self { anchor, difference: pack(&Difference { toggled: toggled.pack(), retried })? })
    }

    pub fn bytes(&self) -> usize {
        self.difference.len() + if let Anchor::New(body) = &self.anchor { body.len() } else { 0 }
    }

    /// The keyframe that the difference needs, which this stores if it is new.
    pub async fn keyframe(&self, db: &mut Connection, variant: VariantId) -> Result<Option<KeyframeId>> {
        match &self.anchor {
            Anchor::Nothing => Ok(None),
            Anchor::Stored(id) => Ok(Some(*id)),
            Anchor::New(body) => {
                let insert = sql("INSERT INTO keyframes (variant_id, body) VALUES ($1, $2) RETURNING id");
                insert.bind(variant).bind(body).optional(db).await
            }
        }
    }
}

/// A run's outcomes, and roughly the memory that keeping them adds.
pub(super) fn decode(difference: &[u8], keyframe: Option<&Keyframe>) -> Result<(OutcomeSets, usize)> {
    let Difference { toggled, retried } = unpack(difference)?;
    let (mut sets, mut weight) = (Sets::unpack(toggled)?, 32 * retried.len());
    if let Some(keyframe) = keyframe {
        sets = sets.toggled_by(&keyframe.sets);
        keyframe.share_repeats(&mut sets);
        weight += keyframe.unclaimed_weight.swap(0, Ordering::Relaxed);
    }
    weight += sets.weight();
    let present = sets.0.remove(&None).unwrap_or_default();
    let exceptions = sets.0.into_iter().filter_map(|(status, tests)| Some((status?, tests))).collect();
    Ok((OutcomeSets { present, exceptions, retried: retried.into_iter().collect() }, weight))
}

pub(super) async fn delete_unused(db: &mut Connection, variant: VariantId) -> Result<()> {
    sql("DELETE FROM keyframes WHERE variant_id = $1
         AND NOT EXISTS (SELECT 1 FROM run_outcomes WHERE keyframe_id = keyframes.id)")
    .bind(variant)
    .execute(db)
    .await
}

/// The keyframes in recent use.
pub struct Keyframes(Cache<KeyframeId, Arc<Keyframe>>);

impl Default for Keyframes {
    fn default() -> Self {
        Self(cache::bounded(CACHE_BYTES, |_, keyframe: &Arc<Keyframe>| keyframe.sets.weight()))
    }
}

impl Keyframes {
    /// The variant's latest. A transaction must not call this after adding one, or the cache would keep what may be
    /// rolled back.
    pub(super) async fn candidates(&self, db: &mut Connection, variant: VariantId) -> Result<Vec<Arc<Keyframe>>> {
        let select = sql("SELECT id FROM keyframes WHERE variant_id = $1 ORDER BY id DESC");
        let ids: Vec<KeyframeId> = select.bind(variant).limit(CANDIDATES).all(db).await?;
        let mut found = self.many(db, ids.iter().copied().collect()).await?;
        Ok(ids.iter().filter_map(|id| found.remove(id)).collect())
    }

    pub(super) async fn many(
        &self,
        db: &mut Connection,
        ids: HashSet<KeyframeId>,
    ) -> Result<HashMap<KeyframeId, Arc<Keyframe>>> {
        let mut found: HashMap<_, _> = ids.iter().filter_map(|&id| Some((id, self.0.get(&id)?))).collect();
        let missing: Vec<_> = ids.into_iter().filter(|id| !found.contains_key(id)).collect();
        if !missing.is_empty() {
            let select = sql("SELECT id, body FROM keyframes WHERE id IN").push_list(&missing);
            for keyframe in select.all::<Keyframe>(db).await?.into_iter().map(Arc::new) {
                self.0.insert(keyframe.id, Arc::clone(&keyframe));
                found.insert(keyframe.id, keyframe);
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use gfxboard::model::{FailureKind, TestResult};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Stretch = (u32, u32, Status);

    fn stretches() -> impl Strategy<Value = Vec<Stretch>> {
        let status = prop::sample::select(vec![Status::Pass, Status::Skip, Status::Fail(FailureKind::Crash)]);
        prop::collection::vec((0..200_000_u32, prop_oneof![9 => 1..9_u32, 1 => 1..6000_u32], status), 0..6)
    }

    fn outcomes(stretches: &[Stretch]) -> OutcomeSets {
        let tests = |&(start, length, status): &Stretch| (start..start + length).map(move |id| (id, status));
        let results: BTreeMap<_, _> =
            stretches.iter().flat_map(tests).map(|(id, status)| (id, TestResult::new(status))).collect();
        results.iter().map(|(&id, result)| (id, result)).collect()
    }

    fn keyframe(id: u32, outcomes: &OutcomeSets) -> Arc<Keyframe> {
        let Anchor::New(body) = Encoded::new(outcomes, &[], true).unwrap().anchor else { panic!("it makes none") };
        Arc::new(Keyframe::new(KeyframeId(id.into()), &body).unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn outcomes_come_back_whatever_the_keyframes(
            (shared, own) in (stretches(), [stretches(), stretches(), stretches()]),
            is_typical: bool,
        ) {
            let runs = own.map(|own| outcomes(&[shared.clone(), own].concat()));
            let keyframes: Vec<_> = (0..).zip(&runs).map(|(id, run)| keyframe(id, run)).collect();
            let encoded = Encoded::new(&runs[2], &keyframes[..2], is_typical).unwrap();
            let needed = match encoded.anchor {
                Anchor::Nothing => None,
                Anchor::Stored(id) => keyframes.iter().find(|keyframe| keyframe.id == id),
                Anchor::New(_) => keyframes.last(),
            };
            prop_assert_eq!(&decode(&encoded.difference, needed.map(Arc::as_ref)).unwrap().0, &runs[2]);
        }
    }

    #[test]
    fn a_run_pays_only_for_what_is_new_to_its_branch() {
        let branch = |modulus: u32| (0..3000).map(|skip| (skip * skip % modulus, 1, Status::Skip)).collect::<Vec<_>>();
        let candidates = [keyframe(2, &outcomes(&branch(99_989))), keyframe(1, &outcomes(&branch(99_991)))];
        let run = outcomes(&[branch(99_991), vec![(100_000, 1, Status::Pass)]].concat());
        let encoded = Encoded::new(&run, &candidates, true).unwrap();
        assert!(encoded.bytes() < 200 && candidates[1].stored_bytes > 4000, "{}", encoded.bytes());

        let [(first, _), (second, weight)] =
            [(); 2].map(|()| decode(&encoded.difference, Some(&candidates[1])).unwrap());
        assert!(second.executes_as(&first) && second == run && weight == 0);
    }
}
