//! Finds AMD GPUs: from the kernel where it can, and from `rocminfo` where it must.

use std::path::Path;

use anyhow::{Context, ensure};
use gfxboard::model::Arch;
use rustix::fs::Access;

use super::device::{Gpu, PciAddress, Vendor};
use super::host::{Host, read_value};
use super::notes::Notes;
use super::{kfd, rocminfo};

/// A GPU as the kernel or `rocminfo` describes it, before its place among the others is known.
#[derive(Debug)]
pub(super) struct Agent {
    pub arch: Option<Arch>,
    pub address: PciAddress,
    pub render_minor: Option<u64>,
    pub unique_id: Option<u64>,
    pub product: Option<String>,
    pub wave_size: Option<u64>,
    pub compute_firmware: Option<u64>,
    pub sdma_firmware: Option<u64>,
}

impl Agent {
    fn render_node(&self) -> Option<String> {
        self.render_minor.map(|minor| format!("renderD{minor}"))
    }

    fn firmware(&self) -> Option<String> {
        let parts = [("MEC", self.compute_firmware), ("SDMA", self.sdma_firmware)];
        let known: Vec<_> = parts.iter().filter_map(|&(part, version)| Some(format!("{part} {}", version?))).collect();
        (!known.is_empty()).then(|| known.join(" "))
    }
}

/// The GPUs that the ROCm runtime can open on this host, in its order.
pub(super) async fn discover(host: &Host, notes: &mut Notes) -> Vec<Gpu> {
    let topology = host.root.join("sys/class/kfd/kfd/topology");
    let agents = if topology.exists() {
        let mut agents = read_topology(&topology, notes);
        agents.retain(|agent| notes.ok(check_access(host, agent)).is_some());
        if agents.iter().any(|agent| agent.arch.is_none()) {
            let named = ask_rocminfo(host).await.and_then(|answer| name_archs(&mut agents, answer));
            notes.ok(named);
        }
        agents
    } else {
        notes.ok(ask_rocminfo(host).await).flatten().unwrap_or_default()
    };

    let mut gpus = list(&agents, notes);
    // Only a driver built apart from the kernel has a version of its own.
    let driver = read_value(&host.root.join("sys/module/amdgpu/version"))
        .unwrap_or_else(|| format!("Linux {}", rustix::system::uname().release().to_string_lossy()));
    for gpu in &mut gpus {
        let product = read_value(&host.root.join("sys/class/drm").join(&gpu.id).join("device/product_name"));
        gpu.product = product.or(gpu.product.take());
        gpu.driver = Some(driver.clone());
    }
    gpus
}

/// The GPUs of a topology that may have been copied from another machine.
pub(super) fn from_topology(topology: &Path, notes: &mut Notes) -> Vec<Gpu> {
    list(&read_topology(topology, notes), notes)
}

fn read_topology(topology: &Path, notes: &mut Notes) -> Vec<Agent> {
    let readings = notes.ok(kfd::read(topology)).unwrap_or_default();
    readings.into_iter().filter_map(|reading| notes.ok(reading)).collect()
}

/// A container shows the host's whole topology. The runtime numbers only the GPUs whose devices it can open.
fn check_access(host: &Host, agent: &Agent) -> anyhow::Result<()> {
    let devices = [Some("dev/kfd".to_owned()), agent.render_node().map(|name| format!("dev/dri/{name}"))];
    devices.into_iter().flatten().try_for_each(|device| {
        rustix::fs::access(host.root.join(&device), Access::READ_OK | Access::WRITE_OK).with_context(|| {
            format!("no GPU behind /{device} can be used until this container has it and this user is in its group")
        })
    })
}

async fn ask_rocminfo(host: &Host) -> anyhow::Result<Option<Vec<Agent>>> {
    Ok(host.ask("rocminfo", &[]).await?.as_deref().map(rocminfo::parse))
}

fn name_archs(agents: &mut [Agent], answer: Option<Vec<Agent>>) -> anyhow::Result<()> {
    let named = answer.context("`rocminfo` is not installed; set ROCM_PATH to a ROCm tree that has it")?;
    let location = |agent: &Agent| agent.address.location;
    ensure!(
        agents.iter().map(location).eq(named.iter().map(location)),
        "`rocminfo` and the kernel list different GPUs"
    );
    for (agent, named) in agents.iter_mut().zip(named) {
        agent.arch = agent.arch.take().or(named.arch);
        agent.product = named.product.or(agent.product.take());
    }
    Ok(())
}

fn list(agents: &[Agent], notes: &mut Notes) -> Vec<Gpu> {
    let unknown = agents.iter().filter(|agent| agent.arch.is_none()).count();
    if unknown > 0 {
        notes.add(format!(
            "the arch of {unknown} of {} AMD GPUs is unknown, so nothing runs on them: the kernel gives no \
             `gfx_target_version`; use a newer amdgpu driver, or a `rocminfo` that names them",
            agents.len()
        ));
    }
    agents.iter().enumerate().map(|(index, agent)| gpu(index, agent, agents)).collect()
}

fn gpu(index: usize, agent: &Agent, all: &[Agent]) -> Gpu {
    let card = agent.address.card();
    let is_partition = agent.address.function() > 0
        || all.iter().any(|other| other.address != agent.address && other.address.card() == card);
    let uuid = agent.unique_id.map(|id| format!("GPU-{id:016x}"));
    // A UUID cannot come to mean another GPU, as an index can, but the runtime refuses one that is shared.
    let has_own_uuid = all.iter().filter(|other| other.unique_id == agent.unique_id).count() == 1;
    // `rocminfo` gives no render node, and no PCI domain to tell two cards at one location apart.
    let earlier_at_address = all[..index].iter().filter(|other| other.address == agent.address).count();
    Gpu {
        arch: agent.arch.clone(),
        vendor: Vendor::Amd,
        id: agent.render_node().unwrap_or_else(|| format!("amd-{:04x}-{earlier_at_address}", agent.address.location)),
        index,
        selector: uuid.clone().filter(|_| has_own_uuid).unwrap_or_else(|| index.to_string()),
        uuid,
        product: agent.product.clone(),
        card,
        partition: is_partition.then(|| agent.address.function()),
        wave_size: agent.wave_size,
        driver: None,
        firmware: agent.firmware(),
    }
}
