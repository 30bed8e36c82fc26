//! Bounds the uploads in progress, and with them the server's memory and disk.

use anyhow::Context;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::{Error, Result};

const ARRIVING_AT_ONCE: usize = 64;
/// Only an upload that is being read holds its results in memory.
const MOST_READ_AT_ONCE: usize = 4;

pub struct Capacity {
    arriving: Semaphore,
    reading: Semaphore,
}

impl Default for Capacity {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { arriving: Semaphore::new(ARRIVING_AT_ONCE), reading: Semaphore::new(cores.min(MOST_READ_AT_ONCE)) }
    }
}

impl Capacity {
    /// A place for an upload, from its first byte to its answer.
    pub fn admit(&self) -> Result<SemaphorePermit<'_>> {
        let busy = "the server is taking as many uploads as it can; send this one again in a moment";
        self.arriving.try_acquire().map_err(|_| Error::Unavailable(busy))
    }

    pub fn in_progress(&self) -> usize {
        ARRIVING_AT_ONCE - self.arriving.available_permits()
    }

    /// Waits until an upload that has arrived whole may be read.
    pub(super) async fn turn(&self) -> Result<SemaphorePermit<'_>> {
        Ok(self.reading.acquire().await.context("the upload queue has closed")?)
    }
}
