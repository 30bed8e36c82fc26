//! What runs say about the commits of a bisection.

use gfxboard::api::BisectProbe;
use gfxboard::api::fleet::{MAX_SURVEYED, SURVEY_FILE, Survey};
use gfxboard::judge::bisect::Observation;
use gfxboard::model::{CommitId, RunState, Tally};
use tokio::io::AsyncReadExt;

use crate::app::App;
use crate::error::Result;
use crate::history::results::RunTests;
use crate::store::bisects::Bisect;
use crate::store::runs::{self, Run};
use crate::store::{Connection, lineage, uploads};

const MAX_SURVEY_BYTES: u64 = 4 << 20;
const FILES_OF_A_JOB: u32 = 16;

fn ran(Tally { attempts, failed, .. }: Tally) -> Option<Observation> {
    (attempts > 0).then_some(Observation::Ran { attempts, failed })
}

/// Returns `None` if the run did not execute the test, though a probe might.
pub(super) async fn in_branch_run(
    app: &App,
    db: &mut Connection,
    run: &Run,
    test: &str,
) -> Result<Option<Observation>> {
    if run.summary.state == RunState::BuildFailed {
        return Ok(Some(Observation::Untestable));
    }
    let (outcomes, dictionary) = app.store.tests_of(db, run).await?;
    Ok(dictionary.find(test).and_then(|test| ran(outcomes.sets.tally(test))))
}

/// Counts the attempts that were really made, which a time limit may have cut short.
pub(super) async fn in_probe(app: &App, db: &mut Connection, run: &Run, test: &str) -> Result<Observation> {
    let result = RunTests::open(&app.store, db, run).await?.named(db, &[test]).await?.pop();
    let tally =
        result.filter(|_| run.summary.facts.aborted.is_none()).map(|result| match &result.detail.attempts[..] {
            [] => [result.status].into_iter().collect(),
            attempts => attempts.iter().map(|attempt| attempt.status).collect(),
        });
    Ok(tally.and_then(ran).unwrap_or(Observation::Untestable))
}

/// The survey that came with a probe, if it is one that ends at `bad`.
pub(super) async fn survey(app: &App, db: &mut Connection, run: &Run, bad: &CommitId) -> Result<Option<Survey>> {
    let files = uploads::files(db, run.id, FILES_OF_A_JOB).await?;
    let Some(file) = files.iter().find(|file| file.name == SURVEY_FILE) else { return Ok(None) };
    let mut content = Vec::new();
    let Some(reader) = app.store.objects.read(&file.object).await? else { return Ok(None) };
    reader.take(MAX_SURVEY_BYTES).read_to_end(&mut content).await.map_err(anyhow::Error::new)?;
    Ok(serde_json::from_slice(&content).ok().filter(|Survey { commits, .. }| {
        commits.len() <= MAX_SURVEYED as usize && commits.last().is_some_and(|last| last.id == *bad)
    }))
}

/// The results that the variant's branch runs already have between the ends.
pub(super) async fn existing(
    app: &App,
    db: &mut Connection,
    bisect: &Bisect,
    survey: &Survey,
) -> Result<Vec<BisectProbe>> {
    let inner: Vec<_> = survey.commits.iter().rev().skip(1).map(|commit| &commit.id).collect();
    let ids = lineage::at_commits(db, bisect.project, bisect.variant, &inner).await?;
    let mut reused = Vec::new();
    for run in runs::many(db, &ids).await?.into_values() {
        if let result @ Some(_) = in_branch_run(app, db, &run, &bisect.test).await? {
            reused.push(BisectProbe { commit: run.context.commit, job: None, run: Some(run.id), result });
        }
    }
    Ok(reused)
}
