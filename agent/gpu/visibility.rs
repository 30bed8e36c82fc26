//! The environment variables that hide GPUs from a process, or disguise them.

use super::device::Gpu;
use super::host::Host;
use super::notes::Notes;

pub(super) const ROCR: &str = "ROCR_VISIBLE_DEVICES";
pub(super) const HIP: &str = "HIP_VISIBLE_DEVICES";
pub(super) const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const OPENCL: &str = "GPU_DEVICE_ORDINAL";
/// Makes user space report another arch. With a suffix such as `_1` it does so for one GPU.
const ARCH_OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

pub(super) const VARIABLES: [&str; 5] = [ROCR, HIP, CUDA, OPENCL, ARCH_OVERRIDE];

pub(super) fn alters_view(variable: &str) -> bool {
    VARIABLES.contains(&variable) || overrides_arch(variable)
}

pub(super) fn overrides_arch(variable: &str) -> bool {
    variable.starts_with(ARCH_OVERRIDE)
}

/// The AMD GPUs that a HIP program would see. HIP's list counts within what ROCr's has left.
pub(super) fn restrict_amd(gpus: Vec<Gpu>, host: &Host, notes: &mut Notes) -> Vec<Gpu> {
    let gpus = restrict(gpus, host, ROCR, notes);
    restrict(gpus, host, if host.variable(HIP).is_some() { HIP } else { CUDA }, notes)
}

/// The GPUs that `variable` lists, in its order and with `index` unchanged, or all of them if it is unset.
pub(super) fn restrict(gpus: Vec<Gpu>, host: &Host, variable: &str, notes: &mut Notes) -> Vec<Gpu> {
    let Some(list) = host.variable(variable) else { return gpus };
    let places = select(&gpus, list);
    if places.len() < gpus.len() {
        notes.add(format!("{variable}={list:?} leaves {} of {} GPUs", places.len(), gpus.len()));
    }
    places.into_iter().map(|place| gpus[place].clone()).collect()
}

/// As in the runtimes, the list ends at the first entry that names no further GPU.
fn select(gpus: &[Gpu], list: &str) -> Vec<usize> {
    let mut places = Vec::new();
    for entry in list.split(',') {
        match find(gpus, entry.trim()) {
            Some(place) if !places.contains(&place) => places.push(place),
            _ => break,
        }
    }
    places
}

/// An entry is a place in the list, or the start of exactly one UUID.
fn find(gpus: &[Gpu], entry: &str) -> Option<usize> {
    if let Ok(place) = entry.parse() {
        return (place < gpus.len()).then_some(place);
    }
    let is_named = |uuid: &str| uuid.get(..entry.len()).is_some_and(|start| start.eq_ignore_ascii_case(entry));
    let mut named = (0..gpus.len()).filter(|&place| gpus[place].uuid.as_deref().is_some_and(is_named));
    named.next().filter(|_| entry.len() > "GPU-".len() && named.next().is_none())
}
