//! Accepts connections, with or without TLS, until the server stops.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use rustix::net::sockopt::set_tcp_user_timeout;
use tokio_util::sync::CancellationToken;

use super::Options;

pub struct Listener {
    socket: TcpListener,
    tls: Option<RustlsConfig>,
    client_timeout: Duration,
}

impl Listener {
    pub async fn bind(Options { listen, tls_cert, tls_key, client_timeout, .. }: &Options) -> Result<Self> {
        let tls = match tls_cert.as_ref().zip(tls_key.as_ref()) {
            Some((certificate, key)) => Some(load_tls(certificate, key).await?),
            None => None,
        };
        let socket = tokio::net::TcpListener::bind(listen).await;
        let socket =
            socket.with_context(|| format!("cannot listen on {listen}; give another HOST:PORT with --listen"))?;
        // Connections inherit this, which drops a client that has stopped reading.
        set_tcp_user_timeout(&socket, client_timeout.duration().as_millis().try_into().unwrap_or(0))?;
        Ok(Self { socket: socket.into_std()?, tls, client_timeout: client_timeout.duration() })
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn address(&self) -> Result<String> {
        Ok(format!("{}://{}", self.scheme(), self.socket.local_addr()?))
    }

    /// Once `stopping` is cancelled, it takes no more connections, and returns when those that it has are answered.
    pub async fn serve(self, router: Router, stopping: CancellationToken) -> Result<()> {
        let handle = Handle::new();
        // Without NoDelay, an answer in two writes waits for the client's delayed acknowledgement.
        let mut server = axum_server::from_tcp(self.socket)?.acceptor(NoDelayAcceptor::new()).handle(handle.clone());
        server.http_builder().http1().header_read_timeout(self.client_timeout);
        let (server, service) = (server.http1_only(), router.into_make_service_with_connect_info::<SocketAddr>());
        tokio::spawn(async move {
            stopping.cancelled().await;
            handle.graceful_shutdown(None);
        });
        Ok(match self.tls {
            Some(tls) => server.map(|plain| RustlsAcceptor::new(tls).acceptor(plain)).serve(service).await,
            None => server.serve(service).await,
        }?)
    }
}

async fn load_tls(certificate: &Path, key: &Path) -> Result<RustlsConfig> {
    let loaded = RustlsConfig::from_pem_file(certificate, key).await.with_context(|| {
        format!("cannot use {} with {}; give a certificate and its key as PEM", certificate.display(), key.display())
    })?;
    let mut config = Arc::unwrap_or_clone(loaded.get_inner());
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(RustlsConfig::from_config(Arc::new(config)))
}
