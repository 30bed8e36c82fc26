//! What every request passes before its handler: a limit on its address's rate, and the check of an agent's protocol.

use std::cmp::Ordering;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts, Request, State};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use gfxboard::api::{PROTOCOL, PROTOCOL_HEADER};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use ipnet::IpNet;
use tracing::Span;

use super::{Options, body};
use crate::access::Caller;
use crate::app::App;
use crate::cache;
use crate::error::{Error, Result};

/// An address that has been quiet may send this many seconds' worth at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).expect("it is not zero");
const LIMITERS_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Client {
    network: IpAddr,
    is_known: bool,
}

pub(super) struct Gate {
    app: Arc<App>,
    options: Options,
    limiters: moka::sync::Cache<Client, Arc<DefaultDirectRateLimiter>>,
}

pub(super) async fn guard(
    State(gate): State<Arc<Gate>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, content) = request.into_parts();
    match gate.admit(peer.ip(), &mut parts).await {
        Ok(()) => next.run(Request::from_parts(parts, content)).await,
        Err(refusal) => {
            body::drain(&parts.headers, content).await;
            refusal.into_response()
        }
    }
}

impl Gate {
    pub fn new(app: Arc<App>, options: Options) -> Self {
        Self { app, options, limiters: cache::bounded(LIMITERS_BYTES, |_, _| 0) }
    }

    async fn admit(&self, peer: IpAddr, parts: &mut Parts) -> Result<()> {
        // Bad credentials count as none here, and the handler refuses them.
        let caller = match Caller::from_request_parts(parts, &self.app).await {
            Err(error @ Error::Internal(_)) => return Err(error),
            caller => caller.unwrap_or(Caller::Anonymous),
        };
        let address = sender(peer, &parts.headers, &self.options.trusted_proxies);
        Span::current().record("client", tracing::field::display(address)).record("caller", caller.name());

        let client = Client { network: network(address), is_known: caller.name().is_some() };
        let limiter = self.limiters.get_with(client, || {
            let rate = if client.is_known { self.options.rate_limit } else { self.options.anonymous_rate_limit };
            Arc::new(RateLimiter::direct(Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS))))
        });
        limiter.check().map_err(|_| Error::TooFrequent)?;
        check_protocol(&parts.headers)
    }
}

/// The last address that is no trusted proxy's. Any before it are only what that sender claims.
fn sender(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let lists = headers.get_all("x-forwarded-for").into_iter().rev().map(|list| list.to_str().unwrap_or_default());
    let mut forwarded = lists.flat_map(|list| list.rsplit(',')).map_while(|entry| entry.trim().parse::<IpAddr>().ok());
    let mut sender = peer.to_canonical();
    while proxies.iter().any(|proxies| proxies.contains(&sender))
        && let Some(before) = forwarded.next()
    {
        sender = before.to_canonical();
    }
    sender
}

/// One IPv6 subscriber has a whole /64 to send from.
fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

/// Other clients give no version, and are held only to the documented API.
fn check_protocol(headers: &HeaderMap) -> Result<()> {
    let agents = headers.get(PROTOCOL_HEADER).and_then(|version| version.to_str().ok()?.parse().ok());
    let agents = agents.unwrap_or(PROTOCOL);
    let older = match agents.cmp(&PROTOCOL) {
        Ordering::Equal => return Ok(()),
        Ordering::Less => "gfxboard-agent",
        Ordering::Greater => "gfxboard-server",
    };
    Err(Error::UpgradeRequired(format!(
        "the agent speaks protocol {agents} and the server protocol {PROTOCOL}; upgrade {older}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_proxy_can_name_the_sender() {
        let sent = |peer: &str, forwarded: &str| {
            let headers = HeaderMap::from_iter([("x-forwarded-for".parse().unwrap(), forwarded.parse().unwrap())]);
            network(sender(peer.parse().unwrap(), &headers, &["10.0.0.0/8".parse().unwrap()])).to_string()
        };
        assert_eq!(sent("192.0.2.1", "198.51.100.1"), "192.0.2.1");
        assert_eq!(sent("::ffff:10.0.0.1", "198.51.100.1, 192.0.2.1, 10.0.0.2"), "192.0.2.1");
        assert_eq!(sent("10.0.0.1", "192.0.2.1, unknown"), "10.0.0.1");
        assert_eq!(sent("10.0.0.1", "2001:db8::1:2:3:4"), "2001:db8::");
    }
}
