//! Waiting for what other processes do.

use std::time::{Duration, Instant};

pub async fn eventually<T>(mut find: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = find().await {
            return found;
        }
        assert!(started.elapsed() < Duration::from_mins(1), "it did not happen in time");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
