//! Reads what `rocminfo` prints, for nodes whose kernel does not name their GPUs.

use std::collections::BTreeMap;

use super::amd::Agent;
use super::device::PciAddress;

type Fields<'a> = BTreeMap<&'a str, &'a str>;

/// The GPUs in the runtime's order.
pub(super) fn parse(output: &str) -> Vec<Agent> {
    let mut agents: Vec<Fields> = Vec::new();
    for line in output.lines().map(str::trim) {
        if line.strip_prefix("Agent ").is_some_and(|number| number.parse::<u32>().is_ok()) {
            agents.push(Fields::new());
        } else if let (Some(fields), Some((key, value))) = (agents.last_mut(), line.split_once(':')) {
            // The first value is the agent's own. Later names belong to its ISAs, some of which are generic.
            fields.entry(key).or_insert(value.trim_start_matches(':').trim());
        }
    }
    agents.iter().filter(|fields| fields.get("Device Type") == Some(&"GPU")).map(agent).collect()
}

fn agent(fields: &Fields) -> Agent {
    let text = |key: &str| fields.get(key).copied().filter(|value| !value.is_empty());
    // Some numbers are repeated in hexadecimal: `64(0x40)`.
    let number = |key: &str| text(key)?.split('(').next()?.parse().ok();
    Agent {
        arch: text("Name").filter(|name| name.starts_with("gfx")).and_then(|name| name.parse().ok()),
        address: PciAddress { domain: 0, location: number("BDFID").unwrap_or(0) },
        render_minor: None,
        unique_id: text("Uuid").and_then(|uuid| u64::from_str_radix(uuid.strip_prefix("GPU-")?, 16).ok()),
        product: text("Marketing Name").map(str::to_owned),
        wave_size: number("Wavefront Size"),
        compute_firmware: number("Packet Processor uCode"),
        sdma_firmware: number("SDMA engine uCode"),
    }
}
