//! A node's GPUs and software, put together from every source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gfxboard::model::{Arch, Environment, Pair};
use serde::Serialize;

use super::device::Gpu;
use super::host::Host;
use super::notes::Notes;
use super::rocm::Rocm;
use super::{amd, lock, nvidia, visibility};

#[derive(Debug, Clone, Serialize)]
pub struct Node {
    pub name: String,
    /// The GPUs that this process can open and that its operator has not hidden.
    pub gpus: Vec<Gpu>,
    pub rocm: Option<Rocm>,
    pub notes: Notes,
    #[serde(skip)]
    pub(super) lock_folder: PathBuf,
    /// The operator's variables that disguise an arch, which no job may inherit.
    #[serde(skip)]
    pub(super) arch_overrides: BTreeMap<String, String>,
}

impl Node {
    /// Looks at this machine or, given a KFD topology, takes the GPUs from that folder and runs no tool.
    pub async fn discover(kfd_topology: Option<&Path>) -> Self {
        let host = Host::current();
        match kfd_topology {
            Some(topology) => Self::from_topology(&host, topology),
            None => Self::from_host(&host).await,
        }
    }

    pub(super) async fn from_host(host: &Host) -> Self {
        let mut node = Self::bare(host);
        let amd = amd::discover(host, &mut node.notes).await;
        if !amd.is_empty() {
            for variable in node.arch_overrides.keys() {
                node.notes.add(format!("{variable} is set; jobs run without it, so results belong to the real arch"));
            }
        }
        node.gpus = visibility::restrict_amd(amd, host, &mut node.notes);
        node.gpus.extend(nvidia::discover(host, &mut node.notes).await);
        node.rocm = Rocm::read(host.rocm_path(), &mut node.notes);
        node
    }

    pub(super) fn from_topology(host: &Host, topology: &Path) -> Self {
        let mut node = Self::bare(host);
        node.gpus = amd::from_topology(topology, &mut node.notes);
        node
    }

    fn bare(host: &Host) -> Self {
        Self {
            name: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            gpus: Vec::new(),
            rocm: None,
            notes: Notes::default(),
            lock_folder: lock::folder(host),
            arch_overrides: host
                .variables
                .clone()
                .into_iter()
                .filter(|(name, _)| visibility::overrides_arch(name))
                .collect(),
        }
    }

    /// The known archs, sorted, each once.
    pub fn archs(&self) -> Vec<Arch> {
        self.gpus.iter().filter_map(|gpu| gpu.arch.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What to record about tests that ran here without a lease: on any of the GPUs, and under any arch override.
    pub fn environment(&self) -> Environment {
        let mut environment = self.environment_of(&self.gpus);
        environment.extend(valid(self.arch_overrides.iter().map(|(name, value)| format!("{name}:{value}"))));
        environment
    }

    pub(super) fn environment_of(&self, gpus: &[Gpu]) -> Environment {
        let distinct = |fact: fn(&Gpu) -> Option<&str>| {
            Vec::from_iter(gpus.iter().filter_map(fact).collect::<BTreeSet<_>>()).join(", ")
        };
        let mut facts = vec![
            format!("node:{}", self.name),
            format!("card:{}", distinct(|gpu| gpu.product.as_deref())),
            format!("pci:{}", distinct(|gpu| Some(&gpu.card))),
            format!("driver:{}", distinct(|gpu| gpu.driver.as_deref())),
            format!("firmware:{}", distinct(|gpu| gpu.firmware.as_deref())),
        ];
        if let Some(rocm) = &self.rocm {
            facts.extend(rocm.version.iter().map(|version| format!("rocm:{version}")));
            facts
                .extend(rocm.revisions.iter().map(|(name, commit)| format!("rev.{}:{commit}", name.replace('/', "."))));
        }
        valid(facts)
    }
}

/// An empty or outlandish fact is dropped here, since the server would refuse the whole run for it.
fn valid(facts: impl IntoIterator<Item = String>) -> Environment {
    facts.into_iter().filter_map(|fact| fact.parse::<Pair>().ok()).map(Into::into).collect()
}
