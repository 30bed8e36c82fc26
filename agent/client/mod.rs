//! Calls to a gfxboard server.

mod error;
mod fleet;
mod oidc;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backon::{ExponentialBuilder, Retryable};
pub use error::CallError;
pub use fleet::Pauses;
use gfxboard::api::{self, UploadQuery};
use gfxboard::model::{ProjectName, WebLink};
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Certificate, RequestBuilder, Response, redirect};
use serde::de::DeserializeOwned;

use crate::outgoing::Parcel;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Long enough to send the largest upload over a slow link.
const CALL_PATIENCE: Duration = Duration::from_mins(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_mins(2);

/// The token has no option, since other users of the node can read a command line.
#[derive(clap::Args)]
pub struct Connection {
    /// The server's address. The token is read from `GFXBOARD_TOKEN`
    #[arg(long, env = "GFXBOARD_URL", value_name = "URL")]
    url: Option<String>,
    /// How often to try again when the server is unreachable or busy. The default waits about a minute in all
    #[arg(long, env = "GFXBOARD_RETRIES", value_name = "N", default_value_t = 7)]
    upload_retries: usize,
    /// A PEM file with the private CA that signed the server's certificate, to trust in place of the system's
    #[arg(long, env = "GFXBOARD_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub struct Client {
    http: reqwest::Client,
    server: WebLink,
    retries: usize,
    /// Where tokens come from, if none was given.
    actions: Option<oidc::Actions>,
}

impl Client {
    pub fn new(connection: &Connection) -> Result<Self> {
        let client = Self::for_reading(connection)?;
        ensure!(
            token().is_some() || client.actions.is_some(),
            "no token is given; set GFXBOARD_TOKEN to one from `gfxboard-server token create`, \
             or in GitHub Actions give the job the permission `id-token: write`"
        );
        Ok(client)
    }

    /// A public project can be read with no token.
    pub fn for_reading(connection: &Connection) -> Result<Self> {
        let url = connection.url.as_deref().filter(|url| !url.is_empty());
        let server: WebLink = url.context("no server is given; set GFXBOARD_URL to its address")?.trim().parse()?;
        let (mut headers, mut actions) = (HeaderMap::new(), None);
        headers.insert(api::PROTOCOL_HEADER, api::PROTOCOL.into());
        if let Some(token) = token() {
            let authorization = HeaderValue::from_str(&format!("Bearer {}", token.trim()));
            let mut authorization =
                authorization.context("GFXBOARD_TOKEN holds more than a token; set it to the token alone")?;
            authorization.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, authorization);
        } else {
            actions = oidc::Actions::offered();
        }
        let mut http = builder(&server).default_headers(headers);
        if let Some(file) = &connection.ca_file {
            http = http.tls_certs_only(authorities(file)?);
        }
        Ok(Self { http: http.build()?, server, retries: connection.upload_retries, actions })
    }

    /// Finds a wrong token or project before hours of tests. A server that is merely down stops nothing.
    pub async fn check_access(&self, project: &ProjectName) -> Result<()> {
        let request = self.http.get(self.address(&format!("projects/{project}"))).timeout(CONNECT_PATIENCE);
        match send::<api::Project>(request.headers(self.workflow_token(project).await?)).await {
            Err(error) if !error.is_transient() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Safe to repeat: the server stores one run for each key.
    pub async fn upload(
        &self,
        project: &ProjectName,
        query: &UploadQuery,
        key: &str,
        parcel: &Parcel,
    ) -> Result<api::Run> {
        let address = self.address(&format!("projects/{project}/runs?{}", serde_html_form::to_string(query)?));
        let token = self.workflow_token(project).await?;
        let request = || self.http.post(&address).headers(token.clone()).header("idempotency-key", key);
        Ok(self.call(|| request().multipart(parcel.form())).await?)
    }

    /// Reads something of a project's.
    pub async fn ask<T: DeserializeOwned>(&self, project: &ProjectName, path: &str) -> Result<T> {
        let (address, token) =
            (self.address(&format!("projects/{project}/{path}")), self.workflow_token(project).await?);
        Ok(self.call(|| self.http.get(&address).headers(token.clone())).await?)
    }

    /// The header with a fresh OIDC token, or none if a token was given.
    async fn workflow_token(&self, project: &ProjectName) -> Result<HeaderMap> {
        let Some(actions) = &self.actions else { return Ok(HeaderMap::new()) };
        let token = actions.token(&format!("{}/p/{project}", self.server.prefix())).await?;
        Ok(HeaderMap::from_iter([(header::AUTHORIZATION, format!("Bearer {token}").try_into()?)]))
    }

    fn address(&self, path: &str) -> String {
        format!("{}/api/v1/{path}", self.server.prefix())
    }

    async fn call<T: DeserializeOwned>(&self, request: impl Fn() -> RequestBuilder) -> Result<T, CallError> {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(400))
            .with_max_delay(LONGEST_PAUSE)
            .with_max_times(self.retries)
            .with_jitter();
        (|| send(request()))
            .retry(pauses)
            .when(CallError::is_transient)
            .adjust(|error, pause| {
                Some(pause?.max(error.requested_pause().unwrap_or_default().min(LONGEST_REQUESTED_PAUSE)))
            })
            .notify(|error, pause| eprintln!("{error}; trying again in {:.1} s", pause.as_secs_f32()))
            .await
    }
}

fn token() -> Option<String> {
    std::env::var("GFXBOARD_TOKEN").ok().filter(|token| !token.trim().is_empty())
}

fn authorities(file: &Path) -> Result<Vec<Certificate>> {
    let advice = || format!("cannot use {}; give the CA's certificate as PEM", file.display());
    let text = gfxboard::suite::read_text(file).with_context(advice)?;
    Certificate::from_pem_bundle(text.as_bytes()).ok().filter(|found| !found.is_empty()).with_context(advice)
}

fn builder(address: &WebLink) -> reqwest::ClientBuilder {
    let http = reqwest::Client::builder()
        .user_agent(concat!("gfxboard-agent/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .timeout(CALL_PATIENCE);
    // A bare container has no root certificates, and loading them takes longer than a small upload.
    if address.url().scheme() == "http" { http.tls_certs_only([]) } else { http }
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, CallError> {
    read(answer(request).await?).await
}

async fn answer(request: RequestBuilder) -> Result<Response, CallError> {
    let response = request.send().await?;
    if response.status().is_success() { Ok(response) } else { Err(CallError::refused(response).await) }
}

async fn read<T: DeserializeOwned>(response: Response) -> Result<T, CallError> {
    serde_json::from_slice(&response.bytes().await?).map_err(CallError::NotGfxboard)
}
