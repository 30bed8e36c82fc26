//! Puts jobs into the queue.

use gfxboard::api::UploadQuery;
use gfxboard::model::{Arch, Environment, JobId, JobSpec, Priority, Purpose, SuiteName, Tags, Variant};
use gfxboard::schedule::{self, Demand, Needs, Obstacle};
use gfxboard::suite::{Catalog, Definition};
use jiff::Timestamp;

use super::end;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::jobs::{self, Job};
use crate::store::nodes::{self, Node};
use crate::store::projects::{self, Project};
use crate::store::{Connection, leases};

const MAX_WAITING_PER_PROJECT: u32 = 5000;
const MAX_ARCHS: usize = 64;

pub struct NewJob<'a> {
    pub project: &'a Project,
    pub spec: JobSpec,
    pub priority: Priority,
    /// A token's name, or the trigger, for people.
    pub requested_by: &'a str,
}

/// Queues a job, or returns an equal one that is waiting or running, at the higher of the two priorities.
///
/// It takes the project's lock. Any error but an internal one leaves the transaction usable.
pub async fn enqueue(app: &App, db: &mut Connection, job: NewJob<'_>) -> Result<Job> {
    let NewJob { project, mut spec, priority, requested_by } = job;
    let now = Timestamp::now();
    let needs = resolve(app, project, &mut spec)?;
    run_query(&spec).context(now).map_err(Error::invalid)?;

    projects::lock(db, project.id).await?;
    if let Some(mut equal) = jobs::live_equal(db, project.id, &spec).await? {
        if equal.place.priority < priority {
            jobs::set_priority(db, equal.id, priority).await?;
            equal.place.priority = priority;
        }
        return Ok(equal);
    }
    if jobs::count_waiting(db, project.id).await? >= MAX_WAITING_PER_PROJECT {
        return Err(Error::Unprocessable(format!(
            "the project has {MAX_WAITING_PER_PROJECT} waiting jobs, which is the most; cancel some, or add nodes"
        )));
    }
    crate::github::job_changed(db, project.id, &spec).await?;
    let job = jobs::NewJob { project: project.id, spec: &spec, needs: &needs, priority, requested_by };
    Ok(jobs::insert(db, job, now).await?)
}

/// Whether some node could run the job, at once or when its present trouble is over, and if not, why.
pub async fn feasibility(
    app: &App,
    db: &mut Connection,
    project: &Project,
    spec: &JobSpec,
) -> Result<Result<(), String>> {
    let needs = match resolve(app, project, &mut spec.clone()) {
        Ok(needs) => needs,
        Err(refusal) => return Ok(Err(refusal.to_string())),
    };
    let obstacle = app.fleet.obstacle(&needs, &nodes::all(db).await?, Timestamp::now());
    Ok(obstacle
        .filter(|obstacle| obstacle.is_lasting())
        .map_or(Ok(()), |lasting| Err(Obstacle::explain(lasting, &needs))))
}

/// Refuses a job that [`enqueue`] would refuse whatever the queue holds.
pub fn check(app: &App, project: &Project, spec: &JobSpec) -> Result<()> {
    resolve(app, project, &mut spec.clone()).map(drop)
}

/// About how many nodes could start the job now, but for the caller's own jobs.
pub async fn nodes_with_room(
    app: &App,
    db: &mut Connection,
    project: &Project,
    spec: &JobSpec,
    own: &[JobId],
) -> Result<usize> {
    let (needs, now) = (resolve(app, project, &mut spec.clone())?, Timestamp::now());
    let mut others = leases::open(db, None).await?;
    others.retain(|lease| !own.contains(&lease.job));
    let has_room = |node: &&Node| {
        let gpus = node.gpus.iter().filter(|gpu| gpu.arch == needs.arch).count();
        others.iter().filter(|lease| lease.node == node.name).count() < gpus.checked_div(needs.gpus.into()).unwrap_or(1)
            && app.fleet.obstacle(&needs, std::slice::from_ref(node), now).is_none()
    };
    Ok(nodes::all(db).await?.iter().filter(has_room).count())
}

