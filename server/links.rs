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

/// A test's history, headed by its result in a run.
pub fn test(name: &ProjectName, suite: &SuiteName, test: &str, run: RunId) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.append_pair("suite", suite.as_str()).append_pair("test", test);
    format!("{}/test?{}&run={run}", project(name), query.finish())
}

pub fn job(id: JobId) -> String {
    format!("/jobs/{id}")
}

pub fn node(name: &NodeName) -> String {
    format!("/nodes/{name}")
}

pub fn sign_in(code: &str) -> String {
    format!("/sign-in/{code}")
}
