//! Sends what is in the spool: a log while it grows, and an ending until the server has answered.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use anyhow::Result;
use gfxboard::api::FileRole;
use gfxboard::api::fleet::{MAX_LOG_CHUNK_BYTES, ResultQuery, SURVEY_FILE, Setback};
use reqwest::StatusCode;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::spool::{self, Docket, Ending};
use crate::client::{CallError, Client, Pauses};
use crate::outgoing::Parcel;

const LOG_INTERVAL: Duration = Duration::from_millis(300);
/// How long an ending waits for the rest of the live log.
const LAST_LOG_PATIENCE: Duration = Duration::from_secs(3);

/// Reads from the spool, so a slow or absent server costs no memory and never holds a job up.
pub struct LogStream<'a> {
    client: &'a Client,
    docket: &'a Docket,
    offset: u64,
}

impl<'a> LogStream<'a> {
    pub fn new(client: &'a Client, docket: &'a Docket) -> Self {
        Self { client, docket, offset: 0 }
    }

    pub async fn follow(&mut self) -> ! {
        let mut pauses = Pauses::default();
        loop {
            sleep(LOG_INTERVAL).await;
            match self.catch_up().await {
                Ok(()) => pauses = Pauses::default(),
                Err(_) => pauses.wait().await,
            }
        }
    }

    /// One short try is enough, since a result carries the whole log.
    pub async fn finish(mut self) {
        timeout(LAST_LOG_PATIENCE, self.catch_up()).await.ok();
    }

    async fn catch_up(&mut self) -> Result<()> {
        let log = File::open(self.docket.path(spool::LOG))?;
        let end = log.metadata()?.len();
        while self.offset < end {
            let mut chunk = vec![0; usize::try_from(end - self.offset)?.min(MAX_LOG_CHUNK_BYTES)];
            log.read_exact_at(&mut chunk, self.offset)?;
            let length = self.client.append_log(self.docket.lease, self.offset, chunk).await?.length;
            anyhow::ensure!(length != self.offset, "the server takes no more");
            self.offset = length;
        }
        Ok(())
    }
}

/// Returns when the server has the ending or has no use for it. Only then are the lease's files removed.
pub async fn deliver(client: &Client, docket: &Docket, ending: Ending) {
    let lease = docket.lease;
    let ending = match ending {
        Ending::Result(query) => send_result(client, docket, &query).await.err().map(|error| {
            warn!("the result of lease {lease} cannot be delivered: {error:#}");
            Ending::release(Setback::InfraError, format!("its result could not be delivered: {error:#}"))
        }),
        release @ Ending::Release(_) => Some(release),
    };
    if let Some(Ending::Release(release)) = ending
        && let Err(error) = insist(|| client.release(lease, &release)).await
    {
        warn!("lease {lease} cannot be released, and will run out: {error}");
    }
    if let Err(error) = docket.discard() {
        warn!("cannot remove lease {lease} from the spool: {error}");
    }
}

async fn send_result(client: &Client, docket: &Docket, query: &ResultQuery) -> Result<()> {
    let send = async |with_log| {
        let parcel = pack_patiently(docket, with_log).await?;
        anyhow::Ok(insist(|| client.send_result(docket.lease, query, &parcel)).await)
    };
    match send(true).await? {
        Err(CallError::Refused { status: StatusCode::PAYLOAD_TOO_LARGE, .. }) => {
            warn!("the result of lease {} is too large with its log, and goes without", docket.lease);
            Ok(send(false).await??)
        }
        sent => Ok(sent?),
    }
}

async fn pack_patiently(docket: &Docket, with_log: bool) -> Result<Parcel> {
    let mut pauses = Pauses::default();
    loop {
        let packed = docket.clone();
        match tokio::task::spawn_blocking(move || pack(&packed, with_log)).await? {
            Err(error) if docket.path(spool::REPORT).exists() => {
                warn!("cannot pack a result, which stays in the spool: {error:#}");
            }
            outcome => return outcome,
        }
        pauses.wait().await;
    }
}

fn pack(docket: &Docket, with_log: bool) -> Result<Parcel> {
    let mut parcel = Parcel::new()?;
    parcel.add_file(spool::REPORT, FileRole::Report, &docket.path(spool::REPORT))?;
    if with_log {
        parcel.add_file(spool::LOG, FileRole::Attachment, &docket.path(spool::LOG))?;
    }
    if docket.path(SURVEY_FILE).exists() {
        parcel.add_file(SURVEY_FILE, FileRole::Attachment, &docket.path(SURVEY_FILE))?;
    }
    Ok(parcel)
}

/// Repeats a call about a lease until the server takes it, has done with the lease, or can never take it.
async fn insist<Call: Future<Output = Result<(), CallError>>>(call: impl Fn() -> Call) -> Result<(), CallError> {
    let mut pauses = Pauses::default();
    loop {
        let Err(error) = call().await else { return Ok(()) };
        match error.verdict() {
            Some(StatusCode::NOT_FOUND | StatusCode::GONE) => {
                info!("the server has no more use for a lease: {error}");
                return Ok(());
            }
            Some(StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY) => return Err(error),
            // A proxy's limit on size is as lasting as the server's.
            _ if matches!(error, CallError::Refused { status: StatusCode::PAYLOAD_TOO_LARGE, .. }) => {
                return Err(error);
            }
            _ => pauses.after("cannot empty the spool", &error).await,
        }
    }
}
