//! Figures for Prometheus. No label names a project or a test, so they stay few and give nothing private away.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use gfxboard::api::Summary;
use gfxboard::api::fleet::Health;
use gfxboard::model::JobState;
use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use crate::app::App;
use crate::error::Result;
use crate::queue;
use crate::store::{Connection, jobs, nodes, outbox, projects, uploads};

const SECONDS: [f64; 10] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

type Labels<const N: usize> = [(&'static str, String); N];

/// What this server has done since it started.
pub struct Metrics {
    requests: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram>,
    uploads: Family<Labels<1>, Counter>,
    task_errors: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            uploads: Family::default(),
            task_errors: Family::default(),
        }
    }
}

impl Metrics {
    pub fn count_request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let [method, route] = [("method", method.to_owned()), ("route", route.to_owned())];
        self.durations.get_or_create(&[method.clone(), route.clone()]).observe(took.as_secs_f64());
        self.requests.get_or_create(&[method, route, ("status", status.to_string())]).inc();
    }

    pub fn count_run(&self, summary: &Summary) {
        self.uploads.get_or_create(&[("state", summary.state.to_string())]).inc();
    }

    pub fn count_error(&self, task: &str) {
        self.task_errors.get_or_create(&[("task", task.to_owned())]).inc();
    }
}

/// In the OpenMetrics text format.
pub async fn scrape(app: &App) -> Result<String> {
    let Metrics { requests, durations, uploads, task_errors } = &app.metrics;
    let mut registry = Registry::with_prefix("gfxboard");
    registry.register("build", "The server's version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
    registry.register("http_requests", "Requests answered", requests.clone());
    registry.register("http_request_duration_seconds", "The time to an answer's first byte", durations.clone());
    registry.register("uploads", "Uploads stored, by the state of their run", uploads.clone());
    registry.register("task_errors", "Steps of background work that failed", task_errors.clone());
    let in_progress = ConstGauge::new(app.capacity.in_progress() as u64);
    registry.register("uploads_in_progress", "Uploads that are arriving or being read", in_progress);

    let (db, now) = (&mut app.store.read().await?, Timestamp::now());
    registry.register("files_bytes", "What raw reports and logs take", ConstGauge::new(uploads::kept_bytes(db).await?));
    registry.register("outbox_due", "Messages due to go out", ConstGauge::new(outbox::count_due(db, now).await?));
    registry.register(
        "outbox_failing",
        "Messages whose last try failed",
        ConstGauge::new(outbox::count_troubled(db).await?),
    );
    survey_jobs(&mut registry, db, now).await?;
    survey_nodes(&mut registry, app, db, now).await?;

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(anyhow::Error::new)?;
    Ok(text)
}

async fn survey_jobs(registry: &mut Registry, db: &mut Connection, now: Timestamp) -> Result<()> {
    let (live, waits) = (Family::<Labels<2>, Gauge>::default(), Family::<Labels<1>, Gauge<f64, AtomicU64>>::default());
    let projects: Vec<_> = projects::all(db).await?.into_iter().map(|project| project.id).collect();
    for job in jobs::live(db, &projects).await? {
        let arch = ("arch", job.spec.variant.arch.to_string());
        live.get_or_create(&[arch.clone(), ("state", job.state.to_string())]).inc();
        if job.state == JobState::Waiting {
            let longest = waits.get_or_create(&[arch]);
            longest.set(longest.get().max(now.duration_since(job.place.queued_at).as_secs_f64()));
        }
    }
    registry.register("jobs", "Jobs that are waiting or running", live);
    registry.register("longest_wait_seconds", "How long the oldest waiting job has been queued", waits);
    Ok(())
}

async fn survey_nodes(registry: &mut Registry, app: &App, db: &mut Connection, now: Timestamp) -> Result<()> {
    let (all, gpus) = (Family::<Labels<1>, Gauge>::default(), Family::<Labels<2>, Gauge>::default());
    for node in nodes::all(db).await? {
        let presence = queue::nodes::presence(&node, &app.fleet.options, now).to_string();
        for gpu in node.gpus {
            let state = if gpu.health == Health::Healthy { presence.clone() } else { "quarantined".to_owned() };
            gpus.get_or_create(&[("arch", gpu.arch.to_string()), ("state", state)]).inc();
        }
        all.get_or_create(&[("state", presence)]).inc();
    }
    registry.register("nodes", "Nodes that have registered", all);
    registry.register("gpus", "Their GPUs, each in its node's state unless it is quarantined", gpus);
    Ok(())
}
