//! Calls to GitHub's API. Each is made once: the outbox decides when to try again.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock};

use axum::http::{HeaderMap, StatusCode};
use gfxboard::model::WebLink;
use jiff::{SignedDuration, Timestamp};
use moka::sync::Cache;
use octocrab::Octocrab;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::access::Secret;
use crate::outbound;
use crate::outbox::Setback;

/// What GitHub asks for when it reports a limit and names no time.
const USUAL_REST: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_REST: SignedDuration = SignedDuration::from_hours(1);

pub(super) enum Credentials {
    Token(Secret),
    App(u64, octocrab::EncodingKey),
}

pub(super) struct Client {
    crab: Arc<Octocrab>,
    /// For an App, a client for each repository, which keeps and renews its installation's token.
    installations: Option<Cache<String, Arc<Octocrab>>>,
    /// In milliseconds since 1970. A limit that one lane meets holds for the other too.
    quiet_until: AtomicI64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    #[error("GitHub's rate limit is reached")]
    Limited(SignedDuration),
    #[error("GitHub answered {status}: {message}{}", cure(*.status))]
    Answered { status: StatusCode, message: String },
    #[error("no usable answer came from GitHub: {0}")]
    Unanswered(String),
}

fn cure(status: StatusCode) -> &'static str {
    match status.as_u16() {
        301 | 307 => "; if the repository has moved, give its new name with `gfxboard-server project set --github`",
        401 | 403 | 404 => "; `gfxboard-server github check` tests the credentials and their rights",
        _ => "",
    }
}

impl CallError {
    /// Whether GitHub has nothing at that address, or nothing that it can give.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Answered { status: StatusCode::NOT_FOUND | StatusCode::UNPROCESSABLE_ENTITY, .. })
    }
}

impl From<octocrab::Error> for CallError {
    fn from(error: octocrab::Error) -> Self {
        let octocrab::Error::GitHub { source, .. } = error else {
            // octocrab's own message can hold a backtrace.
            let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
            return Self::Unanswered(root.map_or_default(ToString::to_string));
        };
        let octocrab::GitHubError { status_code, message, errors, headers, .. } = *source;
        let details = errors.map_or_default(|errors| format!(" {}", Value::from(errors)));
        refusal(status_code, &headers.unwrap_or_default(), message + &details)
    }
}

fn refusal(status: StatusCode, headers: &HeaderMap, message: String) -> CallError {
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let rest = number("retry-after").or(reset.map(|reset| reset.saturating_sub(Timestamp::now().as_second())));
    let is_limit = status == StatusCode::TOO_MANY_REQUESTS || message.contains("rate limit");
    match rest.map(SignedDuration::from_secs).or(is_limit.then_some(USUAL_REST)) {
        Some(rest) => CallError::Limited(rest.clamp(SignedDuration::ZERO, LONGEST_REST)),
        None => CallError::Answered { status, message },
    }
}

