//! A loopback proxy that breaks connections on request.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

pub struct Proxy {
    pub url: String,
    cut: Arc<Notify>,
    answers_to_lose: Arc<AtomicU32>,
}

impl Proxy {
    /// It lasts as long as the test's runtime.
    pub async fn to(server_url: &str) -> Self {
        let server: SocketAddr = server_url.trim_start_matches("http://").parse().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy = Self { url, cut: Arc::default(), answers_to_lose: Arc::default() };
        let (cut, losses) = (Arc::clone(&proxy.cut), Arc::clone(&proxy.answers_to_lose));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (cut, losses) = (Arc::clone(&cut), Arc::clone(&losses));
                tokio::spawn(async move {
                    tokio::select! {
                        _ = relay(client, server, &losses) => {}
                        () = cut.notified() => {}
                    }
                });
            }
        });
        proxy
    }

    /// Closes every open connection, whatever is under way on it.
    pub fn cut(&self) {
        self.cut.notify_waiters();
    }

    /// Lets the server hand out its next job or store its next run, and keeps that answer from the caller.
    pub fn lose_an_answer(&self) {
        self.answers_to_lose.fetch_add(1, Ordering::Relaxed);
    }
}

async fn relay(mut client: TcpStream, server: SocketAddr, losses: &AtomicU32) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut requests, mut to_client), (mut answers, mut to_server)) = (client.split(), server.split());
    let answering = async {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = answers.read(&mut buffer).await?;
            let text = String::from_utf8_lossy(&buffer[..length]);
            let matters = text.contains("\"leave_out\"") || text.starts_with("HTTP/1.1 201");
            let lose = || losses.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
            if length == 0 || (matters && lose()) {
                return Ok(());
            }
            to_client.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        sent = io::copy(&mut requests, &mut to_server) => sent.map(drop),
        answered = answering => answered,
    }
}
