//! Bounds the uploads in progress, and with them the server's memory and disk.

use std::sync::{Arc, LazyLock, Mutex};

use anyhow::Context;
use rustix::process::{getpriority_process, setpriority_process};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::{Error, Result};

const ARRIVING_AT_ONCE: usize = 64;
/// Only an upload that is being read holds its results in memory.
const MOST_READ_AT_ONCE: usize = 4;
/// An upload that goes through a file takes a fifth longer.
const BUFFERS: usize = 3;
const BUFFER_BYTES: usize = 16 << 20;
/// Someone is waiting for a page, so when cores are short it gets three times the share of an upload.
const ADDED_NICENESS: i32 = 5;

/// The allocator keeps memory for each thread that has read a report, so only a few threads may ever do that.
pub(super) static READERS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    // Linux applies this to the calling thread, and to those that it starts.
    let niceness = getpriority_process(None).unwrap_or(0) + ADDED_NICENESS;
    runtime.on_thread_start(move || _ = setpriority_process(None, niceness));
    runtime.worker_threads(1).thread_name("upload").enable_all().build().expect("a thread can be started")
});

pub struct Capacity {
    buffers: Arc<Mutex<Vec<Vec<u8>>>>,
    arriving: Semaphore,
    reading: Semaphore,
}

impl Default for Capacity {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            buffers: Arc::new(Mutex::new((0..BUFFERS).map(|_| Vec::with_capacity(BUFFER_BYTES)).collect())),
            arriving: Semaphore::new(ARRIVING_AT_ONCE),
            reading: Semaphore::new(cores.min(MOST_READ_AT_ONCE)),
        }
    }
}

/// Room for an upload that is spared the disk.
pub struct Memory {
    pub(super) bytes: Vec<u8>,
    home: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.bytes.clear();
        if let Ok(mut buffers) = self.home.lock() {
            buffers.push(std::mem::take(&mut self.bytes));
        }
    }
}

impl Capacity {
    pub fn memory(&self, bytes: usize) -> Option<Memory> {
        let bytes = self.buffers.lock().ok()?.pop_if(|buffer| bytes <= buffer.capacity())?;
        Some(Memory { bytes, home: Arc::clone(&self.buffers) })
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
