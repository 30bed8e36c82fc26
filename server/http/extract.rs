//! Extractors whose refusals are this server's own errors.

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, OriginalUri, Request};
use axum::http::header;
use axum::http::request::Parts;
use gfxboard::model::{JobId, ProjectName, RunId};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::body::RawBody;
use crate::access::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::jobs::Job;
use crate::store::nodes::Node;
use crate::store::projects::Project;
use crate::store::runs::Run;

/// The query string. A parameter with an empty value counts as absent, as forms and CI templates mean it.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + Send, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    fn from_request_parts(parts: &mut Parts, _: &S) -> impl Future<Output = Result<Self>> {
        std::future::ready(parse_pairs(parts.uri.query(), "the query string").map(Self))
    }
}

pub(super) fn parse_pairs<T: DeserializeOwned>(pairs: Option<&str>, place: &str) -> Result<T> {
    let pairs = retain_pairs(pairs, |_, value| !value.is_empty()).finish();
    serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(pairs.as_bytes())).map_err(|error| {
        let cause = error.inner().to_string().replace(" field `", " parameter `");
        match error.path().iter().next() {
            Some(parameter) => Error::Invalid(format!("`{parameter}`: {cause}")),
            None => Error::Invalid(format!("{cause}; add it to {place}")),
        }
    })
}

fn retain_pairs(
    query: Option<&str>,
    keep: impl Fn(&str, &str) -> bool,
) -> form_urlencoded::Serializer<'static, String> {
    let mut kept = form_urlencoded::Serializer::new(String::new());
    kept.extend_pairs(
        form_urlencoded::parse(query.unwrap_or_default().as_bytes()).filter(|(key, value)| keep(key, value)),
    );
    kept
}

/// A JSON body, whatever its `Content-Type` says, since `curl -d` says otherwise.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        RawBody::from_request(request, state).await?.json().map(Self)
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| Error::Invalid(rejection.body_text()))
    }
}

/// The route's `{project}`, which the caller may read.
pub struct InProject(pub Project);

impl FromRequestParts<Arc<App>> for InProject {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Route {
            project: ProjectName,
        }
        let caller = Caller::from_request_parts(parts, app).await?;
        let Path(Route { project }) = Path::from_request_parts(parts, app).await?;
        caller.project(&app.store, &project).await.map(Self)
    }
}

/// The route's `{run}`, which the caller may read.
pub struct InRun(pub Project, pub Run);

impl FromRequestParts<Arc<App>> for InRun {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Route {
            run: i64,
        }
        let caller = Caller::from_request_parts(parts, app).await?;
        let Path(Route { run }) = Path::from_request_parts(parts, app).await?;
        caller.run(&app.store, RunId(run)).await.map(|(project, run)| Self(project, run))
    }
}

/// The route's `{job}`, which the caller may read.
pub struct InJob(pub Project, pub Job);

impl FromRequestParts<Arc<App>> for InJob {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let Path(job) = Path::from_request_parts(parts, app).await?;
        caller.job(&app.store, JobId(job)).await.map(|(project, job)| Self(project, job))
    }
}

/// The route's `{node}`, which the caller may see.
pub struct OnNode(pub Node);

impl FromRequestParts<Arc<App>> for OnNode {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let Path(name) = Path::from_request_parts(parts, app).await?;
        caller.node(&app.store, &name).await.map(Self)
    }
}

/// The address that was asked for, from which answers make their links.
pub struct Here {
    origin: String,
    uri: axum::http::Uri,
}

impl Here {
    pub fn absolute(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// The path of the page of this same list that starts at the cursor.
    pub fn at_cursor(&self, cursor: impl Display) -> String {
        self.with("cursor", cursor)
    }

    /// The path of this same list from its start, with a parameter changed. Empty text takes it away.
    pub fn with(&self, name: &str, value: impl Display) -> String {
        let mut query = retain_pairs(self.uri.query(), |key, _| key != "cursor" && key != name);
        query.extend_pairs(Some((name, value.to_string())).filter(|(_, value)| !value.is_empty()));
        format!("{}?{}", self.uri.path(), query.finish())
    }

    /// The path of the API call that has this page's data, given the one that it has with no parameters.
    pub fn as_api(&self, path: impl Display) -> String {
        format!("/api/v1{path}?{}", self.uri.query().unwrap_or_default())
    }
}

impl FromRequestParts<Arc<App>> for Here {
    type Rejection = !;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, !> {
        let host = parts.headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let origin = match (&app.public_url, host) {
            (Some(url), _) => url.prefix().to_owned(),
            (None, Some(host)) => format!("{}://{host}", app.scheme),
            (None, None) => String::new(),
        };
        Ok(Self { origin, uri: OriginalUri::from_request_parts(parts, app).await?.0 })
    }
}
