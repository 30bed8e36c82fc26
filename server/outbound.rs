//! The HTTP client for calls to the outside world.

use std::time::Duration;

use url::Url;

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// GitHub gives a request up after 10 seconds.
const CALL_PATIENCE: Duration = Duration::from_secs(20);

/// It follows no redirect, which could turn a write into a read, or lead a message elsewhere.
pub fn client(address: &Url) -> reqwest::Result<reqwest::Client> {
    let http = reqwest::Client::builder()
        .user_agent(concat!("gfxboard/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .timeout(CALL_PATIENCE);
    // A bare container has no root certificates.
    if address.scheme() == "http" { http.tls_certs_only([]) } else { http }.build()
}
