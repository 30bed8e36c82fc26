//! Answers questions about stored runs.

pub mod matrix;
pub mod results;
pub mod runs;
pub mod test;

use gfxboard::model::Branch;

use crate::error::Result;
use crate::store::Connection;
use crate::store::projects::{self, Project};

const DEFAULT_LIMIT: u32 = 100;
const BAD_CURSOR: &str = "it is not one that this server gave; follow the `next` of the page before";

/// A stretch of a list, and where the next one starts.
pub struct Slice<T, Cursor> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

/// A caller's `limit` as it is applied. One past `most` just means further pages.
fn limit(asked: Option<u32>, most: u32) -> u32 {
    asked.unwrap_or(DEFAULT_LIMIT).clamp(1, most)
}

/// The branch asked for, or else the project's main one, if it has any runs.
async fn branch_or_default(db: &mut Connection, project: &Project, asked: Option<&Branch>) -> Result<Option<Branch>> {
    match asked.or(project.settings.default_branch.as_ref()) {
        Some(branch) => Ok(Some(branch.clone())),
        None => Ok(projects::branches(db, project.id, 1).await?.pop()),
    }
}
