//! Exclusive use of some of a node's GPUs.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use gfxboard::model::{Arch, Environment};

use super::device::{Gpu, Vendor};
use super::lock::{self, Lock};
use super::node::Node;
use super::visibility;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum LeaseError {
    #[error("the job needs {count} {arch} GPU(s) and this node offers {present}; `gfxboard-agent doctor` lists them")]
    TooFew { arch: Arch, count: usize, present: usize },
    #[error("other jobs on this node hold its {arch} GPUs, and {count} did not come free in {wait:?}")]
    Busy { arch: Arch, count: usize, wait: Duration },
    #[error(
        "cannot lock GPU {gpu} in {}; set {} to one folder that every agent on this node can write to",
        .folder.display(), lock::FOLDER_VARIABLE
    )]
    Lock { gpu: String, folder: PathBuf, source: io::Error },
}

/// GPUs that no other lease on the node has, until this is dropped or its process dies.
#[derive(Debug)]
pub struct Lease {
    pub gpus: Vec<Gpu>,
    /// What a child must have in its environment, to see these GPUs and no others.
    pub set: Vec<(&'static str, String)>,
    /// What it must not have.
    pub clear: BTreeSet<String>,
    /// What a run on these GPUs records.
    pub environment: Environment,
    _locks: Vec<Lock>,
}

/// Takes `count` GPUs of one arch, waiting at most `wait` for them. A lease of none hides every GPU.
///
/// Nothing is held while waiting, so waiters cannot deadlock and the future can be dropped at any time.
pub async fn lease(node: &Node, arch: &Arch, count: usize, wait: Duration) -> Result<Lease, LeaseError> {
    let candidates: Vec<&Gpu> = node.gpus.iter().filter(|gpu| gpu.arch.as_ref() == Some(arch)).collect();
    if candidates.len() < count {
        return Err(LeaseError::TooFew { arch: arch.clone(), count, present: candidates.len() });
    }
    let busy = || LeaseError::Busy { arch: arch.clone(), count, wait };
    // Jitter parts two waiters that keep getting half each.
    let polling = ConstantBuilder::new().with_delay(POLL_INTERVAL).with_jitter().without_max_times();
    let attempts = (|| async { try_lease(node, &candidates, count)?.ok_or_else(busy) })
        .retry(polling)
        .when(|error| matches!(error, LeaseError::Busy { .. }));
    tokio::time::timeout(wait, attempts).await.unwrap_or_else(|_| Err(busy()))
}

/// Takes `count` of the candidates if that many are free now.
pub fn try_lease(node: &Node, candidates: &[&Gpu], count: usize) -> Result<Option<Lease>, LeaseError> {
    let (mut gpus, mut locks) = (Vec::new(), Vec::new());
    for (place, &gpu) in candidates.iter().enumerate() {
        // Once too few are left, taking one would only be in another's way.
        if gpus.len() == count || gpus.len() + candidates.len() - place < count {
            break;
        }
        let folder = &node.lock_folder;
        let failed = |source| LeaseError::Lock { gpu: gpu.id.clone(), folder: folder.clone(), source };
        if let Some(lock) = Lock::try_take(folder, &gpu.id).map_err(failed)? {
            gpus.push(gpu.clone());
            locks.push(lock);
        }
    }
    Ok((gpus.len() == count).then(|| Lease::new(node, &gpus, locks)))
}

impl Lease {
    fn new(node: &Node, gpus: &[Gpu], locks: Vec<Lock>) -> Self {
        let set = showing(gpus);
        let names = visibility::VARIABLES.into_iter().chain(node.arch_overrides.keys().map(String::as_str));
        let clear = names.filter(|name| set.iter().all(|(kept, _)| kept != name)).map(str::to_owned).collect();
        Self { gpus: gpus.to_vec(), set, clear, environment: node.environment_of(gpus), _locks: locks }
    }
}

/// The variables that show a process these GPUs and no others.
pub fn showing(gpus: &[Gpu]) -> Vec<(&'static str, String)> {
    let list = gpus.iter().map(|gpu| gpu.selector.as_str()).collect::<Vec<_>>().join(",");
    match gpus.first().map(|gpu| gpu.vendor) {
        // HIP would apply a list of its own, or CUDA's, within this one.
        Some(Vendor::Amd) => vec![(visibility::ROCR, list)],
        Some(Vendor::Nvidia) | None => vec![(visibility::ROCR, String::new()), (visibility::CUDA, list)],
    }
}
