//! The HTTP request that carries a notification. Nothing of an answer's body is read, and no error names the address.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gfxboard::api::{Format, Notification};
use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use reqwest::{Response, StatusCode, header};
use serde_json::json;
use sha2::Sha256;

use super::wording;
use crate::outbound;
use crate::outbox::Setback;
use crate::store::destinations::Settings;

pub(super) const KEY_PREFIX: &str = "whsec_";

pub(super) async fn send(to: &Settings, id: &str, notification: &Notification) -> Result<(), Setback> {
    let request = request(to, id, notification)?;
    let unreachable = |error: reqwest::Error| {
        let cause = if error.is_timeout() {
            "did not answer in time"
        } else {
            "cannot be reached, or its certificate is not trusted"
        };
        Setback::Unavailable { cause: format!("the destination {cause}"), retry_after: None }
    };
    judge(&request.send().await.map_err(unreachable)?)
}

fn request(to: &Settings, id: &str, notification: &Notification) -> anyhow::Result<reqwest::RequestBuilder> {
    let request = outbound::client(&to.url)?.post(to.url.clone());
    Ok(match to.format {
        Format::Slack => request.json(&json!({
            "text": wording::slack(notification),
            "parse": "none",
            "unfurl_links": false,
            "unfurl_media": false,
        })),
        Format::Webhook => {
            let (body, sent_at) = (serde_json::to_string(notification)?, Timestamp::now().as_second());
            request
                .header(header::CONTENT_TYPE, "application/json")
                .header("webhook-id", id)
                .header("webhook-timestamp", sent_at)
                .header("webhook-signature", signature(&to.signing_key, &format!("{id}.{sent_at}.{body}"))?)
                .body(body)
        }
    })
}

/// As Standard Webhooks specifies it, so that receivers can use a library.
fn signature(key: &str, signed: &str) -> anyhow::Result<String> {
    let key = BASE64_STANDARD.decode(key.trim_start_matches(KEY_PREFIX))?;
    let tag = Hmac::<Sha256>::new_from_slice(&key)?.chain_update(signed).finalize();
    Ok(format!("v1,{}", BASE64_STANDARD.encode(tag.into_bytes())))
}

fn judge(response: &Response) -> Result<(), Setback> {
    let status = response.status();
    let cause = format!("the destination answered {status}");
    if status.is_success() {
        Ok(())
    } else if status.is_redirection() {
        Err(Setback::Refused(format!("{cause}, and redirects are not followed; add it again with its final address")))
    } else if status.is_server_error() || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
    {
        let seconds = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Setback::Unavailable { cause, retry_after: seconds.map(SignedDuration::from_secs) })
    } else {
        Err(Setback::Refused(format!("{cause}; check that its address is still in use")))
    }
}
