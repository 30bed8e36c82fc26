//! The pages of the queue, its jobs and the nodes.

mod job;
mod looks;
mod node;
mod queue;

use crate::http::Routes;

const REFRESH_SECONDS: u32 = 10;

pub fn routes() -> Routes {
    Routes::default()
        .get("/queue", queue::of_all)
        .get("/p/{project}/queue", queue::of_project)
        .post("/p/{project}/queue", queue::run_suite)
        .post("/runs/{run}/rerun", job::rerun_test)
        .get("/jobs/{job}", job::page)
        .post("/jobs/{job}/cancel", job::cancel)
        .post("/jobs/{job}/retry", job::retry)
        .get("/nodes", node::list)
        .get("/nodes/{node}", node::page)
        .post("/nodes/{node}/drain", node::drain::<true>)
        .post("/nodes/{node}/resume", node::drain::<false>)
        .post("/nodes/{node}/forget", node::forget)
}
