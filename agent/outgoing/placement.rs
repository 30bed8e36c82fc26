//! Decides which arch an upload's results belong to, from what the user says and what the node shows.

use anyhow::{Result, bail};
use gfxboard::model::{Arch, Environment, Tags, Variant};

use crate::gpu::Node;

/// With this set, ROCm runs code built for another arch, so the results speak for neither.
const ARCH_OVERRIDE: &str = "hsa_override_gfx_version";

pub struct Placement {
    pub variant: Variant,
    pub environment: Environment,
}

/// `node` is `None` when the results were made on another machine.
pub fn place(claimed: Option<Arch>, mut tags: Tags, node: Option<&Node>) -> Result<Placement> {
    let seen = node.map_or_default(Node::archs);
    let list = || seen.iter().map(Arch::as_str).collect::<Vec<_>>().join(" and ");
    let is_emulated = tags.contains_key(Variant::EMULATOR_TAG);
    let arch = match (claimed, seen.as_slice()) {
        (Some(arch), []) => arch,
        (Some(arch), _) if is_emulated || arch == Arch::cpu() || seen.contains(&arch) => arch,
        (Some(arch), _) => bail!(
            "--arch says {arch}, but this node has {}; correct or drop --arch, \
             or give --from-elsewhere if another machine made these results",
            list()
        ),
        (None, _) if is_emulated => bail!("give --arch, the target that was emulated"),
        (None, [only]) => only.clone(),
        (None, []) if node.is_some_and(|node| node.gpus.is_empty()) => {
            eprintln!(
                "note: this node shows no GPU, so the run is filed under `cpu`; give --arch to file it otherwise"
            );
            Arch::cpu()
        }
        (None, []) => bail!("cannot tell which arch ran the tests; give --arch (`gfxboard-agent doctor` says more)"),
        (None, _) => bail!("this node has {}; give --arch to say which ran the tests", list()),
    };

    // A node that lacks the arch cannot be the one that ran the tests, and says nothing about that one.
    let ran_here = is_emulated || arch == Arch::cpu() || seen.contains(&arch);
    let environment = node.filter(|_| ran_here).map_or_default(Node::environment);
    if arch.as_str().starts_with("gfx") {
        tags.extend(environment.clone().into_iter().filter(|(key, _)| key.starts_with(ARCH_OVERRIDE)));
    }
    Ok(Placement { variant: Variant { arch, tags }, environment })
}