/// Cancels a job that is no longer wanted, unless it has ended. The caller holds the project's lock.
pub async fn withdraw(app: &App, db: &mut Connection, job: JobId, reason: &str) -> Result<()> {
    match jobs::get(db, job).await?.filter(|job| job.state.is_live()) {
        Some(job) => end::cancel(app, db, &job, reason).await,
        None => Ok(()),
    }
}

/// Cancels the live jobs of a pull request, but for those that `keep` wants. It takes the project's lock.
pub async fn cancel_pull_request(
    app: &App,
    db: &mut Connection,
    project: &Project,
    pr: u32,
    keep: impl Fn(&JobSpec) -> bool,
    reason: &str,
) -> Result<()> {
    projects::lock(db, project.id).await?;
    for job in jobs::live_of_pull_request(db, project.id, pr).await? {
        if job.spec.purpose == Purpose::PullRequest && !keep(&job.spec) {
            end::cancel(app, db, &job, reason).await?;
        }
    }
    Ok(())
}

/// Completes the spec's variant, and says what the job asks of a node.
fn resolve(app: &App, project: &Project, spec: &mut JobSpec) -> Result<Needs> {
    spec.check().map_err(Error::invalid)?;
    let demand = Demand::new(definition(&app.suites, &spec.suite)?, &spec.variant).map_err(Error::invalid)?;
    app.fleet.suites.get(&spec.suite)?;
    spec.variant = demand.variant;
    Ok(Needs {
        project: project.name.clone(),
        repository: repository(app, project)?,
        suite: spec.suite.clone(),
        arch: spec.variant.arch.clone(),
        gpus: demand.gpus,
        emulator: demand.emulator,
        labels: spec.labels.clone(),
        trust: spec.trust,
    })
}

pub(super) fn definition<'a>(suites: &'a Catalog, name: &SuiteName) -> Result<&'a Definition> {
    suites.get(name).ok_or_else(|| {
        let known: Vec<_> = suites.iter().map(|definition| definition.name.as_str()).collect();
        Error::Unprocessable(format!(
            "the suite `{name}` has no definition; choose one of {}, or give the folder that defines it with --suites",
            known.join(", ")
        ))
    })
}

/// A variant for each arch or, with none, for the suite's only one.
pub fn variants(suites: &Catalog, suite: &SuiteName, archs: &[Arch], tags: &Tags) -> Result<Vec<Variant>> {
    let definition = definition(suites, suite)?;
    let mut archs = archs.to_vec();
    archs.sort();
    archs.dedup();
    if archs.is_empty() {
        archs.extend(schedule::natural_arch(definition));
    }
    if !(1..=MAX_ARCHS).contains(&archs.len()) {
        return Err(Error::Invalid(format!("give the suite `{suite}` 1 to {MAX_ARCHS} `archs`, such as gfx942")));
    }
    let demand = |arch| Demand::new(definition, &Variant { arch, tags: tags.clone() });
    let demands: Result<Vec<_>, _> = archs.into_iter().map(demand).collect();
    let demands = demands.map_err(|cause| Error::Invalid(format!("`{suite}`: {cause}")))?;
    Ok(demands.into_iter().map(|demand| demand.variant).collect())
}

pub(super) fn repository(app: &App, project: &Project) -> Result<String> {
    let on_github = || project.settings.github.as_ref().map(|name| app.github.clone_address(name));
    project.settings.repo.clone().or_else(on_github).ok_or_else(|| no_repository(project))
}

pub(super) fn no_repository(Project { name, .. }: &Project) -> Error {
    Error::Unprocessable(format!(
        "agents have no repository to fetch from; give one with `gfxboard-server project set {name} --repo URL`"
    ))
}

/// What a job says about its run.
pub(super) fn run_query(spec: &JobSpec) -> UploadQuery {
    let run = UploadQuery::new(spec.suite.clone(), spec.variant.clone(), Environment::new(), spec.commit.clone());
    UploadQuery {
        branch: spec.branch.clone(),
        pr: spec.pr,
        head: spec.head.clone(),
        base: spec.base.clone(),
        purpose: Some(spec.purpose),
        scope: spec.scope(),
        rewritten: true,
        ..run
    }
}
