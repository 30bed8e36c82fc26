//! Reads a run's raw reports again, after a reader or a suite's rules have been mended.

use futures_util::TryStreamExt;
use gfxboard::api::{Action, FileRole, Summary};
use gfxboard::model::{Report, RunId};
use gfxboard::suite::{Catalog, Definition, Rules};
use tokio::task::block_in_place;
use tokio_util::io::ReaderStream;

use super::{Spool, record, shards};
use crate::error::{Error, Result};
use crate::store::runs::{self, Run};
use crate::store::shards::Part;
use crate::store::uploads::{self, File, Receipt};
use crate::store::{self, Store, audit, projects, results};

const BLOCK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    DryRun,
    /// With the name of whoever asked.
    Apply(&'a str),
}

pub enum Reread {
    Same,
    /// Before, and after.
    Changed(Box<[Summary; 2]>),
}

/// The run keeps its id and its place in history. If anything about its results differs, its revision rises.
pub async fn reread(store: &Store, suites: &Catalog, id: RunId, mode: Mode<'_>) -> Result<Reread> {
    let run = runs::get(&mut store.read().await?, id).await?;
    let run = run.ok_or_else(|| Error::NotFound("there is no such run".to_owned()))?;
    let definition = suites.get(&run.context.suite);
    if definition.is_none() && !run.summary.facts.unmet.is_empty() {
        return Err(Error::invalid("it lacks tests that must run, and its suite has no definition now; give --suites"));
    }
    let rules = definition.map_or_default(Definition::rules);
    let (mut report, parts) = read_run(store, &run, rules).await?;
    let parts = shards::standing(&parts);

    let mut transaction = store.write().await?;
    let db = &mut transaction;
    let project = projects::lock(db, run.filing.project).await?;
    if runs::get(db, run.id).await?.is_none_or(|now| now.revision != run.revision) {
        return Err(Error::Conflict("it changed while it was being read; try again".to_owned()));
    }
    let known = results::known(store, db, run.filing).await?;
    let (summary, packed) = block_in_place(|| record::pack(&mut report, rules, &run.context, &known))?;
    if summary == run.summary && results::are_stored(store, db, run.at_revision(), &packed).await? {
        return Ok(Reread::Same);
    }
    if let Mode::Apply(by) = mode {
        let bytes = packed.bytes() + parts.iter().map(|part| part.bytes()).sum::<usize>();
        runs::revise(db, run.id, &summary, bytes).await?;
        results::replace(db, run.filing, run.id, &packed).await?;
        for part in parts {
            store::shards::save(db, run.id, part).await?;
        }
        record::follow_up(store, db, &project, run.id, &report, &packed, &[]).await?;
        let detail = format!("run {} was {}, and is {}", run.id, run.summary.state, summary.state);
        audit::record(db, by, Some(project.id), Action::RereadRun, &detail).await?;
        transaction.commit().await?;
    }
    Ok(Reread::Changed(Box::new([run.summary, summary])))
}

/// The whole run, and any shards that it was joined from.
async fn read_run(store: &Store, run: &Run, rules: Rules<'_>) -> Result<(Report, Vec<Part>)> {
    let (receipts, files) = {
        let db = &mut store.read().await?;
        (uploads::of_run(db, run.id).await?, uploads::files(db, run.id, u32::MAX).await?)
    };
    let (mut parts, mut total) = (Vec::new(), 0);
    for receipt in &receipts {
        let report = read_upload(store, receipt, &files, rules).await?;
        let Some(shard) = receipt.shard else { return Ok((report, parts)) };
        parts.push(block_in_place(|| Part::new(shard.index, receipt.attempt, &report))?);
        total = shard.total;
    }
    Ok((block_in_place(|| shards::whole(&shards::standing(&parts), total))?, parts))
}

async fn read_upload(store: &Store, receipt: &Receipt, files: &[File], rules: Rules<'_>) -> Result<Report> {
    let expired = || Error::Gone("its reports are no longer kept".to_owned());
    let mut spool = Spool::new(store, None)?;
    for file in files.iter().filter(|file| file.upload == receipt.id && file.role != FileRole::Attachment) {
        let content = store.objects.read(&file.object).await?.ok_or_else(expired)?;
        let content = ReaderStream::with_capacity(content, BLOCK_BYTES).map_err(|error| Error::Internal(error.into()));
        spool.add(&file.name, file.role, content).await?;
    }
    let (files, renaming) = (spool.finish()?, (!receipt.rewritten).then_some(rules));
    if files.is_empty() { Err(expired()) } else { block_in_place(|| super::read(&files, receipt.exit_code, renaming)) }
}
