//! Lists that are worked out from many runs of a variant or a suite, kept until its history changes.

use std::any::Any;
use std::sync::Arc;

use super::suites::Edition;
use crate::cache;

const CACHE_BYTES: u64 = 16 << 20;

#[derive(Clone)]
struct Kept {
    list: Arc<dyn Any + Send + Sync>,
    weight: usize,
}

pub struct Derived(moka::sync::Cache<(Edition, String), Kept>);

impl Default for Derived {
    fn default() -> Self {
        Self(cache::bounded(CACHE_BYTES, |_, kept: &Kept| kept.weight))
    }
}

impl Derived {
    /// `question` must tell this list from every other about the same history.
    pub async fn list<T: Send + Sync + 'static, E>(
        &self,
        edition: Edition,
        question: String,
        work_out: impl Future<Output = Result<Vec<T>, E>>,
    ) -> Result<Arc<Vec<T>>, E> {
        let key = (edition, question);
        if let Some(list) = self.0.get(&key).and_then(|kept| kept.list.downcast().ok()) {
            return Ok(list);
        }
        let list = Arc::new(work_out.await?);
        self.0.insert(key, Kept { weight: size_of_val(list.as_slice()), list: list.clone() });
        Ok(list)
    }
}
