//! Jobs, nodes and the settings that start jobs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gfxboard::api::{self, GpuEvent, JobRequest, JobTry, Page, RerunRequest};
use schemars::JsonSchema;

use super::calls::Calls;
use super::whole;
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::{Body, Here, InJob, InProject, InRun, OnNode, Query};
use crate::links;
use crate::queue::node_view::{self, NodeView};
use crate::queue::settings::{self, Changes, Current};
use crate::queue::view::{self, Filter, JobView};
use crate::queue::{nodes, requests};
use crate::store::jobs::Job;
use crate::store::leases::Lease;
use crate::store::projects::Project;

type Created<T> = (StatusCode, Json<T>);

pub fn calls() -> Calls {
    Calls::default()
        .get("/v1/projects/{project}/settings", show_settings, "Show a project's settings")
        .patch("/v1/projects/{project}/settings", change_settings, "Change a project's settings")
        .get("/v1/projects/{project}/jobs", list_jobs, "List jobs")
        .post("/v1/projects/{project}/jobs", run_suite, "Have the fleet run a suite")
        .post("/v1/runs/{run}/rerun", rerun_test, "Have the fleet repeat one test")
        .get("/v1/queue", queue, "Waiting and running jobs")
        .get("/v1/jobs/{job}", job, "Show a job")
        .get("/v1/jobs/{job}/log", log, "A job's log, as text")
        .post("/v1/jobs/{job}/cancel", cancel, "Cancel a job")
        .post("/v1/jobs/{job}/retry", retry, "Queue a job again")
        .get("/v1/nodes", list_nodes, "List nodes")
        .get("/v1/nodes/{node}", node, "Show a node")
        .delete("/v1/nodes/{node}", forget, "Forget a node")
        .get("/v1/nodes/{node}/events", gpu_events, "Its GPUs' quarantines and returns")
        .post("/v1/nodes/{node}/drain", drain::<true>, "Give a node no more work")
        .post("/v1/nodes/{node}/resume", drain::<false>, "Give a node work again")
}

fn show_job(here: &Here, JobView { project, job, tries, reason, run }: JobView) -> api::Job {
    let show_try = |Lease { node, granted_at, end, message, suspects, .. }| JobTry {
        node,
        started_at: granted_at,
        end,
        message,
        suspects,
    };
    api::Job {
        id: job.id,
        url: here.absolute(&links::job(job.id)),
        project: project.name,
        state: job.state,
        reason,
        spec: job.spec,
        priority: job.place.priority,
        gpus: job.place.needs.gpus,
        requested_by: job.requested_by,
        queued_at: job.place.queued_at,
        ended_at: job.ended_at,
        tries: tries.into_iter().map(show_try).collect(),
        run: job.run,
        run_state: run.map(|run| run.summary.state),
    }
}

fn show_node(here: &Here, NodeView { node, presence, jobs }: NodeView) -> api::Node {
    api::Node {
        url: here.absolute(&links::node(&node.name)),
        name: node.name,
        state: presence,
        drained: node.drained,
        seen_at: node.seen_at,
        version: node.version,
        abilities: node.abilities,
        environment: node.environment,
        gpus: node.gpus,
        jobs,
    }
}

async fn answer(app: &App, here: &Here, project: &Project, job: Job) -> Result<Json<api::Job>> {
    Ok(Json(show_job(here, view::one(app, project, job).await?)))
}

/// Only for admins, since a repository's address can hold a password.
async fn show_settings(State(app): AppState, caller: Caller, InProject(project): InProject) -> Result<Json<Current>> {
    caller.maintainer(&project)?;
    Ok(Json(settings::current(&app.store, project.id).await?))
}

async fn change_settings(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Body(changes): Body<Changes>,
) -> Result<Json<Current>> {
    let by = &caller.maintainer(&project)?.name;
    if changes.repo.is_some() || changes.github.is_some() {
        caller.operator()?;
    }
    settings::change(&app.store, &app.suites, by, project.id, changes).await?;
    Ok(Json(settings::current(&app.store, project.id).await?))
}

