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
    let (all, modes): (Vec<Gpu>, Vec<Mode>) = rows.filter_map(|row| notes.ok(parse(row))).unzip();
    if notes.ok(check_order(host, &all)).is_none() {
        return Vec::new();
    }
    let split: Vec<usize> =
        all.iter().zip(modes).filter(|(_, mode)| *mode == Mode::Mig).map(|(gpu, _)| gpu.index).collect();
    let mut gpus = visibility::restrict(all, host, visibility::CUDA, notes);
    for gpu in gpus.extract_if(.., |gpu| split.contains(&gpu.index)) {
        notes.add(format!("NVIDIA GPU {gpu} is left out: it is in MIG mode, and only whole NVIDIA GPUs are leased"));
    }
    gpus
}

#[derive(PartialEq)]
enum Mode {
    Whole,
    Mig,
}

fn parse(row: &str) -> anyhow::Result<(Gpu, Mode)> {
    let unreadable = || format!("`nvidia-smi` printed a line that describes no GPU: {row:.200}");
    let fields: Vec<&str> = row.splitn(8, ',').map(str::trim).collect();
    let [index, uuid, capability, bus, driver, vbios, mig, name] = fields[..] else { bail!(unreadable()) };
    ensure!(uuid.starts_with("GPU-") && uuid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), unreadable());
    // A value that the driver lacks is a remark in brackets: `[N/A]`.
    let known = |value: &str| (!value.starts_with('[')).then(|| value.to_owned());
    let card = bus.split('.').next().unwrap_or(bus).to_ascii_lowercase();
    let gpu = Gpu {
        arch: Some(arch(capability).with_context(|| format!("NVIDIA GPU {bus} is left out: its arch is unknown"))?),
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
    Ok((gpu, if mig == "Enabled" { Mode::Mig } else { Mode::Whole }))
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
