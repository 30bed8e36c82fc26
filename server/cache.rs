//! Caches of bounded size.

use std::hash::Hash;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

/// Holds about `bytes`, as `weigh` counts them.
pub fn bounded<K, V>(bytes: u64, weigh: impl Fn(&K, &V) -> usize + Send + Sync + 'static) -> Cache<K, V>
where
    K: Eq + Hash + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    const ENTRY_BYTES: usize = 200;

    // The newest run is the most wanted, and the default policy would keep it out for having been asked for so seldom.
    let builder = Cache::builder().max_capacity(bytes).eviction_policy(EvictionPolicy::lru());
    builder.weigher(move |key, value| u32::try_from(ENTRY_BYTES + weigh(key, value)).unwrap_or(u32::MAX)).build()
}
