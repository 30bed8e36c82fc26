//! Jobs, with what a reader wants to know beside them.

use gfxboard::model::{JobId, JobState, TryEnd};
use jiff::Timestamp;

use crate::app::App;
use crate::error::{Error, Result};
use crate::history::{self, Slice};
pub use crate::store::jobs::Filter;
use crate::store::jobs::{self, Job};
use crate::store::leases::{self, Lease};
use crate::store::logs::{self, Chunk};
use crate::store::nodes::{self, Node};
use crate::store::projects::Project;
use crate::store::runs::{self, Run};

const MOST_JOBS: u32 = 500;

pub struct JobView {
    pub project: Project,
    pub job: Job,
    pub tries: Vec<Lease>,
    /// Why it waits, or why it ended with no agent's result.
    pub reason: Option<String>,
    pub run: Option<Run>,
}

impl JobView {
    /// The try that is running, or that gave the result. It is not always the last.
    pub fn decisive_try(&self) -> Option<&Lease> {
        self.tries.iter().find(|lease| matches!(lease.end, None | Some(TryEnd::Finished)))
    }
}

/// Jobs of other projects than these are left out.
pub async fn describe(app: &App, projects: &[Project], jobs: Vec<Job>) -> Result<Vec<JobView>> {
    let (db, now) = (&mut app.store.read().await?, Timestamp::now());
    let nodes = if jobs.iter().any(|job| job.state == JobState::Waiting) { nodes::all(db).await? } else { Vec::new() };
    let mut leases = leases::of_jobs(db, &jobs.iter().map(|job| job.id).collect::<Vec<_>>()).await?;
    let runs = runs::many(db, &jobs.iter().filter_map(|job| job.run).collect::<Vec<_>>()).await?;
    let mut views = Vec::new();
    for job in jobs {
        let Some(project) = projects.iter().find(|project| project.id == job.project).cloned() else { continue };
        let waiting = (job.state == JobState::Waiting).then(|| why_waiting(app, &job, &nodes, now));
        let run = job.run.and_then(|run| runs.get(&run)).cloned();
        let tries = leases.extract_if(.., |lease| lease.job == job.id).collect();
        views.push(JobView { project, tries, reason: waiting.or_else(|| job.reason.clone()), run, job });
    }
    Ok(views)
}

pub async fn one(app: &App, project: &Project, job: Job) -> Result<JobView> {
    let view = describe(app, std::slice::from_ref(project), vec![job]).await?.pop();
    Ok(view.ok_or_else(|| anyhow::anyhow!("a job was shown under another project"))?)
}

pub(super) fn why_waiting(app: &App, job: &Job, nodes: &[Node], now: Timestamp) -> String {
    let needs = &job.place.needs;
    if let Err(refusal) = app.fleet.suites.get(&needs.suite) {
        return refusal.to_string();
    }
    if let Some(obstacle) = app.fleet.obstacle(needs, nodes, now) {
        return obstacle.explain(needs);
    }
    let wanted = match needs.gpus {
        0 => "a free node".to_owned(),
        1 => format!("a free {} GPU", needs.arch),
        gpus => format!("{gpus} free {} GPUs on one node", needs.arch),
    };
    match (job.place.reserved_by(now), &job.place.shun) {
        (Some(node), _) => format!("waiting for {wanted}; {node} is keeping its GPUs for it"),
        (None, Some(shun)) if shun.until > now => format!("waiting for {wanted}, other than where it was tried"),
        _ => format!("waiting for {wanted}"),
    }
}

/// Newest first.
pub async fn list(app: &App, projects: &[Project], filter: &Filter) -> Result<Slice<JobView, JobId>> {
    let ids: Vec<_> = projects.iter().map(|project| project.id).collect();
    let limit = history::limit(filter.limit, MOST_JOBS);
    let jobs = jobs::list(&mut app.store.read().await?, &ids, filter, limit + 1).await?;
    let Slice { items, next } = Slice::cut(jobs, limit, |last| last.id);
    Ok(Slice { items: describe(app, projects, items).await?, next })
}

pub struct Queue {
    pub running: usize,
    pub waiting: usize,
    /// The running jobs and then the waiting ones in their order, up to a limit for each.
    pub jobs: Vec<JobView>,
}

pub async fn queue(app: &App, projects: &[Project]) -> Result<Queue> {
    let ids: Vec<_> = projects.iter().map(|project| project.id).collect();
    let mut live = jobs::live(&mut app.store.read().await?, &ids).await?;
    live.sort_by_key(|job| job.place.rank());
    let (running, waiting): (Vec<_>, Vec<_>) = live.into_iter().partition(|job| job.state == JobState::Running);
    let (running_count, waiting_count) = (running.len(), waiting.len());
    let shown = [running, waiting].into_iter().flat_map(|jobs| jobs.into_iter().take(MOST_JOBS as usize)).collect();
    Ok(Queue { running: running_count, waiting: waiting_count, jobs: describe(app, projects, shown).await? })
}

/// What is kept of a try's log from an offset on. Tries count from 1, and the default is the latest.
pub async fn log(app: &App, job: &Job, number: Option<usize>, offset: u64) -> Result<Chunk> {
    let db = &mut app.store.read().await?;
    let tries = leases::of_jobs(db, &[job.id]).await?;
    let lease = match number {
        None => tries.last(),
        Some(number) => Some(tries.get(number.wrapping_sub(1)).ok_or_else(|| {
            Error::NotFound(format!("job {} has had {} tries, so it has no try {number}", job.id, tries.len()))
        })?),
    };
    let Some(lease) = lease else { return Ok(Chunk::default()) };
    let chunks = logs::all(db, lease.id).await?;
    let (first, end) = (chunks.first().map_or(0, |chunk| chunk.start), chunks.last().map_or(0, Chunk::end));
    let start = offset.clamp(first, end);
    let skipped = usize::try_from(start - first).unwrap_or(usize::MAX);
    Ok(Chunk { start, content: chunks.into_iter().flat_map(|chunk| chunk.content).skip(skipped).collect() })
}
