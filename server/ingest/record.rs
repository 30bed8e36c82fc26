//! The one transaction that stores a run.

use anyhow::Context;
use gfxboard::api::{Summary, UploadQuery};
use gfxboard::model::{Dictionary, Purpose, Report, RunContext, RunId};
use gfxboard::suite::Rules;
use jiff::Timestamp;
use tokio::task::block_in_place;

use super::ancestry::Placement;
use super::{Accepted, Archived, Upload, ancestry, shards};
use crate::error::{Error, Result};
use crate::store::projects::{Project, ProjectId};
use crate::store::results::{self, Known, Packed};
use crate::store::runs::{self, Filing, NewRun, Run};
use crate::store::uploads::{self, Idempotency, NewUpload};
use crate::store::{self, Connection, Store, projects, sightings, suites};
use crate::verdict::index::{self, Arrival};
use crate::verdict::signatures;
use crate::{github, queue};

const MAX_NAMES: u32 = 8_000_000;
const MAX_NAME_BYTES: usize = 2 << 30;

pub(super) async fn record(
    store: &Store,
    upload: &Upload,
    report: Report,
    rules: Rules<'_>,
    archived: &Archived,
) -> Result<Accepted> {
    let mut transaction = store.write().await?;
    let db = &mut transaction;
    let mut project = projects::lock(db, upload.project).await?;
    if let Some(run) = repeated(db, upload, archived.idempotency.as_ref()).await? {
        return Ok(Accepted::Repeated(run));
    }
    let run = write(store, db, &mut project, upload, report, rules, archived).await?;
    if let Some(lease) = upload.lease {
        queue::finish(db, lease, &run).await?;
    }
    transaction.commit().await?;
    Ok(Accepted::Stored(run))
}

/// Stores a run that the server made itself. It joins the caller's transaction.
pub async fn record_without_files(
    store: &Store,
    db: &mut Connection,
    project: ProjectId,
    query: UploadQuery,
    report: Report,
) -> Result<Run> {
    let context = query.context(Timestamp::now()).map_err(Error::invalid)?;
    let upload = Upload { project, query, context, idempotency_key: None, lease: None, files: Vec::new() };
    let mut project = projects::lock(db, project).await?;
    write(store, db, &mut project, &upload, report, Rules::default(), &Archived::default()).await
}

async fn write(
    store: &Store,
    db: &mut Connection,
    project: &mut Project,
    upload: &Upload,
    mut report: Report,
    rules: Rules<'_>,
    archived: &Archived,
) -> Result<Run> {
    let Upload { query, context, .. } = upload;
    let (suite, variant) = suites::find_or_insert(db, project.id, &context.suite, &context.variant).await?;
    let filing = Filing { project: project.id, suite, variant };
    let Placement { position, moved } = ancestry::record(db, project, upload).await?;
    let bases = ancestry::bases(db, upload).await?;
    let joined = match query.shard {
        Some(shard) => Some(shards::join(db, filing, upload, shard, &mut report).await?),
        None => None,
    };

    let known = results::known(store, db, filing).await?;
    let (summary, packed) = block_in_place(|| pack(&mut report, rules, context, &known))?;
    let bytes = packed.bytes() + joined.as_ref().map_or(0, |joined| joined.bytes);
    let run = if let Some(earlier) = joined.as_ref().and_then(|joined| joined.run.as_ref()) {
        let environment = shards::common_environment(&earlier.context.environment, &context.environment);
        runs::note_shard(db, earlier.id, &environment, context.ran_at).await?;
        runs::revise(db, earlier.id, &summary, bytes).await?;
        earlier.id
    } else {
        let (shard_key, committed_at) = (joined.as_ref().map(|joined| joined.key.as_str()), query.committed_at);
        let run =
            NewRun { filing, context, position, bases: &bases, committed_at, shard_key, summary: &summary, bytes };
        runs::insert(db, run).await?
    };
    results::replace(db, filing, run, &packed).await?;
    if let Some(joined) = &joined {
        store::shards::save(db, run, &joined.part).await?;
    }

    let (idempotency, kept_bytes) = (archived.idempotency.as_ref(), archived.bytes);
    let receipt = NewUpload { project: project.id, run, query, idempotency, kept_bytes };
    let receipt = uploads::insert(db, receipt, Timestamp::now()).await?;
    for file in &upload.files {
        uploads::insert_file(db, receipt, &file.name, file.role, &file.object).await?;
    }
    follow_up(store, db, project, run, &report, &packed, &moved).await
}

/// Holds a whole run's report to its suite's rules, and gives it its stored form.
pub(super) fn pack<'a>(
    report: &mut Report,
    rules: Rules<'_>,
    context: &RunContext,
    known: &'a Known,
) -> Result<(Summary, Packed<'a>)> {
    rules.check_must_run(report, context.scope);
    report.results.rank_namesakes();
    let summary = Summary::from(&*report);
    let packed = Packed::new(&report.results, context, &summary, known)?;
    packed.additions().map_or(Ok(()), |additions| check_room(&known.dictionary, additions))?;
    Ok((summary, packed))
}

/// Brings up to date all that depends on a run whose results have just been written.
pub(super) async fn follow_up(
    store: &Store,
    db: &mut Connection,
    project: &Project,
    run: RunId,
    report: &Report,
    packed: &Packed<'_>,
    moved: &[RunId],
) -> Result<Run> {
    let run = stored(db, run).await?;
    index::admit(store, db, project, Arrival { run: &run, sets: &packed.sets, names: packed.names() }, moved).await?;
    if run.context.purpose == Purpose::Branch {
        sightings::record(db, &run, block_in_place(|| signatures::sighted(report))).await?;
        crate::notify::run_arrived(db, project, &run).await?;
    }
    github::run_changed(db, project, &run.context).await?;
    Ok(run)
}

async fn repeated(db: &mut Connection, upload: &Upload, idempotency: Option<&Idempotency>) -> Result<Option<Run>> {
    if let Some(lease) = upload.lease
        && let Some(earlier) = queue::admit_result(db, lease).await?
    {
        return stored(db, earlier).await.map(Some);
    }
    let Some(Idempotency { key, fingerprint }) = idempotency else { return Ok(None) };
    match uploads::with_key(db, upload.project, key).await? {
        None => Ok(None),
        Some(earlier) if earlier.fingerprint == *fingerprint => stored(db, earlier.run).await.map(Some),
        // To answer with the earlier run would drop these results in silence.
        Some(earlier) => Err(Error::Unprocessable(format!(
            "the Idempotency-Key {key:?} was used for run {} with other parameters or files; give each upload its own key",
            earlier.run
        ))),
    }
}

async fn stored(db: &mut Connection, id: RunId) -> Result<Run> {
    Ok(runs::get(db, id).await?.context("a run vanished inside its transaction")?)
}

fn check_room(dictionary: &Dictionary, additions: &Dictionary) -> Result<()> {
    let bytes = dictionary.text_len() + additions.text_len();
    if dictionary.len() + additions.len() > MAX_NAMES || bytes > MAX_NAME_BYTES {
        return Err(Error::TooLarge(format!(
            "a suite holds at most {MAX_NAMES} distinct test names, or {} GiB of them; if names such as {:?} change with \
             each run, add a rewrite to the suite's definition, and upload under a new suite name",
            MAX_NAME_BYTES >> 30,
            additions.name(0).unwrap_or_default(),
        )));
    }
    Ok(())
}
