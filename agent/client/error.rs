//! Why a call failed, and whether to repeat it.

use std::time::Duration;

use gfxboard::api::Problem;
use reqwest::{Response, StatusCode, header};

use crate::summary::inert;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("cannot reach the server ({0}); check GFXBOARD_URL, that the server is running, and any GFXBOARD_CA_FILE")]
    Unreachable(String),
    #[error("the server answered {status}: {}", inert(detail))]
    Refused { status: StatusCode, detail: String, retry_after: Option<Duration>, by_gfxboard: bool },
    #[error("the answer is not gfxboard's ({0}); check GFXBOARD_URL")]
    NotGfxboard(serde_json::Error),
}

impl CallError {
    pub(super) async fn refused(response: Response) -> Self {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let retry_after = header(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let (status, location) = (response.status(), header(header::LOCATION));
        let problem = response.json::<Problem>().await;
        let by_gfxboard = problem.is_ok();
        let detail = match (problem, location) {
            (Ok(problem), _) => problem.detail,
            (Err(_), Some(location)) => {
                let place = location.split("/api/").next().unwrap_or_default();
                format!("it has moved to {place}; set GFXBOARD_URL to the address that it has now")
            }
            (Err(_), None) => "the answer is not gfxboard's; check GFXBOARD_URL and any proxy on the way".to_owned(),
        };
        Self::Refused { status, detail, retry_after, by_gfxboard }
    }

    /// The status of a lasting refusal by the server itself. A proxy's 404 says nothing about a lease or a session.
    pub fn verdict(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, by_gfxboard: true, .. } if !self.is_transient() => Some(*status),
            _ => None,
        }
    }

    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Refused { status, .. } => {
                status.is_server_error()
                    || matches!(*status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
            }
            Self::NotGfxboard(_) => false,
        }
    }

    pub(super) fn requested_pause(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

/// Only the innermost cause says anything: the outer ones repeat a long URL.
impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(anyhow::Error::new(error).root_cause().to_string())
    }
}
