//! Signs people in with GitHub, with rights that follow theirs in each project's repository.

use std::collections::BTreeMap;

use anyhow::Context;
use axum::http::header;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use gfxboard::model::WebLink;
use serde::Deserialize;
use url::Url;

use super::client::{CallError, Client};
use crate::access::{Secret, sign_in};
use crate::app::App;
use crate::error::{Error, Result};
use crate::outbound;
use crate::store::projects;
use crate::store::sessions::Member;
use crate::store::tokens::Role;

pub const CALLBACK: &str = "/sign-in/github/callback";
const FAILED: Error = Error::Unauthenticated("signing in with GitHub was refused or took too long; start again");

pub(super) struct OAuth {
    pub site: WebLink,
    pub client_id: String,
    pub client_secret: Secret,
}

fn configured(app: &App) -> Result<(&OAuth, &Client)> {
    app.github.oauth.as_ref().zip(app.github.client.as_ref()).ok_or_else(|| {
        Error::NotFound("this server is not set up for signing in with GitHub; sign in with a token".to_owned())
    })
}

/// It serves as both the state and the PKCE challenge.
fn challenge(verifier: &Secret) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(verifier.hash())
}

/// Returns a secret for the browser to keep, and where to send it.
pub fn begin(app: &App) -> Result<(Secret, Url)> {
    let (oauth, _) = configured(app)?;
    let verifier = Secret::generate("")?;
    let query = [
        ("client_id", oauth.client_id.clone()),
        ("redirect_uri", format!("{}{CALLBACK}", app.github.origin)),
        ("state", challenge(&verifier)),
        ("code_challenge", challenge(&verifier)),
        ("code_challenge_method", "S256".to_owned()),
    ];
    let address = Url::parse_with_params(&format!("{}/login/oauth/authorize", oauth.site.prefix()), query);
    Ok((verifier, address.context("GitHub's address is wrong")?))
}

#[derive(Deserialize)]
pub struct Callback {
    code: Option<String>,
    state: Option<String>,
}

/// Returns the new session. The person's GitHub token is not kept.
pub async fn finish(app: &App, verifier: Option<Secret>, callback: Callback) -> Result<Secret> {
    #[derive(Deserialize)]
    struct User {
        login: String,
    }
    let (oauth, client) = configured(app)?;
    let verifier = verifier.filter(|verifier| callback.state == Some(challenge(verifier))).ok_or(FAILED)?;
    let token = oauth.exchange(&app.github.origin, &callback.code.ok_or(FAILED)?, &verifier).await?.ok_or(FAILED)?;
    let user = client.as_user(&token).map_err(anyhow::Error::new)?;
    let User { login } = user.get(&["user"]).await.map_err(anyhow::Error::new)?;

    let (all, mut roles) = (projects::all(&mut app.store.read().await?).await?, BTreeMap::new());
    for project in all {
        if let Some(repository) = &project.settings.github
            && let Some(role) = role(&user, repository).await.map_err(anyhow::Error::new)?
        {
            roles.insert(project.name, role);
        }
    }
    sign_in::as_member(&app.store, Member { login, roles }).await
}

/// That anyone can read a public repository gives nobody its private project.
async fn role(user: &Client, repository: &str) -> Result<Option<Role>, CallError> {
    #[derive(Deserialize)]
    struct Seen {
        private: bool,
        #[serde(default)]
        permissions: BTreeMap<String, bool>,
    }
    let seen: Seen = match user.repository(repository).await?.get(&[], &[]).await {
        Err(CallError::Answered { status, .. }) if !status.is_server_error() => return Ok(None),
        seen => seen?,
    };
    let may = |right| seen.permissions.get(right) == Some(&true);
    if may("admin") || may("maintain") {
        return Ok(Some(Role::Admin));
    }
    Ok((may("push") || may("triage") || seen.private && may("pull")).then_some(Role::Read))
}

impl OAuth {
    /// GitHub refuses a code with a 200 that has no token.
    async fn exchange(&self, origin: &str, code: &str, verifier: &Secret) -> anyhow::Result<Option<Secret>> {
        #[derive(Deserialize)]
        struct Answer {
            access_token: Option<String>,
        }
        let request =
            outbound::client(self.site.url())?.post(format!("{}/login/oauth/access_token", self.site.prefix()));
        let request = request.header(header::ACCEPT, "application/json").json(&serde_json::json!({
            "client_id": self.client_id,
            "client_secret": self.client_secret.reveal(),
            "code": code,
            "code_verifier": verifier.reveal(),
            "redirect_uri": format!("{origin}{CALLBACK}"),
        }));
        let answer: Answer = request.send().await?.error_for_status()?.json().await?;
        Ok(answer.access_token.map(|token| Secret::presented(&token)))
    }
}
