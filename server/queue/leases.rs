//! What an agent sends under a lease: its log, and its result or its release.

use gfxboard::api::UploadQuery;
use gfxboard::api::fleet::{LeaseId, LogReceipt, MAX_LOG_CHUNK_BYTES, MAX_SUSPECTS, Release, ResultQuery, Setback};
use gfxboard::model::{Pair, Pin, TryEnd};
use jiff::Timestamp;

use super::end::{self, Failure};
use super::{storable, submit};
use crate::access::Agent;
use crate::app::App;
use crate::error::{Error, Result};
use crate::ingest::Upload;
use crate::store::leases::{self, Lease};
use crate::store::logs::{self, Chunk};
use crate::store::projects::{self, Project};
use crate::store::{nodes, tokens};

const LOG_BYTES_KEPT: u64 = 256 << 10;
const NODE_FACT: &str = "node";

/// A lease that the agent may report on: one granted to its token or, if that was revoked, to the node that is now its.
pub async fn held_by(app: &App, agent: &Agent, id: LeaseId) -> Result<Lease> {
    let db = &mut app.store.read().await?;
    let lease = leases::get(db, id).await?;
    let lease = lease.ok_or_else(|| Error::NotFound("the server does not know this lease; drop it".to_owned()))?;
    if lease.token != agent.token {
        let needs = end::with_job(db, id).await?.1.place.needs;
        let is_heir = tokens::live(db, lease.token).await?.is_none()
            && nodes::named(db, &lease.node)
                .await?
                .is_some_and(|node| node.token == agent.token && node.project.is_none_or(|only| only == needs.project));
        if !is_heir {
            return Err(Error::Forbidden("this lease was granted to another token; use that one".to_owned()));
        }
    }
    Ok(lease)
}

pub async fn append_log(app: &App, lease: &Lease, offset: u64, bytes: &[u8]) -> Result<LogReceipt> {
    if bytes.len() > MAX_LOG_CHUNK_BYTES {
        return Err(Error::TooLarge(format!("a chunk of a log is at most {MAX_LOG_CHUNK_BYTES} bytes; split it")));
    }
    let mut db = app.store.write().await?;
    let length = logs::length(&mut db, lease.id).await?;
    let fresh = length.checked_sub(offset).and_then(|known| bytes.get(usize::try_from(known).ok()?..));
    let Some(fresh) = fresh.filter(|fresh| !fresh.is_empty()) else { return Ok(LogReceipt { length }) };
    logs::append(&mut db, lease.id, &Chunk { start: length, content: fresh.to_vec() }, Timestamp::now()).await?;
    let length = logs::length(&mut db, lease.id).await?;
    logs::trim(&mut db, lease.id, length.saturating_sub(LOG_BYTES_KEPT)).await?;
    db.commit().await?;
    Ok(LogReceipt { length })
}

pub async fn release(app: &App, lease: &Lease, release: Release) -> Result<()> {
    let end = match release.setback {
        Setback::Returned => TryEnd::Returned,
        Setback::InfraError => TryEnd::InfraError,
        Setback::Wedged => TryEnd::Wedged,
    };
    let suspects = &release.suspects[..release.suspects.len().min(MAX_SUSPECTS)];
    end::fail(app, lease, Failure { end, message: &storable(&release.message), suspects }, Timestamp::now()).await?;
    app.fleet.nudge.notify_one();
    Ok(())
}

/// The upload that a result makes, without its files. The job says what the run is, and the agent only where it ran.
pub async fn result(app: &App, lease: &Lease, result: ResultQuery) -> Result<(Project, Upload)> {
    let db = &mut app.store.read().await?;
    let (_, job) = end::with_job(db, lease.id).await?;
    let ResultQuery { arch, tag, mut env, committed_at, parent, ran_at } = result;
    env.push(Pair { key: NODE_FACT.to_owned(), value: lease.node.to_string() });
    // The run's commit alone would misstate what was tested.
    let pinned =
        |(number, pin): (u32, &Pin)| Pair { key: format!("rev.submodule.{number}"), value: pin.commit.to_string() };
    env.extend((1..).zip(&job.spec.pins).map(pinned));
    let query = UploadQuery { arch, tag, env, committed_at, parents: parent, ran_at, ..submit::run_query(&job.spec) };
    let mut context = query.context(Timestamp::now()).map_err(Error::invalid)?;
    // A node's slow clock must not make a new result look stale.
    context.ran_at = context.ran_at.max(lease.granted_at);
    if !context.variant.fulfils(&job.spec.variant) {
        return Err(Error::Unprocessable(format!(
            "job {} is for {}, but this ran on {}",
            job.id, job.spec.variant, context.variant
        )));
    }
    let project = projects::get(db, job.project).await?;
    let upload = Upload {
        project: job.project,
        query,
        context,
        idempotency_key: None,
        lease: Some(lease.id),
        files: Vec::new(),
    };
    Ok((project, upload))
}
