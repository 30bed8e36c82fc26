//! A run's failures, grouped by signature.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use gfxboard::judge::Signature;
use gfxboard::model::{Detail, Outcome, Report, Status};
use roaring::RoaringBitmap;
use tokio::task::block_in_place;

use crate::cache;
use crate::error::Result;
use crate::store::runs::{Revision, Run};
use crate::store::{Connection, Store, pages};

const CACHE_BYTES: u64 = 16 << 20;
/// Sightings are recorded while the project is locked, so only a run's first failures are looked at.
const MOST_SIGHTED: usize = 1000;

#[derive(Default)]
pub struct Signatures {
    pub groups: Vec<(Signature, RoaringBitmap)>,
    group_of: HashMap<u32, usize>,
}

impl Signatures {
    pub fn get(&self, test: u32) -> Option<&Signature> {
        self.group_of.get(&test).map(|&group| &self.groups[group].0)
    }

    fn weight(&self) -> usize {
        let groups: usize = self.groups.iter().map(|(signature, _)| 160 + signature.text.len()).sum();
        groups + 24 * self.group_of.len()
    }
}

pub struct SignatureCache(moka::sync::Cache<Revision, Arc<Signatures>>);

impl Default for SignatureCache {
    fn default() -> Self {
        Self(cache::bounded(CACHE_BYTES, |_, found: &Arc<Signatures>| found.weight()))
    }
}

impl SignatureCache {
    pub async fn of(&self, store: &Store, db: &mut Connection, run: &Run) -> Result<Arc<Signatures>> {
        if let Some(cached) = self.0.get(&run.at_revision()) {
            return Ok(cached);
        }
        let (outcomes, dictionary) = store.tests_of(db, run).await?;
        let failing = outcomes.sets.failing();
        let details = pages::details(db, run.id, Outcome::Fail, &failing).await?;
        let groups = block_in_place(|| {
            let mut groups = BTreeMap::<_, RoaringBitmap>::new();
            for test in failing {
                let found = outcomes
                    .sets
                    .status(test)
                    .and_then(|status| signature(status, outcomes.names(&dictionary).group(test), details.get(&test)));
                if let Some(signature) = found {
                    groups.entry(signature).or_default().insert(test);
                }
            }
            Vec::from_iter(groups)
        });
        let members =
            groups.iter().enumerate().flat_map(|(group, (_, tests))| tests.iter().map(move |test| (test, group)));
        let signatures = Arc::new(Signatures { group_of: members.collect(), groups });
        self.0.insert(run.at_revision(), Arc::clone(&signatures));
        Ok(signatures)
    }
}

/// Returns `None` for what is not a failure.
pub fn signature(status: Status, group: &str, detail: Option<&Detail>) -> Option<Signature> {
    let (message, output) = detail.map_or(("", ""), |detail| (&detail.message, &detail.output));
    Some(Signature::of(status.failure_kind()?, group, message, output))
}

/// The keys of the report's telling signatures.
pub fn sighted(report: &Report) -> BTreeSet<String> {
    let described = report.results.iter().filter(|test| test.result.detail.is_some());
    let tests = described.filter_map(|test| signature(test.result.status, test.group, test.result.detail.as_deref()));
    let all = Signature::outside_tests(&report.facts).map(|(_, signature)| signature).chain(tests);
    all.take(MOST_SIGHTED).filter(|signature| signature.telling).map(|signature| signature.key()).collect()
}
