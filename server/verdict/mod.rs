//! Gathers what bears on a run, has `core::judge` decide, and explains the decision.

pub mod baseline;
pub mod commit;
mod evidence;
mod headline;
pub mod index;
pub mod missing_baseline;
pub mod onset;
pub mod signatures;
pub mod window;

use std::sync::Arc;

use baseline::Baseline;
pub use evidence::FindingsQuery;
use gfxboard::api::Declared;
use gfxboard::judge::{Case, KnownIssue, Side, Verdict};
use gfxboard::model::{Dictionary, ProjectName, RunState};
use jiff::Timestamp;
use onset::Loss;
use signatures::Signatures;
use tokio::task::block_in_place;
use window::Window;

use crate::app::App;
use crate::error::Result;
use crate::store::acceptances::{self, Accepted};
use crate::store::lineage::Fit;
use crate::store::outcomes::Outcomes;
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::{Connection, declarations};
use crate::triage;

/// A verdict, with what it takes to explain it.
pub struct Judgement {
    project: ProjectName,
    pub run: Run,
    pub verdict: Verdict,
    pub baseline: Option<Baseline>,
    outcomes: Arc<Outcomes>,
    dictionary: Arc<Dictionary>,
    issues: Vec<KnownIssue>,
    acceptances: Vec<Accepted>,
    earlier_losses: Vec<Loss>,
    /// The last branch run that got as far as building, if this run's build failed.
    last_build: Option<Run>,
    expected_empty: Option<String>,
}

pub async fn judge(app: &App, db: &mut Connection, project: &Project, run: Run) -> Result<Judgement> {
    let store = &app.store;
    let baseline = baseline::for_verdict(db, project, &run).await?;
    let earlier = baseline.as_ref().map(|baseline| &baseline.run);
    let last_build = match run.summary.state {
        RunState::BuildFailed => baseline::find(db, project, &run, Fit::Built).await?.map(|found| found.run),
        _ => None,
    };
    let outcomes = store.outcomes.one(db, run.at_revision()).await?;
    let earlier_outcomes = store.outcomes.many(db, &Vec::from_iter(earlier.map(Run::at_revision))).await?.pop();
    let window = match earlier {
        Some(earlier) => Window::up_to(store, db, project, earlier).await?,
        None => Window::default(),
    };
    let dictionary = store.dictionaries.current(db, run.filing.suite).await?;
    let earlier_losses = match (earlier, &earlier_outcomes, run.position) {
        (Some(earlier), Some(before), Some(until)) => {
            onset::losses(db, earlier, &before.sets, (&*dictionary).into(), until).await?
        }
        _ => Vec::new(),
    };

    let declared: Vec<Declared<KnownIssue>> = declarations::standing(db, project.id).await?;
    let issues = declared.into_iter().map(|declared| declared.body);
    let issues: Vec<_> = issues.filter(|issue| issue.concerns(&run.context.suite, &run.context.variant)).collect();
    let mut signatures = [Arc::<Signatures>::default(), Arc::default()];
    if issues.iter().any(|issue| issue.signature.is_some()) {
        for (signatures, run) in signatures.iter_mut().zip([&run].into_iter().chain(earlier)) {
            *signatures = app.signatures.of(store, db, run).await?;
        }
    }
    let acceptances = acceptances::for_run(db, &run).await?;
    let expected_empty = triage::expected_empty(app, db, project, &run.context).await?;

    let names = outcomes.names(&dictionary);
    let verdict = block_in_place(|| {
        // Aligning may change a test's id, but never its name.
        let now = |test| signatures[0].get(names.find(names.name(test))?);
        let then = |test| signatures[1].get(test);
        Case {
            run: Side { summary: &run.summary, sets: &outcomes.aligned_with(&dictionary), signature: &now },
            scope: run.context.scope,
            names,
            baseline: earlier.zip(earlier_outcomes.as_ref()).map(|(earlier, outcomes)| Side {
                summary: &earlier.summary,
                sets: &outcomes.sets,
                signature: &then,
            }),
            history: &window.samples(),
            build_was_broken: last_build.as_ref().is_some_and(|last| last.summary.state == RunState::BuildFailed),
            earlier_losses: earlier_losses.iter().flat_map(|loss| &loss.tests).collect(),
            issues: &issues,
            acceptances: &acceptances.iter().map(|accepted| accepted.acceptance.clone()).collect::<Vec<_>>(),
            is_expected_empty: expected_empty.is_some(),
            now: Timestamp::now(),
        }
        .verdict()
    });
    Ok(Judgement {
        project: project.name.clone(),
        run,
        verdict,
        baseline,
        outcomes,
        dictionary,
        issues,
        acceptances,
        earlier_losses,
        last_build,
        expected_empty,
    })
}
