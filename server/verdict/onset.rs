//! Since when tests have failed or not executed, from the index of changes.

use gfxboard::model::{Names, OutcomeSets, RunId};
use roaring::RoaringBitmap;

use crate::error::Result;
use crate::store::lineage::{self, Fit};
use crate::store::runs::{self, Place, Run};
use crate::store::steps::{self, Kind, Trail};
use crate::store::{Connection, acceptances};

/// Tests that began to fail in one run, and have failed ever since.
pub struct Break {
    pub run: RunId,
    pub previous: Option<RunId>,
    pub tests: RoaringBitmap,
}

impl Break {
    /// The last good run, if any, and the first bad one.
    pub fn ends(&self) -> impl Iterator<Item = RunId> + use<> {
        self.previous.into_iter().chain([self.run])
    }
}

/// Sorts tests that fail in a complete branch run by when they began to, newest first.
pub async fn breaks(db: &mut Connection, as_of: RunId, mut tests: RoaringBitmap) -> Result<Vec<Break>> {
    let (mut breaks, mut trail) = (Vec::new(), Trail::to(as_of, Kind::Breaks));
    while !tests.is_empty()
        && let Some(step) = trail.next(db).await?
    {
        let began = step.broke & &tests;
        tests -= &began;
        breaks.extend((!began.is_empty()).then_some(Break { run: step.run, previous: step.previous, tests: began }));
    }
    Ok(breaks)
}

/// Tests that one run lost, and that have not executed since.
pub struct Loss {
    pub run: Run,
    pub tests: RoaringBitmap,
}

/// What a branch had lost by `baseline`, less what was accepted on a commit before the position `until`.
pub async fn losses(
    db: &mut Connection,
    baseline: &Run,
    sets: &OutcomeSets,
    names: Names<'_>,
    until: i64,
) -> Result<Vec<Loss>> {
    let mut absent = steps::ever_lost(db, baseline.filing.variant).await? - sets.executed();
    // A test that came back and later went harmlessly is no loss: its latest stop decides.
    let (mut stops, mut trail) = (Vec::new(), Trail::to(baseline.id, Kind::Stops));
    while !absent.is_empty()
        && let Some(mut step) = trail.next(db).await?
    {
        step.lost &= &absent;
        absent -= &step.lost | &step.gone;
        stops.extend((!step.lost.is_empty()).then_some(step));
    }
    if stops.is_empty() {
        return Ok(Vec::new());
    }

    let mut losers = runs::many(db, &stops.iter().map(|step| step.run).collect::<Vec<_>>()).await?;
    let accepted = acceptances::branch_losses(db, baseline).await?;
    let loss = |step: steps::Step| {
        let (loser, mut tests) = (losers.remove(&step.run)?, step.lost);
        let since = loser.position?..until;
        for (_, accepted) in accepted.iter().filter(|(position, _)| since.contains(position)) {
            tests -= accepted.acceptance.names.iter().filter_map(|name| names.find(name)).collect::<RoaringBitmap>();
        }
        (!tests.is_empty()).then_some(Loss { run: loser, tests })
    };
    Ok(stops.into_iter().filter_map(loss).collect())
}

/// The first of the unbroken row of failed builds that ends in this branch run.
pub async fn first_broken_build(db: &mut Connection, last: &Run) -> Result<Option<Run>> {
    let (Some(branch), Some(position)) = (&last.context.branch, last.position) else { return Ok(None) };
    let variant = last.filing.variant;
    let last_good = lineage::last_before(db, variant, branch, Fit::Tested, position).await?;
    let last_good = runs::get_some(db, last_good).await?;
    let after = last_good.and_then(|run| run.place()).unwrap_or(Place { position: i64::MIN, run: RunId(0) });
    let first = lineage::first_after(db, variant, branch, Fit::Built, after).await?;
    Ok(runs::get_some(db, first).await?)
}
