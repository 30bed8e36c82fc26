//! Which arch a job's results belong to. It is never one that the node only claims to have.

use gfxboard::model::Arch;
use gfxboard::suite::{Definition, Emulator};

use super::job::JobError;

/// The arch for a job, and why it cannot run there, if so.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub arch: Arch,
    pub obstacle: Option<String>,
}

/// What a job asks of a node.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub definition: &'a Definition,
    pub emulator: Option<&'a Emulator>,
    pub arch: Option<&'a Arch>,
    pub gpus: u8,
}

/// Chooses among the archs of a node's GPUs, which has one entry for each GPU.
pub fn choose(
    Demand { definition, emulator, arch: wanted, gpus }: Demand<'_>,
    node: &[Arch],
) -> Result<Target, JobError> {
    let mut present = node.to_vec();
    present.sort();
    present.dedup();
    let supported: Vec<_> = present.iter().filter(|arch| definition.supports(arch)).cloned().collect();
    let does_without = definition.gpu_optional && wanted.map_or(supported.is_empty(), |arch| *arch == Arch::cpu());

    let arch = match (emulator, wanted) {
        (Some(Emulator { arch, .. }), Some(wanted)) if wanted != arch => {
            return Err(JobError::NotEmulated { emulated: arch.clone(), wanted: wanted.clone() });
        }
        (Some(emulator), _) => emulator.arch.clone(),
        (None, _) if gpus == 0 || does_without => return Ok(Target { arch: Arch::cpu(), obstacle: None }),
        (None, Some(wanted)) => wanted.clone(),
        (None, None) if supported.len() > 1 => return Err(JobError::SeveralArchs(join(&supported))),
        (None, None) => supported.first().or(present.first()).cloned().unwrap_or_else(Arch::cpu),
    };

    let count = node.iter().filter(|other| **other == arch).count();
    let obstacle = match emulator {
        None if present.is_empty() => Some("the suite needs a GPU, and this node has none".to_owned()),
        None if count == 0 => Some(format!("this node has no {arch} GPU, only {}", join(&present))),
        _ if !definition.supports(&arch) => Some(format!("the suite runs on {}, not {arch}", join(&definition.archs))),
        None if count < gpus.into() => Some(format!("the suite needs {gpus} {arch} GPUs, and this node has {count}")),
        _ => None,
    };
    Ok(Target { arch, obstacle })
}

pub fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(keys: &str, wanted: Option<&str>, node: &[&str]) -> String {
        let definition: Definition =
            format!("name = 's'\ntest = [{{ framework = 'junit', run = ':' }}]\n{keys}").parse().unwrap();
        let arch = wanted.map(|name| name.parse().unwrap());
        let emulator = definition.emulator.as_ref();
        let demand = Demand { definition: &definition, emulator, arch: arch.as_ref(), gpus: definition.gpus };
        match choose(demand, &node.iter().map(|name| name.parse().unwrap()).collect::<Vec<_>>()) {
            Ok(Target { arch, obstacle }) => obstacle.unwrap_or_else(|| arch.to_string()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_arch_is_what_the_node_has() {
        assert_eq!(target("gpus = 1", None, &["gfx942", "gfx942"]), "gfx942");
        assert_eq!(target("gpus = 1", Some("gfx950"), &["gfx942"]), "this node has no gfx950 GPU, only gfx942");
        assert_eq!(target("gpus = 1", Some("gfx950"), &[]), "the suite needs a GPU, and this node has none");
        assert_eq!(target("gpus = 0", Some("gfx942"), &["gfx942"]), "cpu");
    }

    #[test]
    fn a_mixed_node_is_not_guessed_at() {
        let node = ["gfx1100", "gfx90a"];
        assert!(target("gpus = 1", None, &node).contains("choose one with --arch"));
        assert_eq!(target("gpus = 1\narchs = ['gfx9*']", None, &node), "gfx90a");
        assert_eq!(target("gpus = 1\narchs = ['sm_*']", None, &node), "the suite runs on sm_*, not gfx1100");
        assert_eq!(target("gpus = 2", Some("gfx90a"), &node), "the suite needs 2 gfx90a GPUs, and this node has 1");
    }

    #[test]
    fn an_optional_gpu_is_taken_if_there_and_missed_if_asked_for() {
        let keys = "gpus = 1\ngpu_optional = true\narchs = ['gfx*']";
        assert_eq!(target(keys, None, &["gfx942"]), "gfx942");
        assert_eq!(target(keys, None, &["sm_90"]), "cpu");
        assert_eq!(target(keys, Some("cpu"), &["gfx942"]), "cpu");
        assert_eq!(target(keys, Some("gfx942"), &[]), "the suite needs a GPU, and this node has none");
    }

    #[test]
    fn an_emulator_needs_no_gpu_and_keeps_its_arch() {
        let keys = "gpus = 1\nemulator = { name = 'e', arch = 'gfx950' }";
        assert_eq!(target(keys, None, &["gfx942"]), "gfx950");
        assert!(target(keys, Some("gfx942"), &["gfx942"]).contains("always emulates gfx950"));
    }
}
