//! Errors as `application/problem+json`.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use gfxboard::api::Problem;

use crate::error::Error;
use crate::store::Outage;

/// The response carries its [`Problem`] too, from which the pages' layer makes HTML.
pub fn problem(status: StatusCode, detail: String) -> Response {
    let problem =
        Problem { title: status.canonical_reason().unwrap_or_default().to_owned(), status: status.as_u16(), detail };
    (status, [(header::CONTENT_TYPE, "application/problem+json")], Extension(problem.clone()), Json(problem))
        .into_response()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let retry_soon = Some((header::RETRY_AFTER, "2"));
        let mut detail = self.to_string();
        let (status, advice) = match &self {
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, None),
            Self::Unauthenticated(_) => (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer"))),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, None),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, None),
            Self::Conflict(_) => (StatusCode::CONFLICT, None),
            Self::Gone(_) => (StatusCode::GONE, None),
            Self::UpgradeRequired(_) => (StatusCode::UPGRADE_REQUIRED, None),
            Self::Unprocessable(_) => (StatusCode::UNPROCESSABLE_ENTITY, None),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, None),
            Self::TooFrequent => (StatusCode::TOO_MANY_REQUESTS, retry_soon),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, retry_soon),
            Self::Internal(cause) => {
                tracing::error!("{cause:#}");
                match Outage::behind(cause) {
                    Some(outage) => {
                        detail = outage.to_string();
                        (StatusCode::SERVICE_UNAVAILABLE, retry_soon)
                    }
                    None => (StatusCode::INTERNAL_SERVER_ERROR, None),
                }
            }
        };
        let mut response = problem(status, detail);
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
