//! Which of the node's GPUs are fit for work. Only a failed probe takes one out of service.

mod probe;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use gfxboard::api::fleet;
use gfxboard::model::Arch;
use probe::{Finding, Prober};
use tokio::sync::watch;
use tracing::{info, warn};

use super::settings::HealthSettings;
use super::spool::write_durably;
use super::tool::{self, Variables};
use crate::gpu::{self, Gpu, Lease, Node};

const PASSES_TO_RETURN: u32 = 3;
const HOOK_PATIENCE: Duration = Duration::from_mins(10);

/// The evidence against each quarantined GPU, by its id.
type Quarantine = BTreeMap<String, String>;

pub struct Pool {
    pub node: Node,
    settings: HealthSettings,
    prober: Prober,
    quarantine: watch::Sender<Quarantine>,
    record: PathBuf,
}

/// What probing some GPUs showed.
#[derive(Default)]
pub struct Checkup {
    /// A sentence for each GPU that failed, and is now in quarantine.
    pub failures: Vec<String>,
    /// A sentence for each GPU that could not be probed.
    pub doubts: Vec<String>,
}

impl Pool {
    pub fn open(node: Node, folder: PathBuf, settings: HealthSettings, environment: Variables) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        let record = folder.join("quarantine.json");
        let quarantine = match fs::read(&record) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Quarantine::new(),
            content => serde_json::from_slice(&content?)
                .with_context(|| format!("{} is damaged; remove it to put every GPU in service", record.display()))?,
        };
        let prober = Prober::new(folder, environment, settings.probe_timeout.duration());
        Ok(Self { node, settings, prober, quarantine: watch::Sender::new(quarantine), record })
    }

    pub fn changes(&self) -> watch::Receiver<Quarantine> {
        self.quarantine.subscribe()
    }

    pub fn describe(&self) -> Vec<fleet::Gpu> {
        let describe = |gpu: &Gpu| {
            let evidence = self.quarantine.borrow().get(&gpu.id).cloned();
            let health = evidence.map_or(fleet::Health::Healthy, |evidence| fleet::Health::Quarantined { evidence });
            Some(fleet::Gpu { id: gpu.id.clone(), arch: gpu.arch.clone()?, product: gpu.product.clone(), health })
        };
        self.node.gpus.iter().filter_map(describe).collect()
    }

    /// The arch of each GPU in service that nothing on the node holds.
    pub fn free(&self) -> Vec<Arch> {
        self.in_service().filter(|gpu| self.hold(&[gpu], 1).is_some()).filter_map(|gpu| gpu.arch.clone()).collect()
    }

    pub fn lease(&self, arch: &Arch, count: u8) -> Option<Lease> {
        self.hold(&self.in_service().filter(|gpu| gpu.arch.as_ref() == Some(arch)).collect::<Vec<_>>(), count.into())
    }

    /// Probes each GPU of the lease, and quarantines those that fail.
    pub async fn check(&self, lease: &Lease, occasion: &str) -> Checkup {
        let mut checkup = Checkup::default();
        let findings = join_all(lease.gpus.iter().map(|gpu| self.prober.probe(gpu))).await;
        for (gpu, finding) in lease.gpus.iter().zip(findings) {
            match finding {
                Finding::Passed => {}
                Finding::Unknown(error) => checkup.doubts.push(format!("GPU {gpu} cannot be probed: {error:#}")),
                Finding::Failed { evidence } => {
                    let record = format!("At {:.0}, {occasion}, {evidence}", jiff::Timestamp::now());
                    warn!("GPU {gpu} is quarantined. {record}");
                    self.change(|quarantine| quarantine.insert(gpu.id.clone(), record));
                    checkup.failures.push(format!("GPU {gpu} is quarantined: {occasion}, {evidence}"));
                }
            }
        }
        checkup
    }

    /// Builds the probes ahead of the first job, and then nurses each GPU that falls ill, for ever.
    pub async fn tend(&self) {
        join_all(self.node.gpus.iter().filter(|gpu| gpu.arch.is_some()).map(|gpu| async move {
            if let Err(error) = self.prober.program(gpu).await {
                warn!("GPU {gpu} cannot be probed, so it stays in service even if it breaks: {error:#}");
            }
            while self.changes().wait_for(|quarantine| quarantine.contains_key(&gpu.id)).await.is_ok() {
                self.nurse(gpu).await;
            }
        }))
        .await;
        std::future::pending::<()>().await;
    }

    /// The GPU is held throughout, which also keeps the node's other agents off it.
    async fn nurse(&self, gpu: &Gpu) {
        let interval = self.settings.probe_interval.duration();
        let _lease = loop {
            match self.hold(&[gpu], 1) {
                Some(lease) => break lease,
                None => tokio::time::sleep(interval.min(Duration::from_secs(1))).await,
            }
        };
        self.reset(gpu).await;
        let mut passes = 0;
        while passes < PASSES_TO_RETURN {
            tokio::time::sleep(interval).await;
            passes = if matches!(self.prober.probe(gpu).await, Finding::Passed) { passes + 1 } else { 0 };
        }
        info!("GPU {gpu} passed {PASSES_TO_RETURN} probes in a row, and is back in service");
        self.change(|quarantine| quarantine.remove(&gpu.id));
    }

    async fn reset(&self, gpu: &Gpu) {
        let Some(hook) = &self.settings.reset_hook else { return };
        let mut environment: Variables = env::vars_os().collect();
        let facts = [("GFXBOARD_GPU_ID", gpu.id.clone()), ("GFXBOARD_GPU_PCI", gpu.card.clone())];
        environment.extend(facts.map(|(name, value)| (name.into(), value.into())));
        match tool::run(&tool::invocation(hook, [""; 0], environment), HOOK_PATIENCE).await {
            Ok(_) => info!("the reset hook has run for GPU {gpu}"),
            Err(error) => warn!("the reset hook for GPU {gpu} {error}"),
        }
    }

    fn change(&self, edit: impl FnOnce(&mut Quarantine) -> Option<String>) {
        self.quarantine.send_modify(|quarantine| drop(edit(quarantine)));
        if let Err(error) = write_durably(&self.record, &*self.quarantine.borrow()) {
            warn!("a restart will forget which GPUs are quarantined: cannot write {}: {error}", self.record.display());
        }
    }

    fn in_service(&self) -> impl Iterator<Item = &Gpu> {
        self.node.gpus.iter().filter(|gpu| !self.quarantine.borrow().contains_key(&gpu.id))
    }

    fn hold(&self, candidates: &[&Gpu], count: usize) -> Option<Lease> {
        let lease = gpu::try_lease(&self.node, candidates, count);
        lease.map_err(|error| warn!("{:#}", anyhow::Error::from(error))).ok().flatten()
    }
}
