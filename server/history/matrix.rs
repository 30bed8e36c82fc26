//! The latest state of each suite on each variant.

use gfxboard::model::Branch;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;

use crate::error::Result;
use crate::store::lineage::Fit;
use crate::store::projects::{self, Project};
use crate::store::runs::{self, Run};
use crate::store::{Connection, Store};

/// Long enough for a weekly suite to start late.
pub const FRESH_FOR: SignedDuration = SignedDuration::from_hours(8 * 24);
const MOST_BRANCHES: u32 = 200;

#[derive(serde::Deserialize, Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub branch: Option<Branch>,
}

pub struct Matrix {
    pub branch: Option<Branch>,
    /// By suite, and then by variant.
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub run: Run,
    pub stale: bool,
}

pub async fn latest(store: &Store, project: &Project, query: &Query) -> Result<Matrix> {
    read(&mut store.read().await?, project, query).await
}

pub(super) async fn read(db: &mut Connection, project: &Project, query: &Query) -> Result<Matrix> {
    let branch = query.branch.as_ref().or(project.main_branch()).cloned();
    let runs = match &branch {
        Some(branch) => runs::latest(db, project.id, branch, Fit::Full).await?,
        None => Vec::new(),
    };
    Ok(Matrix { branch, cells: runs.into_iter().map(Cell::from).collect() })
}

/// Whether a run of that time is too old to speak for the present.
pub fn is_stale(ran_at: Timestamp) -> bool {
    ran_at < Timestamp::now() - FRESH_FOR
}

impl From<Run> for Cell {
    fn from(run: Run) -> Self {
        Self { stale: is_stale(run.context.ran_at), run }
    }
}

pub async fn branches(store: &Store, project: &Project) -> Result<Vec<Branch>> {
    Ok(projects::branches(&mut store.read().await?, project.id, MOST_BRANCHES).await?)
}
