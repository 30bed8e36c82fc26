//! Why a run's tests were skipped.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gfxboard::api::SkipReason;
use gfxboard::model::Outcome;
use roaring::RoaringBitmap;

use super::Query;
use crate::error::Result;
use crate::history::Slice;
use crate::store::runs::Run;
use crate::store::{Store, pages};

/// The commonest reason first.
pub async fn list(store: &Store, run: &Run, query: &Query) -> Result<Slice<SkipReason, usize>> {
    let db = &mut store.read().await?;
    let (outcomes, dictionary) = store.tests_of(db, run).await?;
    let skipped = outcomes.sets.with_outcome(Outcome::Skip);
    let details = pages::details(db, run.id, Outcome::Skip, &skipped).await?;

    let mut by_reason = BTreeMap::<&str, RoaringBitmap>::new();
    for test in skipped {
        let reason = details.get(&test).and_then(|detail| detail.message.lines().next());
        by_reason.entry(reason.unwrap_or_default()).or_default().insert(test);
    }
    let mut reasons = Vec::from_iter(by_reason);
    reasons.sort_by_key(|(_, tests)| Reverse(tests.len()));
    let names = outcomes.names(&dictionary);
    Ok(query
        .slice(reasons)
        .map(|(reason, tests)| SkipReason { reason: reason.to_owned(), tests: super::sample(&tests, names) }))
}
