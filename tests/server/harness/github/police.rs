//! What every call to the API must get past: credentials, GitHub's schemas and limits, and planned mishaps.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Mishap, Shared, TOKEN, identity};

pub const INSTALLATION_TOKEN: &str = "installation-token";

static OPERATIONS: LazyLock<Value> = LazyLock::new(|| {
    let file = std::env::var("GFXBOARD_TEST_GITHUB_API")
        .expect("`./dev test` installs GitHub's schemas and sets GFXBOARD_TEST_GITHUB_API");
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
});

pub async fn inspect(State(world): State<Shared>, route: MatchedPath, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let operation = format!("{} {}", parts.method, route.as_str().trim_start_matches("/api/v3").replace('*', ""));
    let is_write = !parts.method.is_safe() && operation.contains("/repos/");
    let mut verdict = authorise(&operation, &parts).and_then(|()| validate(&operation, &parts, &body));
    let mishap = {
        let mut world = world.lock().unwrap();
        if world.is_down {
            return (StatusCode::SERVICE_UNAVAILABLE, "<html>Unicorn!</html>").into_response();
        }
        if is_write && world.limited_until.is_some_and(|until| Instant::now() < until) {
            verdict = Err("it came before Retry-After had passed".to_owned());
        }
        if let Err(violation) = verdict {
            world.violations.push(format!("{operation}: {violation}"));
            eprintln!("GitHub refuses {operation}: {violation}");
            return (StatusCode::UNPROCESSABLE_ENTITY, axum::Json(json!({"message": violation}))).into_response();
        }
        let mishap = world.mishaps.pop_front_if(|_| is_write);
        if let Some(Mishap::Limit) = mishap {
            world.limited_until = Some(Instant::now() + Duration::from_secs(1));
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "slow down").into_response();
        }
        mishap
    };
    let response = next.run(Request::from_parts(parts, Body::from(body))).await;
    if mishap.is_some() { (StatusCode::BAD_GATEWAY, "<html>Bad gateway</html>").into_response() } else { response }
}

pub fn bearer(headers: &axum::http::HeaderMap) -> &str {
    headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")).unwrap_or_default()
}

fn authorise(operation: &str, parts: &Parts) -> Result<(), String> {
    let token = bearer(&parts.headers);
    let is_allowed = if operation.contains(" /app/") || operation.ends_with("/installation") {
        identity::is_apps(token)
    } else if operation.contains("check-runs") {
        token == INSTALLATION_TOKEN
    } else {
        [TOKEN, INSTALLATION_TOKEN].contains(&token) || token.starts_with(identity::USER_TOKEN)
    };
    let has_agent = parts.headers.contains_key("user-agent");
    (is_allowed && has_agent).ok_or_else(|| "wrong credentials, or no User-Agent".to_owned())
}

fn validate(operation: &str, parts: &Parts, body: &[u8]) -> Result<(), String> {
    let known = OPERATIONS.get(operation).ok_or("GitHub has no such operation")?;
    for (name, _) in url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
        if !known["query"].as_array().unwrap().contains(&json!(name)) {
            return Err(format!("it has no parameter {name}"));
        }
    }
    if parts.method.is_safe() {
        return Ok(());
    }
    let body: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.set_default_draft(boon::Draft::V4);
    compiler.add_resource("urn:body", known["body"].clone()).unwrap();
    let schema = compiler.compile("urn:body", &mut schemas).unwrap();
    schemas.validate(&body, schema).map_err(|error| format!("{error:#}"))?;

    // The schemas leave these out.
    let text = |pointer| body.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let fits = text("/output/summary").len() <= 65_535 && text("/description").chars().count() <= 140;
    fits.ok_or_else(|| "a summary or a description is too long".to_owned())
}
