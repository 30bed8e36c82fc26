//! A daemon's calls. Each is tried once, since a daemon never gives up and has its own [`Pauses`].

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use gfxboard::api::fleet::{
    Assignment, Claim, Heartbeat, LeaseId, LogReceipt, Orders, Registration, Release, ResultQuery, Welcome,
};
use reqwest::{RequestBuilder, StatusCode};
use serde::de::IgnoredAny;

use super::{CallError, Client, LONGEST_PAUSE, LONGEST_REQUESTED_PAUSE, answer, read, send};
use crate::outgoing::Parcel;

const PATIENCE: Duration = Duration::from_secs(30);

impl Client {
    pub async fn register(&self, registration: &Registration) -> Result<Welcome, CallError> {
        send(self.post("register").json(registration).timeout(PATIENCE)).await
    }

    pub async fn heartbeat(&self, heartbeat: &Heartbeat, patience: Duration) -> Result<Orders, CallError> {
        send(self.post("heartbeat").json(heartbeat).timeout(patience)).await
    }

    /// `None` if no work came within `poll`.
    pub async fn claim(&self, claim: &Claim, poll: Duration) -> Result<Option<Assignment>, CallError> {
        let response = answer(self.post("claim").json(claim).timeout(poll + PATIENCE)).await?;
        if response.status() == StatusCode::NO_CONTENT { Ok(None) } else { read(response).await.map(Some) }
    }

    pub async fn append_log(&self, lease: LeaseId, offset: u64, chunk: Vec<u8>) -> Result<LogReceipt, CallError> {
        send(self.post(&format!("leases/{lease}/log?offset={offset}")).body(chunk).timeout(PATIENCE)).await
    }

    pub async fn send_result(&self, lease: LeaseId, query: &ResultQuery, parcel: &Parcel) -> Result<(), CallError> {
        let query = serde_html_form::to_string(query).expect("its fields are all text, or lists of it");
        // The answer is read, so that a proxy's page is not taken for a receipt.
        send::<IgnoredAny>(self.post(&format!("leases/{lease}/result?{query}")).multipart(parcel.form()))
            .await
            .map(drop)
    }

    pub async fn release(&self, lease: LeaseId, release: &Release) -> Result<(), CallError> {
        answer(self.post(&format!("leases/{lease}/release")).json(release).timeout(PATIENCE)).await.map(drop)
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(self.address(&format!("agent/{path}")))
    }
}

/// Growing pauses between tries, with jitter, so that a fleet does not fall on a restarted server all at once.
pub struct Pauses(ExponentialBackoff);

impl Default for Pauses {
    fn default() -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_factor(1.5);
        Self(pauses.with_max_delay(LONGEST_PAUSE).without_max_times().with_jitter().build())
    }
}

impl Pauses {
    pub async fn wait(&mut self) {
        tokio::time::sleep(self.0.next().unwrap_or(LONGEST_PAUSE)).await;
    }

    /// Logs a failed call, and waits at least as long as the server asked.
    pub async fn after(&mut self, what: &str, error: &CallError) {
        tracing::warn!("{what}: {error}");
        let requested = error.requested_pause().unwrap_or_default().min(LONGEST_REQUESTED_PAUSE);
        tokio::join!(self.wait(), tokio::time::sleep(requested));
    }
}
