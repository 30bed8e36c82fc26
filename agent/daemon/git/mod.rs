//! From a job's commit to its files, in two halves.
//!
//! The daemon [`fetch`]es into bare mirrors, with its credentials. The worker then does the [`check_out`] in the
//! sandbox, borrowing their objects. So git never runs with credentials in a folder that a job could have changed.

mod checkout;
mod mirror;
mod submodules;
mod survey;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub use checkout::check_out;
use gfxboard::api::fleet::Source;
use gfxboard::model::{CommitId, Pin, Trust};
use gfxboard::suite::CheckoutRules;
use mirror::Mirror;
use serde::{Deserialize, Serialize};
pub use survey::survey;

use super::cache::Cache;
use super::tool::{self, Variables};
use crate::provenance::git::{Checkout, Commit};

/// Enough for the first fetch of a repository of many gigabytes.
const PATIENCE: Duration = Duration::from_hours(1);
const MAX_TREES: usize = 200;

/// One repository's part of a checkout.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    /// Where it goes: nothing for the project itself, or a submodule's path.
    pub place: String,
    pub mirror: PathBuf,
    pub commit: CommitId,
}

pub struct Fetched {
    pub commit: Commit,
    /// Each after the one that holds it.
    pub trees: Vec<Tree>,
    /// One for each tree. They stay in the cache while they are held.
    mirrors: Vec<Mirror>,
}

/// Brings a commit, and the submodules that the rules want, into the cache.
pub async fn fetch(
    cache: &Cache,
    source: &Source,
    pins: &[Pin],
    rules: &CheckoutRules,
    trust: Trust,
) -> Result<Fetched> {
    let (mut trees, mut mirrors) = (Vec::<Tree>::new(), Vec::new());
    let mut wanted = vec![(String::new(), source.clone())];
    while let Some((place, Source { repository, commit, reference })) = wanted.pop() {
        ensure!(trees.len() < MAX_TREES, "there are more than {MAX_TREES} submodules; choose some in `[checkout]`");
        let commit = pins.iter().find(|pin| pin.path == place).map_or(commit, |pin| pin.commit.clone());
        let mirror = Mirror::open(cache, trust, repository, rules.depth, &commit).await?;
        let fetching = mirror.fetch(&commit, reference.as_deref());
        fetching.await.with_context(|| format!("cannot fetch {commit} from {}", mirror.address))?;
        wanted.extend(submodules::wanted(&mirror, &commit, &place, rules, trust).await?);
        trees.push(Tree { place, mirror: mirror.folder.path.clone(), commit });
        mirrors.push(mirror);
    }
    for Pin { path, .. } in pins {
        ensure!(
            trees.iter().any(|tree| tree.place == *path),
            "the job moves the submodule {path}, which is not checked out"
        );
    }
    let commit = Checkout::new(&trees[0].mirror).commit(source.commit.as_str()).await?;
    Ok(Fetched { commit, trees, mirrors })
}

/// Runs git on the repository in `git_dir`, from the folder that holds that.
async fn git(git_dir: &Path, arguments: &[&str]) -> Result<String> {
    let mut environment: Variables = std::env::vars_os().collect();
    let settings = [
        ("GIT_DIR", git_dir.as_os_str()),
        ("GIT_TERMINAL_PROMPT", OsStr::new("0")),
        ("GIT_LITERAL_PATHSPECS", OsStr::new("1")),
        // Other transports, such as `ext::`, take an address for a command.
        ("GIT_ALLOW_PROTOCOL", OsStr::new(gfxboard::api::fleet::GIT_PROTOCOLS)),
    ];
    environment.extend(settings.map(|(name, value)| (name.into(), value.to_owned())));
    // Housekeeping in the background would be stopped with the command that started it.
    let options = ["-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"];
    let mut invocation = tool::invocation("git", options.iter().chain(arguments), environment);
    invocation.directory = git_dir.parent().unwrap_or(git_dir).into();
    tool::run(&invocation, PATIENCE).await.map_err(|error| anyhow!("`git {}` {error}", arguments[0]))
}

/// Makes a repository that can hold the commit, or leaves one as it is.
async fn init(git_dir: &Path, commit: &CommitId, options: &[&str]) -> Result<()> {
    let format = if commit.as_str().len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    git(git_dir, &[&["init", "--quiet", "--template=", format], options].concat()).await.map(drop)
}
