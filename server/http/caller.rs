//! Finds who is calling from a request's token or cookie.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;

use crate::access::{Agent, Caller, Secret, sign_in};
use crate::app::App;
use crate::error::{Error, Result};
use crate::github::oidc;

pub const SESSION_COOKIE: &str = "gfxboard_session";

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        if let Some(known) = parts.extensions.get::<Self>() {
            return Ok(known.clone());
        }
        let caller = if let Some(token) = bearer_token(parts) {
            if oidc::is_oidc(&token) {
                Self::Holder(oidc::grant(app, &token).await?)
            } else {
                Self::with_token(&app.store, &token).await?
            }
        } else if let Some(cookie) = CookieJar::from_headers(&parts.headers).get(SESSION_COOKIE) {
            sign_in::resume(&app.store, &Secret::presented(cookie.value())).await?
        } else {
            Self::Anonymous
        };
        parts.extensions.insert(caller.clone());
        Ok(caller)
    }
}

impl FromRequestParts<Arc<App>> for Agent {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        Caller::from_request_parts(parts, app).await?.agent()
    }
}

/// Other schemes are left alone, since a proxy in front may use Basic for its own ends.
fn bearer_token(parts: &Parts) -> Option<Secret> {
    let (scheme, token) = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Secret::presented(token))
}
