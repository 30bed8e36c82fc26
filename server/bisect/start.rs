//! Finds the two ends of a failure, and starts the bisection between them.

use gfxboard::api::{Action, BisectId};
use gfxboard::judge::bisect::{Observation, Pass, Progress};
use gfxboard::model::{JobSpec, Purpose, test_name};
use jiff::{SignedDuration, Timestamp};

use super::{drive, evidence};
use crate::access::Requester;
use crate::app::App;
use crate::error::{Error, Result};
use crate::queue::{self, requests};
use crate::store::bisects::{self, Bisect};
use crate::store::lineage::{self, Fit};
use crate::store::projects::{self, Project};
use crate::store::runs::{self, Run};
use crate::store::{Connection, audit, plans};
use crate::verdict::baseline;

/// How many branch runs back the last pass is looked for.
const REACH: usize = 2000;
/// Which earlier passes, counting from the last, take its place in turn if it was luck.
const FALLBACKS: [usize; 3] = [4, 12, 28];
const DAY: SignedDuration = SignedDuration::from_hours(24);

pub enum Started {
    Now(Bisect),
    /// A bisection of this failure is running, or has found its culprit.
    Earlier(Bisect),
}

impl Started {
    pub fn id(&self) -> BisectId {
        let (Self::Now(bisect) | Self::Earlier(bisect)) = self;
        bisect.id
    }
}

struct Ends {
    first_bad: Run,
    progress: Progress,
}

pub async fn on_request(app: &App, by: Requester<'_>, run: Run, test: &str) -> Result<Started> {
    let ends = find_ends(app, &mut app.store.read().await?, by.project, run, test).await?;
    let mut db = app.store.write().await?;
    projects::lock(&mut db, by.project.id).await?;
    let started = begin(app, &mut db, by.project, ends, test, Some(by.name)).await?;
    if let Started::Now(Bisect { id, .. }) = &started {
        let detail = format!("bisection {id} of {test}");
        audit::record(&mut db, by.name, Some(by.project.id), Action::StartBisection, &detail).await?;
    }
    db.commit().await?;
    Ok(started)
}

/// Starts one if the project's budget allows and a node could run it. The caller holds the project's lock.
pub async fn unasked(
    app: &App,
    db: &mut Connection,
    project: &Project,
    run: &Run,
    test: &str,
) -> Result<Option<BisectId>> {
    let budget = plans::get(db, project.id).await?.map_or(0, |watch| watch.plan.bisects_per_day);
    if bisects::count_automatic(db, project.id, Timestamp::now() - DAY).await? >= budget {
        return Ok(None);
    }
    let ends = match find_ends(app, db, project, run.clone(), test).await {
        Ok(ends) => ends,
        Err(error @ Error::Internal(_)) => return Err(error),
        Err(_) => return Ok(None),
    };
    if queue::feasibility(app, db, project, ends.progress.leg().spec()).await?.is_err() {
        return Ok(None);
    }
    Ok(Some(begin(app, db, project, ends, test, None).await?.id()))
}

async fn begin(
    app: &App,
    db: &mut Connection,
    project: &Project,
    Ends { first_bad, progress }: Ends,
    test: &str,
    by: Option<&str>,
) -> Result<Started> {
    if let Some(earlier) = bisects::standing(db, &first_bad, test).await? {
        return Ok(Started::Earlier(earlier));
    }
    let mut bisect = bisects::insert(db, &first_bad, test, by, &progress, Timestamp::now()).await?;
    drive::go_on(app, db, project, &mut bisect).await?;
    Ok(Started::Now(bisect))
}

async fn find_ends(app: &App, db: &mut Connection, project: &Project, run: Run, test: &str) -> Result<Ends> {
    let refuse = |why: String| Err(Error::Unprocessable(why));
    let id = run.id;
    if run.context.purpose != Purpose::Branch {
        return refuse(format!(
            "run {id} is not a branch run; bisect from a run of the branch on which the test fails"
        ));
    }
    if run.context.variant.tests_installed_product() {
        return refuse(format!(
            "run {id} tested an installed product, which no commit of the project changes; compare its environment \
             with that of the last run that passed"
        ));
    }
    if !matches!(evidence::in_branch_run(app, db, &run, test).await?, Some(Observation::Ran { failed: 1.., .. })) {
        return refuse(format!("no test of that name fails in run {id}; copy the name from the run's results"));
    }

    let (mut first_bad, mut oldest, mut passes) = (run.clone(), run, Vec::<Pass>::new());
    for _ in 0..REACH {
        let Some(earlier) = baseline::find(db, project, &oldest, Fit::Tested).await? else { break };
        oldest = earlier.run;
        let commit = &oldest.context.commit;
        match evidence::in_branch_run(app, db, &oldest, test).await? {
            Some(Observation::Ran { failed: 1.., .. }) if passes.is_empty() => first_bad = oldest.clone(),
            // A range needs two commits, so a pass at a commit that is an end already is of no use.
            Some(Observation::Ran { failed: 0, .. })
                if *commit != *passes.last().map_or(&first_bad.context.commit, |pass| &pass.commit) =>
            {
                passes.push(Pass { run: oldest.id, commit: commit.clone() });
            }
            _ => {}
        }
        if passes.len() > FALLBACKS[FALLBACKS.len() - 1] {
            break;
        }
    }
    if passes.is_empty() {
        passes.extend(pass_of_unknown_order(app, db, project, &first_bad, test).await?);
    }
    let Some(good) = passes.first().cloned() else {
        return refuse(
            "the test has not passed at an earlier commit of this branch; run the suite at one where it does"
                .to_owned(),
        );
    };
    let mut older: Vec<_> = FALLBACKS.iter().map(|&nth| nth.min(passes.len() - 1)).filter(|&nth| nth > 0).collect();
    older.dedup();
    let older = older.into_iter().map(|nth| passes[nth].clone()).collect();

    // Namesakes are numbered by their results, so they have to run together.
    let tests = vec![test_name::without_ordinal(test).to_owned()];
    let spec = JobSpec { tests, ..requests::probe_of(db, &first_bad).await? };
    queue::check(app, project, &spec)?;
    Ok(Ends { first_bad, progress: Progress::new(spec, good, older) })
}

/// Uploads that name no parents are ordered by time alone, which may have put an earlier pass after the failure. The
/// node that lists the commits will find out.
async fn pass_of_unknown_order(
    app: &App,
    db: &mut Connection,
    project: &Project,
    bad: &Run,
    test: &str,
) -> Result<Option<Pass>> {
    let (Some(branch), Some(place)) = (&bad.context.branch, bad.place()) else { return Ok(None) };
    let next = lineage::first_after(db, bad.filing.variant, branch, Fit::Tested, place).await?;
    let Some(next) = runs::get_some(db, next).await? else { return Ok(None) };
    let is_unordered =
        baseline::find(db, project, &next, Fit::Tested).await?.is_none_or(|before| before.behind.is_none());
    let passes =
        matches!(evidence::in_branch_run(app, db, &next, test).await?, Some(Observation::Ran { failed: 0, .. }));
    Ok((is_unordered && passes).then_some(Pass { run: next.id, commit: next.context.commit }))
}
