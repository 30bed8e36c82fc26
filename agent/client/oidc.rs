//! The short-lived token that GitHub Actions issues to a job with the permission `id-token: write`.

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use gfxboard::model::WebLink;
use serde::Deserialize;

use super::{CONNECT_PATIENCE, builder};

pub(super) struct Actions {
    address: WebLink,
    key: String,
}

impl Actions {
    pub fn offered() -> Option<Self> {
        let address = std::env::var("ACTIONS_ID_TOKEN_REQUEST_URL").ok()?.parse().ok()?;
        Some(Self { address, key: std::env::var("ACTIONS_ID_TOKEN_REQUEST_TOKEN").ok()? })
    }

    /// A token lasts for minutes and tests for hours, so each call has its own.
    pub async fn token(&self, audience: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            value: String,
        }
        let (http, mut address) =
            (builder(&self.address).timeout(CONNECT_PATIENCE).build()?, self.address.url().clone());
        address.query_pairs_mut().append_pair("audience", audience);
        let ask =
            async || http.get(address.clone()).bearer_auth(&self.key).send().await?.error_for_status()?.json().await;
        let answer: reqwest::Result<Answer> = ask
            .retry(ExponentialBuilder::new())
            .when(|error: &reqwest::Error| error.status().is_none_or(|status| status.is_server_error()))
            .await;
        Ok(answer.context("GitHub Actions issued no OIDC token; run the job again, or set GFXBOARD_TOKEN")?.value)
    }
}
