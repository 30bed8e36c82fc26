//! Joins the shards of a run that arrive in separate uploads.

use std::collections::BTreeMap;

use gfxboard::api::Shard;
use gfxboard::model::{Environment, Report, RunContext};
use gfxboard::report::limits;
use tokio::task::block_in_place;

use super::Upload;
use crate::error::{Error, Result};
use crate::store::Connection;
use crate::store::runs::{self, Filing, Run};
use crate::store::shards::{self, Part};

pub(super) struct Joined {
    pub key: String,
    /// The run that earlier shards made.
    pub run: Option<Run>,
    /// This upload's own part, to be kept for the next join.
    pub part: Part,
    /// What all the parts take.
    pub bytes: usize,
}

/// Replaces a shard's report with that of the whole run so far.
pub(super) async fn join(
    db: &mut Connection,
    filing: Filing,
    upload: &Upload,
    shard: Shard,
    report: &mut Report,
) -> Result<Joined> {
    let RunContext { commit, purpose, scope, branch, pr, .. } = &upload.context;
    // Purpose and branch belong to the key, or a pull request could write into a branch's run.
    let key = serde_json::json!([shard.total, upload.query.batch, purpose, scope, branch, pr]).to_string();
    let run = runs::with_shard_key(db, filing.variant, commit, &key).await?;
    let earlier = match &run {
        Some(run) => shards::of_run(db, run.id).await?,
        None => Vec::new(),
    };
    block_in_place(|| {
        let part = Part::new(shard.index, upload.query.attempt, report)?;
        let parts = standing(earlier.iter().chain([&part]));
        *report = whole(&parts, shard.total)?;
        Ok(Joined { key, run, bytes: parts.into_iter().map(Part::bytes).sum(), part })
    })
}

/// The last to arrive of each attempt at each shard, by shard and then by attempt.
pub(super) fn standing<'a>(arrived: impl IntoIterator<Item = &'a Part>) -> Vec<&'a Part> {
    let mut standing = BTreeMap::new();
    standing.extend(arrived.into_iter().map(|part| ((part.shard, part.attempt), part)));
    standing.into_values().collect()
}

pub(super) fn whole(parts: &[&Part], total: u32) -> Result<Report> {
    let mut whole = Report::default();
    for attempts in parts.chunk_by(|first, second| first.shard == second.shard) {
        let mut shard = attempts[0].report()?;
        for rerun in &attempts[1..] {
            shard.append_rerun(rerun.report()?);
        }
        whole.append(shard);
        if whole.results.len() > limits::RESULTS {
            let limit = limits::RESULTS;
            return Err(Error::TooLarge(format!("a run holds at most {limit} results; split the suite into several")));
        }
    }
    let missing = (1..=total).filter(|&index| parts.iter().all(|part| part.shard != index));
    let missing: Vec<_> = missing.map(|index| index.to_string()).collect();
    match missing.as_slice() {
        [] => {}
        [index] => whole.facts.gaps.push(format!("Shard {index} of {total} has not arrived.")),
        indices => whole.facts.gaps.push(format!("Shards {} of {total} have not arrived.", indices.join(", "))),
    }
    Ok(whole)
}

/// Only what holds for every shard holds for the run. Otherwise one node would be blamed for another's failures.
pub(super) fn common_environment(earlier: &Environment, latest: &Environment) -> Environment {
    let mut common = earlier.clone();
    common.retain(|key, value| latest.get(key) == Some(value));
    common
}
