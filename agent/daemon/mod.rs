//! Takes jobs from a server and runs them on this node.
//!
//! [`session`] claims a job, [`holdings`] gives it a task, [`job`] probes its GPUs and fetches its commit, a [`worker`]
//! runs it in the [`sandbox`], and [`delivery`] sends what that leaves in the [`spool`].

mod cache;
mod delivery;
mod git;
mod health;
mod helpers;
mod holdings;
mod job;
mod redact;
mod sandbox;
mod session;
mod settings;
mod shutdown;
mod spool;
mod tool;
pub mod worker;

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use cache::Cache;
use gfxboard::api::fleet::Abilities;
use gfxboard::model::NodeName;
use health::Pool;
use holdings::Holdings;
use rustix::process::DumpableBehavior;
use sandbox::{Inheritance, Sandbox};
pub use settings::Settings;
use shutdown::Signals;
use spool::Spool;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::client::Client;
use crate::gpu::Node;

const TIDY_INTERVAL: Duration = Duration::from_mins(1);

struct Daemon {
    name: NodeName,
    settings: Settings,
    abilities: Abilities,
    client: Client,
    gpus: Pool,
    cache: Cache,
    spool: Spool,
    /// It has a folder for each running job.
    scratch: PathBuf,
    inheritance: Inheritance,
    /// The error says why this node has none.
    sandbox: Result<Sandbox>,
    secrets: Vec<String>,
    holdings: watch::Sender<Holdings>,
    /// Tells that a job has ended, so that the cache may have outgrown its limit.
    tidy: Notify,
    /// No more jobs are taken.
    draining: CancellationToken,
    /// Running jobs are stopped and handed back.
    abandon: CancellationToken,
}

pub async fn run(settings: Settings, client: Client) -> Result<()> {
    // Even with no sandbox, a job of the same ordinary user then cannot read the token from /proc.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let signals = Signals::listen()?;
    let given = &settings.work_dir;
    let (root, _lock) = occupy(given).with_context(|| format!("cannot use {} as --work-dir", given.display()))?;
    let daemon = Arc::new(Daemon::open(settings, client, &root).await?);
    for (docket, ending) in daemon.spool.recover().context("cannot read the spool")? {
        holdings::send(&daemon, docket, ending);
    }

    tokio::select! {
        () = shutdown::on_signal(&daemon, signals) => Ok(()),
        refusal = session::converse(&daemon) => {
            shutdown::now(&daemon).await;
            Err(refusal.into())
        }
        () = daemon.gpus.tend() => unreachable!("GPUs are tended for ever"),
        () = keep_tidy(&daemon) => unreachable!("the cache is tidied for ever"),
    }
}

/// Makes the daemon's private folder in the work folder, and locks it.
fn occupy(work_dir: &Path) -> Result<(PathBuf, File)> {
    let root = work_dir.join("daemon");
    DirBuilder::new().recursive(true).mode(0o700).create(&root)?;
    let lock = File::create(root.join("lock"))?;
    lock.try_lock().context("another daemon is using it")?;
    Ok((root.canonicalize()?, lock))
}

impl Daemon {
    async fn open(settings: Settings, client: Client, root: &Path) -> Result<Self> {
        let node = Node::discover(None).await;
        node.notes.iter().for_each(|note| warn!("{note}"));
        node.gpus
            .iter()
            .for_each(|gpu| info!("GPU {gpu} is {}", gpu.arch.as_ref().map_or("unknown", |it| it.as_str())));

        let inheritance = Inheritance::read(&settings.isolation.pass_env, &settings.isolation.secret)?;
        let scratch = root.join("scratch");
        if let Err(error) = cache::remove_tree(&scratch) {
            warn!("cannot remove what earlier jobs left in {}: {error}", scratch.display());
        }
        // Made here, so that a full disk stops the daemon and is not taken for a node that cannot isolate jobs.
        let trial = tempfile::tempdir_in(root).with_context(|| format!("cannot write to {}", root.display()))?;
        let sandbox = Sandbox::find(&settings.isolation, &inheritance, root, trial.path()).await;
        let bytes = |gibibytes| u64::from(gibibytes) << 30;
        let environment = inheritance.variables(gfxboard::model::Trust::Untrusted);
        Ok(Self {
            name: settings.name(&node.name, root)?,
            abilities: abilities(&settings, &node, &sandbox),
            client,
            gpus: Pool::open(node, root.join("health"), settings.health.clone(), environment)?,
            cache: Cache::open(root.join("cache"), bytes(settings.max_disk), bytes(settings.min_free_disk))?,
            spool: Spool::open(root.join("spool"))?,
            scratch,
            secrets: inheritance.secrets.iter().cloned().chain(std::env::var("GFXBOARD_TOKEN")).collect(),
            inheritance,
            sandbox,
            settings,
            holdings: watch::Sender::default(),
            tidy: Notify::new(),
            draining: CancellationToken::new(),
            abandon: CancellationToken::new(),
        })
    }
}

fn abilities(Settings { work, .. }: &Settings, node: &Node, sandbox: &Result<Sandbox>) -> Abilities {
    let shortfall = match (sandbox, sandbox::device_files(&node.gpus)) {
        (Err(why), _) => Some(format!("none, so jobs can read all that the daemon's user can ({why:#})")),
        (Ok(_), Err(why)) if work.untrusted => Some(format!("bubblewrap, but {why}")),
        (Ok(_), _) => None,
    };
    if let Some(shortfall) = &shortfall {
        warn!("this node takes no untrusted work. Its isolation is {shortfall}");
    }
    Abilities {
        labels: work.labels.clone(),
        suites: work.suites.clone(),
        repositories: work.repositories.clone(),
        emulators: work.emulators.iter().map(|emulator| emulator.offer.clone()).collect(),
        untrusted: work.untrusted && shortfall.is_none(),
        isolation: shortfall.unwrap_or_else(|| "bubblewrap".to_owned()),
    }
}

async fn keep_tidy(daemon: &Arc<Daemon>) {
    loop {
        let tidier = Arc::clone(daemon);
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || tidier.cache.trim()).await {
            warn!("cannot trim the cache: {error}");
        }
        if !daemon.cache.has_room() {
            warn!("this node takes no work until {} GiB of its disk are free", daemon.settings.min_free_disk);
        }
        // Others can fill the disk too, and then the cache gives way.
        while tokio::time::timeout(TIDY_INTERVAL, daemon.tidy.notified()).await.is_err() && daemon.cache.has_room() {}
    }
}
