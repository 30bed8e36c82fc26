//! The API. Its routes are spelt as in GitHub's own description of it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, patch, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};

use super::{REPOSITORY_ID, Shared, identity, police};

type Found = Result<Json<Value>, (StatusCode, Json<Value>)>;
/// The owner, the repository and one more.
type Last<T> = Path<(String, String, T)>;
type Parameters = Query<HashMap<String, String>>;

pub fn router(world: &Shared) -> Router<Shared> {
    let token = json!({"token": police::INSTALLATION_TOKEN, "permissions": {}});
    let hook = json!({"url": "https://board.example.org/webhooks/github"});
    Router::new()
        .route("/app/installations/{installation_id}/access_tokens", post(async move || Json(token)))
        .route("/app/hook/config", get(async move || Json(hook)))
        .route("/user", get(async |headers: HeaderMap| Json(json!({"login": login(&headers)}))))
        .route("/repos/{owner}/{repo}", get(repository))
        .route("/repos/{owner}/{repo}/installation", get(installation))
        .route("/repos/{owner}/{repo}/collaborators/{username}/permission", get(permission))
        .route("/repos/{owner}/{repo}/pulls", get(open_pulls))
        .route("/repos/{owner}/{repo}/pulls/{pull_number}", get(pull))
        .route("/repos/{owner}/{repo}/compare/{basehead}", get(compare))
        .route("/repos/{owner}/{repo}/git/matching-refs/{*ref}", get(matching_refs))
        .route("/repos/{owner}/{repo}/statuses/{sha}", post(create_status))
        .route("/repos/{owner}/{repo}/check-runs", post(create_check_run))
        .route("/repos/{owner}/{repo}/check-runs/{check_run_id}", patch(update_check_run))
        .route("/repos/{owner}/{repo}/commits/{ref}/check-runs", get(list_check_runs))
        .route_layer(middleware::from_fn_with_state(Arc::clone(world), police::inspect))
}

fn found(value: Option<&Value>) -> Found {
    value.cloned().map(Json).ok_or_else(|| (StatusCode::NOT_FOUND, Json(json!({"message": "Not Found"}))))
}

fn login(headers: &HeaderMap) -> &str {
    police::bearer(headers).strip_prefix(identity::USER_TOKEN).unwrap_or("maintainer")
}

async fn repository(headers: HeaderMap) -> Json<Value> {
    let login = login(&headers);
    let permissions = json!({"pull": true, "push": login != "stranger", "maintain": login == "maintainer"});
    Json(json!({"id": REPOSITORY_ID, "private": false, "permissions": permissions}))
}

async fn installation(State(world): State<Shared>) -> Json<Value> {
    let checks = if world.lock().unwrap().lacks_permission { "read" } else { "write" };
    let permissions = json!({"checks": checks, "contents": "read", "pull_requests": "read", "merge_queues": "read"});
    Json(json!({"id": 9001, "permissions": permissions, "events": ["pull_request", "push", "merge_group"]}))
}

async fn permission(Path((_, _, login)): Last<String>) -> Json<Value> {
    Json(json!({"permission": if login == "maintainer" { "write" } else { "read" }}))
}

async fn open_pulls(State(world): State<Shared>) -> Json<Value> {
    Json(world.lock().unwrap().pulls.values().filter(|pull| pull["state"] == "open").cloned().collect())
}

async fn pull(State(world): State<Shared>, Path((_, _, number)): Last<u32>) -> Found {
    found(world.lock().unwrap().pulls.get(&number))
}

async fn compare(State(world): State<Shared>, Path((_, _, range)): Last<String>) -> Found {
    found(world.lock().unwrap().comparisons.get(range.split_once("...").unwrap().1))
}

async fn matching_refs(State(world): State<Shared>, Path((_, _, prefix)): Last<String>) -> Json<Value> {
    let matches = |reference: &&Value| reference["ref"].as_str().unwrap().starts_with(&format!("refs/{prefix}"));
    Json(world.lock().unwrap().queue_refs.iter().filter(matches).cloned().collect())
}

async fn create_status(
    State(world): State<Shared>,
    Path((_, _, sha)): Last<String>,
    mut status: Json<Value>,
) -> Json<Value> {
    status["sha"] = json!(sha);
    world.lock().unwrap().statuses.push(status.0.clone());
    status
}

async fn create_check_run(State(world): State<Shared>, Json(changes): Json<Value>) -> Json<Value> {
    let mut world = world.lock().unwrap();
    let mut run = json!({"id": world.check_runs.len(), "output": {"annotations": []}});
    apply(&mut run, &changes);
    world.check_runs.push(run.clone());
    Json(run)
}

async fn update_check_run(
    State(world): State<Shared>,
    Path((_, _, id)): Last<usize>,
    changes: Json<Value>,
) -> Json<Value> {
    let run = &mut world.lock().unwrap().check_runs[id];
    apply(run, &changes);
    Json(run.clone())
}

/// Annotations only ever grow in number, and a conclusion is never cleared.
fn apply(run: &mut Value, changes: &Value) {
    let mut annotations = run["output"]["annotations"].as_array().unwrap().clone();
    annotations.extend(changes["output"]["annotations"].as_array().into_iter().flatten().cloned());
    run.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    run["output"]["annotations_count"] = json!(annotations.len());
    run["output"]["annotations"] = json!(annotations);
}

async fn list_check_runs(
    State(world): State<Shared>,
    Path((_, _, sha)): Last<String>,
    query: Parameters,
) -> Json<Value> {
    let world = world.lock().unwrap();
    let runs = world.check_runs.iter().filter(|run| run["head_sha"] == sha && run["name"] == query["check_name"]);
    Json(json!({"check_runs": runs.collect::<Vec<_>>()}))
}
