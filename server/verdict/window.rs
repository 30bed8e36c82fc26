//! A variant's recent branch runs, which are the only evidence of flakiness.

use std::sync::Arc;

use gfxboard::judge::flakiness::{Sample, WINDOW};
use gfxboard::model::{Branch, RunId};

use crate::error::Result;
use crate::store::lineage::{self, Line, Trial};
use crate::store::outcomes::Outcomes;
use crate::store::projects::{self, Project};
use crate::store::runs::{Place, Run};
use crate::store::{Connection, Store};

/// Newest first.
#[derive(Default)]
pub struct Window(pub Vec<(Trial, Arc<Outcomes>)>);

impl Window {
    /// The runs up to and including a branch run. A young branch inherits the main branch's from before it began.
    pub async fn up_to(store: &Store, db: &mut Connection, project: &Project, last: &Run) -> Result<Self> {
        let (Some(branch), Some(position)) = (&last.context.branch, last.position) else { return Ok(Self::default()) };
        let just_after = Place { position, run: RunId(last.id.0 + 1) };
        let mut trials: Vec<Trial> =
            lineage::history(db, Line::Variant(last.filing.variant), branch, Some(just_after), WINDOW).await?;
        let room = WINDOW - u32::try_from(trials.len()).unwrap_or(WINDOW);
        if let (1.., Some(main)) = (room, projects::main_branch(db, project).await?.filter(|main| main != branch)) {
            let start = trials.last().map(|oldest| Place { position: oldest.position, run: oldest.revision.id });
            trials.extend(lineage::history::<Trial>(db, Line::Variant(last.filing.variant), &main, start, room).await?);
        }
        Self::open(store, db, trials).await
    }

    /// The branch's newest runs on a run's variant.
    pub async fn latest(store: &Store, db: &mut Connection, like: &Run, branch: &Branch, length: u32) -> Result<Self> {
        let trials = lineage::history(db, Line::Variant(like.filing.variant), branch, None, length).await?;
        Self::open(store, db, trials).await
    }

    async fn open(store: &Store, db: &mut Connection, trials: Vec<Trial>) -> Result<Self> {
        let revisions: Vec<_> = trials.iter().map(|trial| trial.revision).collect();
        Ok(Self(trials.into_iter().zip(store.outcomes.many(db, &revisions).await?).collect()))
    }

    /// Oldest first.
    pub fn samples(&self) -> Vec<Sample<'_>> {
        self.0
            .iter()
            .rev()
            .map(|(trial, outcomes)| Sample { sets: &outcomes.sets, conditions: trial.conditions })
            .collect()
    }
}
