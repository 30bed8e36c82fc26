//! The pages of the queue, its jobs and the nodes.

mod job;
mod looks;
mod node;
mod queue;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

use crate::app::App;

const REFRESH_SECONDS: u32 = 10;

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/queue", get(queue::of_all))
        .route("/p/{project}/queue", get(queue::of_project).post(queue::run_suite))
        .route("/runs/{run}/rerun", post(job::rerun_test))
        .route("/jobs/{job}", get(job::page))
        .route("/jobs/{job}/cancel", post(job::cancel))
        .route("/jobs/{job}/retry", post(job::retry))
        .route("/nodes", get(node::list))
        .route("/nodes/{node}", get(node::page))
        .route("/nodes/{node}/drain", post(node::drain::<true>))
        .route("/nodes/{node}/resume", post(node::drain::<false>))
        .route("/nodes/{node}/forget", post(node::forget))
}
