//! Signing in and out.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};

use super::{Frame, words};
use crate::access::{Caller, Secret, sign_in};
use crate::app::App;
use crate::error::Result;
use crate::github;
use crate::github::sign_in::Callback;
use crate::http::body::FormBody;
use crate::http::extract::{Path, Query};
use crate::http::{AppState, SESSION_COOKIE};

const GITHUB_COOKIE: &str = "gfxboard_github";

#[derive(Template, WebTemplate)]
#[template(path = "sign_in.html")]
pub struct SignInPage {
    pub(super) frame: Frame,
    /// The page that needed a sign-in.
    pub next: Option<String>,
    pub refusal: Option<String>,
    pub offers_github: bool,
}

pub async fn form(State(app): AppState, caller: Caller) -> SignInPage {
    SignInPage { frame: Frame::new(caller), next: None, refusal: None, offers_github: app.github.offers_sign_in() }
}

#[derive(serde::Deserialize)]
pub struct Credentials {
    token: String,
    next: Option<String>,
}

pub async fn with_token(
    State(app): AppState,
    jar: CookieJar,
    FormBody(form): FormBody<Credentials>,
) -> Result<Response> {
    let session = sign_in::with_token(&app.store, &Secret::presented(&form.token)).await?;
    signed_in(&app, jar, &session, form.next.as_deref().filter(|next| is_own_page(next)).unwrap_or("/"))
}

pub async fn with_link(State(app): AppState, jar: CookieJar, Path(code): Path<String>) -> Result<Response> {
    signed_in(&app, jar, &sign_in::with_link(&app.store, &Secret::presented(&code)).await?, "/")
}

#[derive(serde::Deserialize)]
pub struct Destination {
    next: Option<String>,
}

/// The cookie ties GitHub's answer to the browser that asked for it.
pub async fn to_github(
    State(app): AppState,
    jar: CookieJar,
    Query(to): Query<Destination>,
) -> Result<impl IntoResponse> {
    let (verifier, address) = github::sign_in::begin(&app)?;
    let next = to.next.filter(|next| is_own_page(next)).unwrap_or_else(|| "/".to_owned());
    let cookie = cookie(&app, GITHUB_COOKIE, format!("{}{next}", verifier.reveal()));
    Ok((jar.add(cookie), Redirect::to(address.as_str())))
}

pub async fn from_github(State(app): AppState, jar: CookieJar, Query(callback): Query<Callback>) -> Result<Response> {
    let kept = jar.get(GITHUB_COOKIE).map_or_default(|cookie| cookie.value().to_owned());
    let (verifier, next) = kept.find('/').map(|slash| kept.split_at(slash)).unzip();
    let session = github::sign_in::finish(&app, verifier.map(Secret::presented), callback).await?;
    let jar = jar.remove(Cookie::build(GITHUB_COOKIE).path("/"));
    signed_in(&app, jar, &session, next.filter(|next| is_own_page(next)).unwrap_or("/"))
}

pub async fn sign_out(State(app): AppState, jar: CookieJar) -> Result<impl IntoResponse> {
    if let Some(cookie) = jar.get(SESSION_COOKIE) {
        sign_in::end(&app.store, &Secret::presented(cookie.value())).await?;
    }
    Ok((jar.remove(Cookie::build(SESSION_COOKIE).path("/")), Redirect::to("/")))
}

fn signed_in(app: &App, jar: CookieJar, session: &Secret, next: &str) -> Result<Response> {
    let cookie = Cookie::build(cookie(app, SESSION_COOKIE, session.reveal().to_owned()))
        .max_age(sign_in::SESSION_LIFETIME.unsigned_abs().try_into().map_err(anyhow::Error::new)?);
    Ok((jar.add(cookie), Redirect::to(next)).into_response())
}

fn cookie(app: &App, name: &'static str, value: String) -> Cookie<'static> {
    let is_secure = app.public_url.as_ref().map_or(app.scheme, |url| url.url().scheme()) == "https";
    Cookie::build((name, value)).path("/").http_only(true).same_site(SameSite::Lax).secure(is_secure).build()
}

/// A browser reads `//host` and `/\host` as another site.
fn is_own_page(path: &str) -> bool {
    path.starts_with('/') && !path[1..].starts_with(['/', '\\']) && path.bytes().all(|byte| byte.is_ascii_graphic())
}
