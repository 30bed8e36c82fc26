//! The paths of pages and files.

use gfxboard::model::{JobId, NodeName, Outcome, ProjectName, RunId, SuiteName};

use crate::store::uploads::FileId;

pub fn project(name: &ProjectName) -> String {
    format!("/p/{name}")
}

pub fn run(id: RunId) -> String {
    format!("/runs/{id}")
}

pub fn results(id: RunId, outcome: Outcome) -> String {
    format!("{}?outcome={outcome}", run(id))
}

pub fn file(run: RunId, file: FileId) -> String {
    format!("/api/v1/runs/{run}/files/{file}")
}

pub fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>) -> String {
    format!("{path}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

/// A test's history, headed by its result in a run if one is given.
pub fn test(name: &ProjectName, suite: &SuiteName, test: &str, run: impl Into<Option<RunId>>) -> String {
    let run = run.into().map(|run| run.to_string());
    let pairs = [("suite", suite.as_str()), ("test", test)].into_iter().chain(run.as_deref().map(|run| ("run", run)));
    with_query(&format!("{}/test", project(name)), pairs)
}

/// A run's log, at a test's failure.
pub fn log(id: RunId, test: &str) -> String {
    with_query(&format!("{}/log", run(id)), [("test", test)])
}

pub fn pull_request(name: &ProjectName, number: u32) -> String {
    format!("{}/pulls/{number}", project(name))
}

pub fn comparison(name: &ProjectName, old: RunId, new: RunId) -> String {
    format!("{}/compare?old={old}&new={new}", project(name))
}

pub fn job(id: JobId) -> String {
    format!("/jobs/{id}")
}

pub fn bisect(id: gfxboard::api::BisectId) -> String {
    format!("/bisects/{id}")
}

pub fn destinations(name: &ProjectName) -> String {
    format!("{}/destinations", project(name))
}

pub fn node(name: &NodeName) -> String {
    format!("/nodes/{name}")
}

pub fn sign_in(code: &str) -> String {
    format!("/sign-in/{code}")
}
