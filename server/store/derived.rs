//! Answers that are worked out from many runs of a variant or a suite, kept until its history changes.

use std::any::Any;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::suites::Edition;
use crate::cache;

const CACHE_BYTES: u64 = 16 << 20;

pub trait Answer: Any + Send + Sync {
    /// Roughly the memory that it takes.
    fn weight(&self) -> usize;
}

impl<T: Send + Sync + 'static> Answer for Vec<T> {
    fn weight(&self) -> usize {
        size_of_val(self.as_slice())
    }
}

impl Answer for RoaringBitmap {
    fn weight(&self) -> usize {
        self.serialized_size()
    }
}

pub struct Derived(moka::sync::Cache<(Edition, String), Arc<dyn Answer>>);

impl Default for Derived {
    fn default() -> Self {
        Self(cache::bounded(CACHE_BYTES, |_, answer: &Arc<dyn Answer>| answer.weight()))
    }
}

impl Derived {
    /// `question` must differ from every other about the same history.
    pub async fn answer<T: Answer, E>(
        &self,
        edition: Edition,
        question: String,
        work_out: impl Future<Output = Result<T, E>>,
    ) -> Result<Arc<T>, E> {
        let key = (edition, question);
        if let Some(answer) = self.0.get(&key).and_then(|kept| Arc::downcast(kept).ok()) {
            return Ok(answer);
        }
        let answer = Arc::new(work_out.await?);
        self.0.insert(key, answer.clone());
        Ok(answer)
    }
}
