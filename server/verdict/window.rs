//! A variant's recent branch runs, which are the only evidence of flakiness.

use std::sync::Arc;

use gfxboard::judge::flakiness::{Sample, WINDOW};
use gfxboard::model::{Branch, RunId};

use crate::error::Result;
use crate::store::lineage::{self, Line, Witness};
use crate::store::outcomes::Outcomes;
use crate::store::projects::Project;
use crate::store::runs::{Place, Run};
use crate::store::{Connection, Store};

/// Newest first.
#[derive(Default)]
pub struct Window(pub Vec<(Witness, Arc<Outcomes>)>);

impl Window {
    /// The runs up to and including a branch run. A young branch inherits the main branch's from before it began.
    pub async fn up_to(store: &Store, db: &mut Connection, project: &Project, last: &Run) -> Result<Self> {
        let (Some(branch), Some(position)) = (&last.context.branch, last.position) else { return Ok(Self::default()) };
        let just_after = Place { position, run: RunId(last.id.0 + 1) };
        let line = Line::Variant(last.filing.variant);
        // Many pull requests have one baseline, and a commit is judged again as each of its runs arrives.
        let own = lineage::history::<Witness>(db, line, branch, Some(just_after), WINDOW);
        let mut witnesses = store.derived.answer(last.edition, format!("window {}", last.id), own).await?.to_vec();
        let room = WINDOW - u32::try_from(witnesses.len()).unwrap_or(WINDOW);
        if let (1.., Some(main)) = (room, project.main_branch().filter(|&main| main != branch)) {
            let start = witnesses.last().map(|oldest| oldest.place);
            witnesses.extend(lineage::history::<Witness>(db, line, main, start, room).await?);
        }
        Self::open(store, db, witnesses).await
    }

    /// The branch's newest runs on a run's variant.
    pub async fn latest(store: &Store, db: &mut Connection, like: &Run, branch: &Branch, length: u32) -> Result<Self> {
        let witnesses = lineage::history(db, Line::Variant(like.filing.variant), branch, None, length).await?;
        Self::open(store, db, witnesses).await
    }

    async fn open(store: &Store, db: &mut Connection, witnesses: Vec<Witness>) -> Result<Self> {
        let revisions: Vec<_> = witnesses.iter().map(|witness| witness.revision).collect();
        Ok(Self(witnesses.into_iter().zip(store.outcomes.many(db, &revisions).await?).collect()))
    }

    /// Oldest first.
    pub fn samples(&self) -> Vec<Sample<'_>> {
        self.0
            .iter()
            .rev()
            .map(|(witness, outcomes)| Sample { sets: &outcomes.sets, conditions: witness.conditions })
            .collect()
    }
}