async fn list_jobs(
    State(app): AppState,
    InProject(project): InProject,
    Query(filter): Query<Filter>,
    here: Here,
) -> Result<Json<Page<api::Job>>> {
    Ok(super::page(&here, view::list(&app, &[project], &filter).await?, |job| show_job(&here, job)))
}

async fn run_suite(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    here: Here,
    Body(request): Body<JobRequest>,
) -> Result<Created<Page<api::Job>>> {
    let jobs = requests::run_suite(&app, caller.requester(&project)?, request).await?;
    let jobs = view::describe(&app, &[project], jobs).await?;
    Ok((StatusCode::CREATED, whole(jobs.into_iter().map(|job| show_job(&here, job)))))
}

async fn rerun_test(
    State(app): AppState,
    caller: Caller,
    InRun(project, run): InRun,
    here: Here,
    Body(request): Body<RerunRequest>,
) -> Result<Created<api::Job>> {
    let job = requests::rerun_test(&app, caller.requester(&project)?, &run, request).await?;
    Ok((StatusCode::CREATED, answer(&app, &here, &project, job).await?))
}

async fn queue(State(app): AppState, caller: Caller, here: Here) -> Result<Json<api::Queue>> {
    let view::Queue { running, waiting, jobs } = view::queue(&app, &caller.projects(&app.store).await?).await?;
    Ok(Json(api::Queue { running, waiting, items: jobs.into_iter().map(|job| show_job(&here, job)).collect() }))
}

async fn job(State(app): AppState, InJob(project, job): InJob, here: Here) -> Result<Json<api::Job>> {
    answer(&app, &here, &project, job).await
}

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogQuery {
    r#try: Option<usize>,
    #[serde(default)]
    offset: u64,
}

async fn log(State(app): AppState, InJob(_, job): InJob, Query(query): Query<LogQuery>) -> Result<Response> {
    let chunk = view::log(&app, &job, query.r#try, query.offset).await?;
    let headers = [
        ("content-type", "text/plain; charset=utf-8".to_owned()),
        ("log-start", chunk.start.to_string()),
        ("log-end", chunk.end().to_string()),
    ];
    Ok((headers, chunk.content).into_response())
}

async fn cancel(
    State(app): AppState,
    caller: Caller,
    InJob(project, job): InJob,
    here: Here,
) -> Result<Json<api::Job>> {
    requests::cancel(&app, caller.requester(&project)?, job.id).await?;
    answer(&app, &here, &project, caller.job(&app.store, job.id).await?.1).await
}

async fn retry(
    State(app): AppState,
    caller: Caller,
    InJob(project, job): InJob,
    here: Here,
) -> Result<Created<api::Job>> {
    let job = requests::retry(&app, caller.requester(&project)?, job).await?;
    Ok((StatusCode::CREATED, answer(&app, &here, &project, job).await?))
}

async fn list_nodes(State(app): AppState, caller: Caller, here: Here) -> Result<Json<Page<api::Node>>> {
    let nodes = node_view::many(&app, &caller, caller.nodes(&app.store).await?).await?;
    Ok(whole(nodes.into_iter().map(|node| show_node(&here, node))))
}

async fn node(State(app): AppState, caller: Caller, OnNode(node): OnNode, here: Here) -> Result<Json<api::Node>> {
    Ok(Json(show_node(&here, node_view::one(&app, &caller, node).await?)))
}

async fn gpu_events(State(app): AppState, caller: Caller, OnNode(node): OnNode) -> Result<Json<Page<GpuEvent>>> {
    Ok(whole(node_view::gpu_events(&app, &caller, &node).await?))
}

async fn drain<const DRAINED: bool>(State(app): AppState, caller: Caller, OnNode(node): OnNode) -> Result<StatusCode> {
    nodes::set_drained(&app, caller.operator()?, &node, DRAINED).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn forget(State(app): AppState, caller: Caller, OnNode(node): OnNode) -> Result<StatusCode> {
    nodes::forget(&app, caller.operator()?, &node).await?;
    Ok(StatusCode::NO_CONTENT)
}
