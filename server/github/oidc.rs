//! Lets a workflow upload with the token that GitHub Actions issues to it, and so with no stored secret.

use std::time::{Duration, Instant};

use anyhow::Context;
use gfxboard::gate::Workflow;
use gfxboard::model::{ProjectName, WebLink};
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::access::Secret;
use crate::app::App;
use crate::error::{Error, Result};
use crate::links;
use crate::outbound;
use crate::store::github;
use crate::store::tokens::{Grant, Role};

const KEYS_KEPT: Duration = Duration::from_hours(1);
/// Made-up key ids must not turn into a stream of requests.
const FETCHES_APART: Duration = Duration::from_secs(10);
const UNSOUND: Error =
    Error::Unauthenticated("the OIDC token has expired, or is not from this server's GitHub; ask Actions for another");

pub(super) struct Issuer {
    address: WebLink,
    keys: Mutex<Keys>,
}

#[derive(Default)]
struct Keys {
    set: Option<JwkSet>,
    asked_at: Option<Instant>,
}

#[derive(Deserialize)]
struct Claims {
    aud: String,
    repository_id: String,
    event_name: String,
    #[serde(rename = "ref")]
    reference: String,
    sha: String,
}

/// Our own tokens have no dots.
pub fn is_oidc(token: &Secret) -> bool {
    token.reveal().contains('.')
}

/// The token's audience is the address of the project's page.
pub async fn grant(app: &App, token: &Secret) -> Result<Grant> {
    // Nothing is fetched for a token that would not do even if it were genuine.
    let claimed = jsonwebtoken::dangerous::insecure_decode::<Claims>(token.reveal()).map_err(|_| UNSOUND)?;
    let Claims { aud, repository_id, event_name, reference, sha } = claimed.claims;
    let origin = &app.github.origin;
    let project = aud.rsplit('/').next().and_then(|name| name.parse::<ProjectName>().ok());
    let project = project.filter(|name| aud == format!("{origin}{}", links::project(name))).ok_or_else(|| {
        Error::Forbidden(format!("the OIDC token's audience must be {origin}/p/PROJECT; set GFXBOARD_URL to {origin}"))
    })?;
    let trusted = github::trusted_repository(&mut app.store.read().await?, &project).await?;
    if trusted.is_none_or(|id| id.to_string() != repository_id) {
        return Err(Error::Forbidden(format!(
            "this repository's workflows may not upload to `{project}`; its operator can allow that with \
             `gfxboard-server github oidc {project}`"
        )));
    }
    app.github.issuer.verify(token, claimed.header.kid.as_deref().unwrap_or_default(), &aud).await?;
    Ok(Grant {
        name: "GitHub Actions".to_owned(),
        role: Role::Upload,
        project: Some(project),
        pull_requests_only: false,
        workflow: Some(Workflow::new(&event_name, &reference, &sha)),
        token: None,
    })
}

impl Issuer {
    pub fn new(address: WebLink) -> Self {
        Self { address, keys: Mutex::default() }
    }

    async fn verify(&self, token: &Secret, key: &str, audience: &str) -> Result<()> {
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[self.address.prefix()]);
        validation.set_audience(&[audience]);
        validation.validate_nbf = true;
        jsonwebtoken::decode::<Claims>(token.reveal(), &self.key(key).await?, &validation)
            .map(drop)
            .map_err(|_| UNSOUND)
    }

    async fn key(&self, id: &str) -> Result<DecodingKey> {
        let mut keys = self.keys.lock().await;
        let is_known = keys.set.as_ref().is_some_and(|set| set.find(id).is_some());
        if keys.asked_at.is_none_or(|asked| asked.elapsed() > if is_known { KEYS_KEPT } else { FETCHES_APART }) {
            keys.asked_at = Some(Instant::now());
            match self.fetch().await {
                Ok(set) => keys.set = Some(set),
                Err(error) => tracing::warn!("cannot fetch the keys of {}: {error:#}", self.address),
            }
        }
        let set = keys.set.as_ref().context("the keys for OIDC tokens could not be fetched")?;
        DecodingKey::from_jwk(set.find(id).ok_or(UNSOUND)?).map_err(|_| UNSOUND)
    }

    pub async fn fetch(&self) -> anyhow::Result<JwkSet> {
        #[derive(Deserialize)]
        struct Discovery {
            jwks_uri: String,
        }
        let http = outbound::client(self.address.url())?;
        let discovery = http.get(format!("{}/.well-known/openid-configuration", self.address.prefix()));
        let Discovery { jwks_uri } = discovery.send().await?.error_for_status()?.json().await?;
        Ok(http.get(jwks_uri).send().await?.error_for_status()?.json().await?)
    }
}
