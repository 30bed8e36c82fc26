//! Records what a branch run says about its commit's place in history.

use gfxboard::ancestry::{self, Claim, Commit, Cycle};
use gfxboard::api::UploadQuery;
use gfxboard::model::{Branch, CommitId, Purpose, RunId};
use jiff::Timestamp;

use super::Upload;
use crate::error::{Error, Result};
use crate::store::projects::{self, Project, ProjectId};
use crate::store::{Connection, commits, runs};

#[derive(Default)]
pub(super) struct Placement {
    pub position: Option<i64>,
    /// Earlier runs whose commits had to move.
    pub moved: Vec<RunId>,
}

/// Other runs have no position, and no say in a branch's history.
pub(super) async fn record(db: &mut Connection, project: &mut Project, upload: &Upload) -> Result<Placement> {
    let Upload { query, context, .. } = upload;
    let (Purpose::Branch, Some(branch)) = (context.purpose, &context.branch) else { return Ok(Placement::default()) };
    projects::note_branch(db, project, branch).await?;
    let claim = Claim { commit: &query.commit, ancestors: &query.parents, committed_at: query.committed_at };
    place(db, project.id, branch, claim).await
}

/// For a run that is not a branch's, its base and that commit's ancestors, as far as the first that is known.
pub(super) async fn bases(db: &mut Connection, upload: &Upload) -> Result<Vec<CommitId>> {
    let UploadQuery { commit, parents, base, .. } = &upload.query;
    let base = match base.clone() {
        Some(base) => Some(commits::expand(db, upload.project, base).await?),
        None => None,
    };
    let line = std::iter::once(commit).chain(parents);
    let mut bases: Vec<_> = match (upload.context.purpose, &base) {
        (Purpose::Branch, _) => return Ok(Vec::new()),
        (_, Some(base)) => std::iter::once(base).chain(line.skip_while(|&id| id != base).skip(1)).collect(),
        (Purpose::Probe, None) => line.collect(),
        // A pull request's own commit may have been pushed to a branch too, and must not excuse itself.
        (_, None) => line.filter(|&id| id != commit).collect(),
    };
    let known = commits::with_ids(db, upload.project, &bases).await?;
    bases.truncate(bases.iter().position(|base| known.contains_key(base)).map_or(usize::MAX, |first| first + 1));
    Ok(bases.into_iter().cloned().collect())
}

async fn place(db: &mut Connection, project: ProjectId, branch: &Branch, claim: Claim<'_>) -> Result<Placement> {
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
            commits::save(db, project, commit, branch).await?;
        }
        if before.is_some_and(|before| before.position != commit.position) {
            moved.push(commit.clone());
        }
    }
    Ok(Placement {
        position: Some(chain[0].position),
        moved: carry_descendants(db, project, branch, moved, &chain).await?,
    })
}

/// Moves the runs of each moved commit with it, and any descendants that it has overtaken.
async fn carry_descendants(
    db: &mut Connection,
    project: ProjectId,
    branch: &Branch,
    mut moved: Vec<Commit>,
    chain: &[Commit],
) -> Result<Vec<RunId>> {
    let mut carried = Vec::new();
    while let Some(parent) = moved.pop() {
        carried.extend(runs::follow_commit(db, project, &parent).await?);
        for mut child in commits::overtaken_children(db, project, &parent).await? {
            // The chain is in order, so only a loop can lead back into it.
            if chain.iter().any(|settled| settled.id == child.id) {
                return Err(Error::invalid(Cycle(child.id)));
            }
            child.position = parent.position + 1;
            commits::save(db, project, &child, branch).await?;
            moved.push(child);
        }
    }
    Ok(carried)
}
