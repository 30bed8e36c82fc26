//! Finds NVIDIA GPUs through `nvidia-smi`.

use anyhow::{Context, bail, ensure};
use gfxboard::model::Arch;

use super::device::{Gpu, Vendor};
use super::host::Host;
use super::notes::Notes;
use super::visibility;

/// The name comes last, since nothing quotes a comma in it.
const QUERY: &str = "--query-gpu=index,uuid,compute_cap,pci.bus_id,driver_version,vbios_version,mig.mode.current,name";
const WARP_SIZE: u64 = 32;

/// The GPUs that the operator's `CUDA_VISIBLE_DEVICES` leaves to this process.
pub(super) async fn discover(host: &Host, notes: &mut Notes) -> Vec<Gpu> {
    let output =
        notes.ok(host.ask("nvidia-smi", &[QUERY, "--format=csv,noheader"]).await).flatten().unwrap_or_default();
    let rows = output.lines().filter(|line| !line.trim().is_empty());
    let rows: Vec<Row> = rows.filter_map(|row| notes.ok(parse(row))).collect();
    let all: Vec<Gpu> = rows.iter().map(|row| row.gpu.clone()).collect();
    if notes.ok(check_order(host, &all)).is_none() {
        return Vec::new();
    }
    // GPUs in MIG mode still count in the operator's list, so they go only after it has been applied.
    let mut gpus = visibility::restrict(all, host, visibility::CUDA, notes);
    for Row { gpu, is_mig } in &rows {
        if *is_mig {
            notes.add(format!("NVIDIA GPU {gpu} is left out: it is in MIG mode, and only whole cards are leased"));
            gpus.retain(|other| other != gpu);
        } else if gpu.arch.is_none() {
            notes.add(format!("the arch of NVIDIA GPU {gpu} is unknown: `nvidia-smi` gives no compute capability"));
        }
    }
    gpus
}

struct Row {
    gpu: Gpu,
    is_mig: bool,
}

fn parse(row: &str) -> anyhow::Result<Row> {
    let unreadable = || format!("`nvidia-smi` printed a line that describes no GPU: {row:.200}");
    let fields: Vec<&str> = row.splitn(8, ',').map(str::trim).collect();
    let [index, uuid, capability, bus, driver, vbios, mig, name] = fields[..] else { bail!(unreadable()) };
    ensure!(uuid.starts_with("GPU-") && uuid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), unreadable());
    // A value that the driver lacks is a remark in brackets: `[N/A]`.
    let known = |value: &str| (!value.starts_with('[')).then(|| value.to_owned());
    // Spelled as the kernel does, with four digits for the domain and not eight.
    let card = bus.split('.').next().unwrap_or(bus);
    let card = card.trim_prefix("0000").to_ascii_lowercase();
    let gpu = Gpu {
        arch: arch(capability),
        vendor: Vendor::Nvidia,
        id: uuid.to_owned(),
        index: index.parse().with_context(unreadable)?,
        uuid: Some(uuid.to_owned()),
        product: known(name),
        card,
        partition: None,
        wave_size: Some(WARP_SIZE),
        driver: known(driver),
        firmware: known(vbios).map(|version| format!("VBIOS {version}")),
        selector: uuid.to_owned(),
    };
    Ok(Row { gpu, is_mig: mig == "Enabled" })
}

fn arch(compute_capability: &str) -> Option<Arch> {
    let (major, minor) = compute_capability.split_once('.')?;
    format!("sm_{}{}", major.parse::<u8>().ok()?, minor.parse::<u8>().ok()?).parse().ok()
}

/// CUDA numbers unlike cards fastest first and `nvidia-smi` by bus, so a number could name someone else's GPU.
fn check_order(host: &Host, gpus: &[Gpu]) -> anyhow::Result<()> {
    let has_numbers = host
        .variable(visibility::CUDA)
        .is_some_and(|list| list.split(',').any(|entry| entry.trim().parse::<usize>().is_ok()));
    let same_order = host.variable("CUDA_DEVICE_ORDER") == Some("PCI_BUS_ID")
        || gpus.windows(2).all(|pair| pair[0].product == pair[1].product);
    ensure!(
        same_order || !has_numbers,
        "the NVIDIA GPUs are left out: they differ in model, so the numbers in CUDA_VISIBLE_DEVICES are ambiguous; \
         list UUIDs there, or set CUDA_DEVICE_ORDER=PCI_BUS_ID"
    );
    Ok(())
}
