//! Records what a branch run says about its commit's place in history.

use gfxboard::ancestry::{self, Claim, Commit, Cycle};
use gfxboard::model::Purpose;
use jiff::Timestamp;

use super::Upload;
use crate::error::{Error, Result};
use crate::store::projects::{self, ProjectId};
use crate::store::{Connection, commits, runs};

/// Returns the commit's position. Other runs have none, and no say in a branch's history.
pub(super) async fn record(db: &mut Connection, upload: &Upload) -> Result<Option<i64>> {
    let Upload { project, query, context, .. } = upload;
    let (Purpose::Branch, Some(branch)) = (context.purpose, &context.branch) else { return Ok(None) };
    projects::note_branch(db, *project, branch).await?;
    let claim = Claim { commit: &query.commit, ancestors: &query.parents, committed_at: query.committed_at };
    place(db, *project, claim).await.map(Some)
}

async fn place(db: &mut Connection, project: ProjectId, claim: Claim<'_>) -> Result<i64> {
    let claimed: Vec<_> = std::iter::once(claim.commit).chain(claim.ancestors).collect();
    let mut known = commits::with_ids(db, project, &claimed).await?;
    let mut chain = ancestry::chain(claim, &known, Timestamp::now());
    if let Some(beyond) = chain.last().and_then(|oldest| oldest.parent.clone()) {
        for ancestor in commits::back_to_dated(db, project, &beyond).await? {
            known.insert(ancestor.id.clone(), ancestor.clone());
            chain.push(ancestor);
        }
    }
    ancestry::settle(&mut chain).map_err(Error::invalid)?;

    let mut moved = Vec::new();
    for commit in &chain {
        let before = known.get(&commit.id);
        if before != Some(commit) {
            commits::save(db, project, commit).await?;
        }
        if before.is_some_and(|before| before.position != commit.position) {
            moved.push(commit.clone());
        }
    }
    carry_descendants(db, project, moved, &chain).await?;
    Ok(chain[0].position)
}

/// Moves the runs of each moved commit with it, and any descendants that it has overtaken.
async fn carry_descendants(
    db: &mut Connection,
    project: ProjectId,
    mut moved: Vec<Commit>,
    chain: &[Commit],
) -> Result<()> {
    while let Some(parent) = moved.pop() {
        runs::follow_commit(db, project, &parent).await?;
        for mut child in commits::overtaken_children(db, project, &parent).await? {
            // The chain is in order, so only a loop can lead back into it.
            if chain.iter().any(|settled| settled.id == child.id) {
                return Err(Error::invalid(Cycle(child.id)));
            }
            child.position = parent.position + 1;
            commits::save(db, project, &child).await?;
            moved.push(child);
        }
    }
    Ok(())
}
