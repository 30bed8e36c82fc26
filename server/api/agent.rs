//! The calls that daemons make. `gfxboard::api::fleet` specifies them.

use std::sync::Arc;

use axum::Json;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Request, State};
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use gfxboard::api::fleet::{Claim, Heartbeat, LogQuery, LogReceipt, Orders, Registration, Release, Welcome};

use super::upload;
use crate::access::Agent;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::body::RawBody;
use crate::http::extract::{Body, Here, Path, Query};
use crate::http::{AppState, Routes};
use crate::queue::{self, leases, nodes};
use crate::store::leases::Lease;

pub fn routes() -> Routes {
    Routes::default()
        .post("/register", register)
        .post("/claim", claim)
        .post("/heartbeat", heartbeat)
        .post("/leases/{lease}/log", log)
        .post("/leases/{lease}/result", result.layer(DefaultBodyLimit::disable()))
        .post("/leases/{lease}/release", release)
}

/// The route's `{lease}`, which is the calling agent's.
struct Held(Lease);

impl FromRequestParts<Arc<App>> for Held {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let agent = Agent::from_request_parts(parts, app).await?;
        let Path(id) = Path::from_request_parts(parts, app).await?;
        leases::held_by(app, &agent, id).await.map(Self)
    }
}

async fn register(State(app): AppState, agent: Agent, Body(registration): Body<Registration>) -> Result<Json<Welcome>> {
    Ok(Json(nodes::register(&app, &agent, registration).await?))
}

async fn claim(State(app): AppState, agent: Agent, Body(claim): Body<Claim>) -> Result<Response> {
    let assignment = queue::claim(&app, &agent, &claim).await?;
    Ok(assignment.map_or_else(|| StatusCode::NO_CONTENT.into_response(), |assignment| Json(assignment).into_response()))
}

async fn heartbeat(State(app): AppState, agent: Agent, Body(beat): Body<Heartbeat>) -> Result<Json<Orders>> {
    Ok(Json(nodes::heartbeat(&app, &agent, beat).await?))
}

async fn log(
    State(app): AppState,
    Held(lease): Held,
    Query(LogQuery { offset }): Query<LogQuery>,
    RawBody(bytes): RawBody,
) -> Result<Json<LogReceipt>> {
    Ok(Json(leases::append_log(&app, &lease, offset, &bytes).await?))
}

async fn result(State(app): AppState, here: Here, request: Request) -> Result<impl IntoResponse> {
    let (mut parts, body) = request.into_parts();
    let admitted = async {
        let Held(lease) = Held::from_request_parts(&mut parts, &app).await?;
        let Query(query) = Query::from_request_parts(&mut parts, &app).await?;
        leases::result(&app, &lease, query).await
    };
    let admitted = admitted.await;
    upload::take(&app, &here, parts, body, admitted).await
}

async fn release(State(app): AppState, Held(lease): Held, Body(release): Body<Release>) -> Result<StatusCode> {
    leases::release(&app, &lease, release).await?;
    Ok(StatusCode::NO_CONTENT)
}
