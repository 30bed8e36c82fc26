//! Reads the topology that AMD's kernel driver publishes in sysfs. Unlike a tool, it cannot hang or be overridden.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use gfxboard::model::Arch;

use super::amd::Agent;
use super::device::PciAddress;

/// The GPUs of a topology in the runtime's order, each one read or with the reason why it was not.
pub(super) fn read(topology: &Path) -> anyhow::Result<Vec<anyhow::Result<Agent>>> {
    let nodes = topology.join("nodes");
    let entries = fs::read_dir(&nodes).with_context(|| {
        format!("cannot list {}, as a KFD topology such as /sys/class/kfd/kfd/topology has it", nodes.display())
    })?;
    let mut numbers: Vec<u32> = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers.into_iter().filter_map(|number| read_node(&nodes, number).transpose()).collect())
}

/// `None` for a CPU.
fn read_node(nodes: &Path, number: u32) -> anyhow::Result<Option<Agent>> {
    let text = fs::read_to_string(nodes.join(number.to_string()).join("properties"));
    text.map_err(explain).and_then(|text| parse(&text)).with_context(|| format!("KFD node {number} is left out"))
}

fn explain(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::PermissionDenied => anyhow::anyhow!("this container or cgroup was not given that GPU"),
        _ => anyhow::Error::new(error).context("cannot read its properties"),
    }
}

fn parse(text: &str) -> anyhow::Result<Option<Agent>> {
    let properties: BTreeMap<&str, u64> = text
        .lines()
        .filter_map(|line| {
            let mut words = line.split_whitespace();
            Some((words.next()?, words.next()?.parse().ok()?))
        })
        .collect();
    // The kernel writes 0 for what it does not know.
    let known = |key: &str| properties.get(key).copied().filter(|&value| value != 0);

    if *properties.get("simd_count").context("its properties have no `simd_count`")? == 0 {
        return Ok(None);
    }
    Ok(Some(Agent {
        arch: known("gfx_target_version").and_then(arch),
        address: PciAddress { domain: known("domain").unwrap_or(0), location: known("location_id").unwrap_or(0) },
        render_minor: known("drm_render_minor"),
        unique_id: known("unique_id"),
        product: known("device_id").map(|device| format!("AMD device {device:#06x}")),
        wave_size: known("wave_front_size"),
        compute_firmware: known("fw_version"),
        sdma_firmware: known("sdma_fw_version"),
    }))
}

/// The version packs three decimal fields, of which the name gives the last two as one hexadecimal digit each.
fn arch(version: u64) -> Option<Arch> {
    let (major, minor, step) = (version / 10_000, version / 100 % 100, version % 100);
    (major > 0 && minor < 16 && step < 16).then(|| format!("gfx{major}{minor:x}{step:x}").parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minor_and_step_are_named_in_hexadecimal() {
        for (version, name) in [(90_010, "gfx90a"), (90_402, "gfx942"), (90_012, "gfx90c"), (110_501, "gfx1151")] {
            assert_eq!(arch(version).unwrap().as_str(), name);
        }
    }

    #[test]
    fn a_version_that_fits_no_name_is_no_arch() {
        // Printed naively, 11600 would be gfx1100 and 90016 would be gfx9010.
        for version in [942, 11_600, 90_016] {
            assert_eq!(arch(version), None, "{version}");
        }
    }

    #[test]
    fn a_denied_node_is_put_down_to_the_container() {
        let denied = io::Error::from(rustix::io::Errno::PERM);
        assert_eq!(explain(denied).to_string(), "this container or cgroup was not given that GPU");
    }
}
