//! How the server listens, and what it bears from a client.

use std::num::NonZeroU32;
use std::path::PathBuf;

use gfxboard::suite::Limit;
use ipnet::IpNet;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "The network")]
#[group(id = "http")]
pub struct Options {
    /// Where to listen. Port 0 takes any free port.
    #[arg(long, env = "GFXBOARD_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8470")]
    pub(super) listen: String,
    /// A PEM file with a certificate and any intermediates, to speak HTTPS.
    #[arg(long, env = "GFXBOARD_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub(super) tls_cert: Option<PathBuf>,
    /// A PEM file with the certificate's private key.
    #[arg(long, env = "GFXBOARD_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub(super) tls_key: Option<PathBuf>,
    /// The networks of proxies whose `X-Forwarded-For` is believed, between commas.
    #[arg(long, env = "GFXBOARD_TRUSTED_PROXIES", value_name = "CIDR", value_delimiter = ',')]
    #[arg(default_value = "127.0.0.0/8,::1/128")]
    pub(super) trusted_proxies: Vec<IpNet>,
    /// Requests a second from one address with a token or a session.
    #[arg(long, env = "GFXBOARD_RATE_LIMIT", value_name = "N", default_value = "5000")]
    pub(super) rate_limit: NonZeroU32,
    /// Requests a second from one address with neither.
    #[arg(long, env = "GFXBOARD_ANONYMOUS_RATE_LIMIT", value_name = "N", default_value = "200")]
    pub(super) anonymous_rate_limit: NonZeroU32,
    /// How long a client may take over a request's headers, or fall silent in its body. The body gets 60 times this.
    #[arg(long, env = "GFXBOARD_CLIENT_TIMEOUT", value_name = "TIME", default_value = "1m")]
    pub(super) client_timeout: Limit,
}
