//! Small request bodies, whose refusals are this server's own errors.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;

use super::extract::parse_pairs;
use crate::error::{Error, Result};

const DRAIN_FOR: Duration = Duration::from_secs(2);

pub struct RawBody(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Error::TooLarge("this address takes at most 2 MiB; send less".to_owned()),
            _ => Error::Invalid(format!("the body did not arrive whole ({}); send it again", rejection.body_text())),
        })
    }
}

impl RawBody {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let text = self.0.trim_prefix("\u{feff}".as_bytes());
        let invalid =
            |cause: &dyn std::fmt::Display| Error::Invalid(format!("the JSON body: {cause}; see docs/api.md"));
        let mut reader = serde_json::Deserializer::from_slice(text);
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| invalid(&error))?;
        reader.end().map_err(|error| invalid(&error))?;
        Ok(value)
    }
}

/// A page's form. A field that was left empty counts as absent.
pub struct FormBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for FormBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let RawBody(body) = RawBody::from_request(request, state).await?;
        parse_pairs(Some(&String::from_utf8_lossy(&body)), "the form").map(Self)
    }
}

/// A client that is still sending when the connection closes sees a broken pipe, and never the reason.
pub async fn drain(headers: &HeaderMap, body: Body) {
    // To read would invite a client that is waiting for leave to send.
    if !headers.contains_key(header::EXPECT) {
        let mut chunks = body.into_data_stream();
        tokio::time::timeout(DRAIN_FOR, async { while let Some(Ok(_)) = chunks.next().await {} }).await.ok();
    }
}