impl From<CallError> for Setback {
    fn from(error: CallError) -> Self {
        let cause = error.to_string();
        match error {
            CallError::Limited(rest) => Self::Unavailable { cause, retry_after: Some(rest) },
            CallError::Answered { status: StatusCode::UNAUTHORIZED, .. } => {
                Self::Unavailable { cause, retry_after: None }
            }
            CallError::Answered { status: StatusCode::UNPROCESSABLE_ENTITY, .. } => Self::Refused(cause),
            // Even an outage may concern one request alone, which must not hold up the rest.
            _ => Self::Failed(cause),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Identified {
    pub id: i64,
}

impl Client {
    pub fn new(api: &WebLink, credentials: Credentials) -> anyhow::Result<Self> {
        let builder = Octocrab::builder().base_uri(api.prefix())?;
        let (builder, installations) = match credentials {
            Credentials::Token(token) => (builder.personal_token(token.reveal().to_owned()), None),
            Credentials::App(id, key) => (builder.app(id.into(), key), Some(Cache::new(1000))),
        };
        let crab = Arc::new(builder.build_with_reqwest(outbound::client(api.url())?)?);
        Ok(Self { crab, installations, quiet_until: AtomicI64::new(0) })
    }

    pub fn is_app(&self) -> bool {
        self.installations.is_some()
    }

    /// Asks as the App itself, or as the token's owner.
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, CallError> {
        self.call(&self.crab, &route(path.iter().copied(), &[]), Request::Get).await
    }

    pub async fn repository(&self, name: &str) -> Result<Repository<'_>, CallError> {
        let as_of = |crab| Repository { client: self, crab, name: name.to_owned() };
        let Some(installations) = &self.installations else { return Ok(as_of(Arc::clone(&self.crab))) };
        if let Some(known) = installations.get(name) {
            return Ok(as_of(known));
        }
        let Identified { id } = as_of(Arc::clone(&self.crab)).get(&["installation"], &[]).await?;
        let crab = Arc::new(self.crab.installation(id.unsigned_abs().into())?);
        installations.insert(name.to_owned(), Arc::clone(&crab));
        Ok(as_of(crab))
    }

    /// Acts with a person's own token, whose rate limit is not ours.
    pub fn as_user(&self, token: &Secret) -> Result<Self, CallError> {
        let crab = Arc::new(self.crab.user_access_token(token.reveal().to_owned())?);
        Ok(Self { crab, installations: None, quiet_until: AtomicI64::new(0) })
    }

    async fn call<T: DeserializeOwned>(
        &self,
        crab: &Octocrab,
        route: &str,
        request: Request<'_>,
    ) -> Result<T, CallError> {
        let now = || Timestamp::now().as_millisecond();
        let rest = self.quiet_until.load(Ordering::Relaxed) - now();
        if rest > 0 {
            return Err(CallError::Limited(SignedDuration::from_millis(rest)));
        }
        let answer = send(crab, route, request).await;
        if let Err(CallError::Limited(rest)) = &answer {
            self.quiet_until.fetch_max(now() + rest.as_secs() * 1000, Ordering::Relaxed);
        }
        answer
    }
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Get,
    Post(&'a Value),
    Patch(&'a Value),
}

/// It reads the response itself, since octocrab loses the status of an error that is not JSON, such as a proxy's.
async fn send<T: DeserializeOwned>(crab: &Octocrab, route: &str, request: Request<'_>) -> Result<T, CallError> {
    let response = match request {
        Request::Get => Box::pin(crab._get(route)).await,
        Request::Post(body) => Box::pin(crab._post(route, Some(body))).await,
        Request::Patch(body) => Box::pin(crab._patch(route, Some(body))).await,
    }?;
    let (status, headers) = (response.status(), response.headers().clone());
    let body = crab.body_to_string(response).await?;
    if status.is_success() {
        return serde_json::from_str(&body).map_err(|error| CallError::Unanswered(error.to_string()));
    }
    let problem: Value = serde_json::from_str(&body).unwrap_or_default();
    let details = problem.get("errors").map_or_default(|errors| format!(" {errors}"));
    Err(refusal(status, &headers, format!("{}{details}", problem["message"].as_str().unwrap_or("no reason given"))))
}

/// Each segment and parameter is escaped, so that a branch's name stays a name.
fn route<'a>(path: impl Iterator<Item = &'a str>, query: &[(&str, &str)]) -> String {
    static ROOT: LazyLock<Url> = LazyLock::new(|| Url::parse("x:/").expect("it is a URL"));
    let mut url = ROOT.clone();
    url.path_segments_mut().expect("it has a path").pop_if_empty().extend(path);
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url[url::Position::BeforePath..].to_owned()
}

/// Its paths start after `/repos/OWNER/REPO`.
pub(super) struct Repository<'a> {
    pub client: &'a Client,
    crab: Arc<Octocrab>,
    name: String,
}

impl Repository<'_> {
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T, CallError> {
        self.call(path, query, Request::Get).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &Value) -> Result<T, CallError> {
        self.call(path, &[], Request::Post(body)).await
    }

    pub async fn patch<T: DeserializeOwned>(&self, path: &[&str], body: &Value) -> Result<T, CallError> {
        self.call(path, &[], Request::Patch(body)).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        request: Request<'_>,
    ) -> Result<T, CallError> {
        let route = route(["repos"].into_iter().chain(self.name.split('/')).chain(path.iter().copied()), query);
        let answer = self.client.call(&self.crab, &route, request).await;
        // The App may have been installed anew, or given other rights.
        if let (Err(CallError::Answered { status, .. }), Some(installations)) = (&answer, &self.client.installations)
            && status.is_client_error()
        {
            installations.invalidate(&self.name);
        }
        answer
    }
}
