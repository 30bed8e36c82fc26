//! Bounds the uploads in progress, and with them the server's memory and disk.

use anyhow::Context;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::error::{Error, Result};

const ARRIVING_AT_ONCE: usize = 64;
/// For all uploads together. Going through a file takes a fifth longer.
const SPOOLED_IN_MEMORY: usize = 32 << 20;
/// Only an upload that is being read holds its results in memory.
const MOST_READ_AT_ONCE: usize = 4;

pub struct Capacity {
    memory: Arc<Semaphore>,
    arriving: Semaphore,
    reading: Semaphore,
}

impl Default for Capacity {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            memory: Arc::new(Semaphore::new(SPOOLED_IN_MEMORY)),
            arriving: Semaphore::new(ARRIVING_AT_ONCE),
            reading: Semaphore::new(cores.min(MOST_READ_AT_ONCE)),
        }
    }
}

/// Room for an upload that is spared the disk.
pub struct Memory {
    pub(super) bytes: Vec<u8>,
    _share: OwnedSemaphorePermit,
}

impl Capacity {
    pub fn memory(&self, bytes: usize) -> Option<Memory> {
        let share = Arc::clone(&self.memory).try_acquire_many_owned(bytes.try_into().ok()?).ok()?;
        Some(Memory { bytes: Vec::with_capacity(bytes), _share: share })
    }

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
