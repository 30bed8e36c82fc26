//! How the server reaches GitHub, and who it is there.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gfxboard::model::WebLink;
use gfxboard::suite::Limit;

use super::client::{Client, Credentials, Repository};
use super::oidc::Issuer;
use super::sign_in::OAuth;
use crate::access::Secret;
use crate::outbox::Setback;
use crate::store::projects::Project;

/// Secrets have no options, since other users of the machine can read a command line.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "GitHub (secrets are read from the environment; see docs/github.md)")]
#[group(id = "github-options")]
pub struct Options {
    /// For Enterprise Server, `https://HOST/api/v3`.
    #[arg(long = "github-api-url", env = "GFXBOARD_GITHUB_API_URL", value_name = "URL")]
    #[arg(default_value = "https://api.github.com")]
    api_url: WebLink,
    /// The id of the GitHub App to act as.
    #[arg(long = "github-app-id", env = "GFXBOARD_GITHUB_APP_ID", value_name = "N", requires = "app_key")]
    app_id: Option<u64>,
    /// The App's private key, as GitHub gave it.
    #[arg(long = "github-app-key", env = "GFXBOARD_GITHUB_APP_KEY", value_name = "FILE", requires = "app_id")]
    app_key: Option<PathBuf>,
    /// The App's client id, to let people sign in with GitHub.
    #[arg(long = "github-client-id", env = "GFXBOARD_GITHUB_CLIENT_ID", value_name = "ID")]
    client_id: Option<String>,
    /// Who issues workflows' OIDC tokens, if the API's address does not tell.
    #[arg(long = "github-oidc-issuer", env = "GFXBOARD_GITHUB_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<WebLink>,
    /// How long a commit's checks wait for an expected upload, from the commit's last run.
    #[arg(long = "github-deadline", env = "GFXBOARD_GITHUB_DEADLINE", value_name = "TIME", default_value = "6h")]
    deadline: Limit,
    /// How often GitHub is asked for what a lost webhook would have told.
    #[arg(long = "github-reconcile", env = "GFXBOARD_GITHUB_RECONCILE", value_name = "TIME", default_value = "5m")]
    reconcile: Limit,
}

pub struct GitHub {
    /// `None` without credentials.
    pub(super) client: Option<Client>,
    pub(super) webhook_secret: Option<Secret>,
    pub(super) oauth: Option<OAuth>,
    pub(super) issuer: Issuer,
    site: WebLink,
    /// This server's address, with no slash at its end.
    pub(super) origin: String,
    pub deadline: Duration,
    pub(super) reconcile: Duration,
}

impl GitHub {
    pub fn new(options: Options, origin: &str) -> Result<Self> {
        let credentials = match (options.app_id.zip(options.app_key), secret("GFXBOARD_GITHUB_TOKEN")) {
            (Some(_), Some(_)) => bail!("both a GitHub App and GFXBOARD_GITHUB_TOKEN are set; unset one of them"),
            (Some((id, file)), None) => {
                let advice =
                    || format!("cannot use {}; give the .pem file that GitHub made for the App", file.display());
                let key = gfxboard::suite::read_text(&file).with_context(advice)?;
                Some(Credentials::App(id, octocrab::EncodingKey::from_rsa_pem(key.as_bytes()).with_context(advice)?))
            }
            (None, token) => token.map(Credentials::Token),
        };
        let client = credentials.map(|credentials| Client::new(&options.api_url, credentials)).transpose()?;
        let site = site(&options.api_url)?;
        let oauth = options.client_id.filter(|id| !id.is_empty()).map(|client_id| {
            ensure!(client.is_some(), "signing in with GitHub needs the App too; give --github-app-id");
            let client_secret = secret("GFXBOARD_GITHUB_CLIENT_SECRET");
            let client_secret = client_secret.context("--github-client-id needs GFXBOARD_GITHUB_CLIENT_SECRET")?;
            Ok(OAuth { site: site.clone(), client_id, client_secret })
        });
        Ok(Self {
            oauth: oauth.transpose()?,
            client,
            webhook_secret: secret("GFXBOARD_GITHUB_WEBHOOK_SECRET"),
            issuer: Issuer::new(options.oidc_issuer.map_or_else(|| issuer(&site), Ok)?),
            site,
            origin: origin.to_owned(),
            deadline: options.deadline.duration(),
            reconcile: options.reconcile.duration(),
        })
    }

    pub fn clone_address(&self, repository: &str) -> String {
        format!("{}/{repository}.git", self.site.prefix())
    }

    pub fn offers_sign_in(&self) -> bool {
        self.oauth.is_some()
    }

    /// `None` if the project has no repository there, or the server no credentials.
    pub(super) async fn repository(&self, project: &Project) -> Result<Option<Repository<'_>>, Setback> {
        let (Some(client), Some(name)) = (&self.client, &project.settings.github) else { return Ok(None) };
        Ok(Some(client.repository(name).await?))
    }
}

fn secret(variable: &str) -> Option<Secret> {
    std::env::var(variable).ok().map(|text| Secret::presented(&text)).filter(|secret| !secret.reveal().is_empty())
}

/// Where people use the GitHub whose API this is.
fn site(api: &WebLink) -> Result<WebLink> {
    let on_server = api.prefix().strip_suffix("/api/v3").map(str::to_owned);
    Ok(on_server.unwrap_or_else(|| api.prefix().replacen("://api.", "://", 1)).parse()?)
}

fn issuer(site: &WebLink) -> Result<WebLink> {
    let address = match site.url().host_str().unwrap_or_default() {
        "github.com" => "https://token.actions.githubusercontent.com".to_owned(),
        host if host.ends_with(".ghe.com") => format!("https://token.actions.{host}"),
        _ => format!("{}/_services/token", site.prefix()),
    };
    Ok(address.parse()?)
}
