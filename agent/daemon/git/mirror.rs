//! A bare repository that only the daemon writes to. It records no address, so it holds no credentials.

use std::fs;
use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::Result;
use gfxboard::model::{CommitId, Trust};

use crate::daemon::cache::{Cache, Entry, Key};

const DEFAULT_BRANCH: &str = "refs/fetched/default";

pub struct Mirror {
    pub address: String,
    pub folder: Arc<Entry>,
    depth: Option<NonZeroU32>,
}

impl Mirror {
    pub async fn open(
        cache: &Cache,
        trust: Trust,
        address: String,
        depth: Option<NonZeroU32>,
        commit: &CommitId,
    ) -> Result<Self> {
        let folder = cache.share(&Key::new(trust, "git", &(&address, depth))?)?;
        let turn = folder.turn.lock().await;
        // Only a git that died can have left a lock, since it is nobody else's turn.
        let pattern = format!("{}/**/*.lock", glob::Pattern::escape(&folder.path.to_string_lossy()));
        glob::glob(&pattern)?.flatten().try_for_each(fs::remove_file)?;
        super::init(&folder.path, commit, &["--bare"]).await?;
        drop(turn);
        Ok(Self { address, folder, depth })
    }

    /// Asks for the commit itself and, from a host that will not serve one by its id, for the refs that may hold it.
    pub async fn fetch(&self, commit: &CommitId, reference: Option<&str>) -> Result<()> {
        // A ref shows that a fetch was whole, and spares the next one. These names bound how many there are.
        let keeper = format!("refs/fetched/{}", &commit.as_str()[..2]);
        let _turn = self.folder.turn.lock().await;
        if self.git(&["rev-parse", "--verify", &keeper]).await.is_ok_and(|kept| kept.trim() == commit.as_str()) {
            return Ok(());
        }
        let Err(refusal) = self.download(&format!("+{commit}:{keeper}"), self.depth).await else { return Ok(()) };

        let named =
            reference.filter(|name| !name.contains([':', '*'])).map(|name| format!("+{name}:refs/fetched/named"));
        for refspec in named.into_iter().chain(["+refs/heads/*:refs/heads/*".to_owned()]) {
            // The commit may lie anywhere below a tip. To git, the largest depth means all.
            let whole = self.depth.and(NonZeroU32::new(i32::MAX.unsigned_abs()));
            if self.download(&refspec, whole).await.is_ok()
                && self.git(&["update-ref", &keeper, &format!("{commit}^{{commit}}")]).await.is_ok()
            {
                return Ok(());
            }
        }
        Err(refusal)
    }

    /// Fetches the tip of the default branch, and returns a name for it.
    pub async fn fetch_default_branch(&self) -> Result<&'static str> {
        let _turn = self.folder.turn.lock().await;
        self.download(&format!("+HEAD:{DEFAULT_BRANCH}"), self.depth).await.map(|()| DEFAULT_BRANCH)
    }

    pub async fn git(&self, arguments: &[&str]) -> Result<String> {
        super::git(&self.folder.path, arguments).await
    }

    async fn download(&self, refspec: &str, depth: Option<NonZeroU32>) -> Result<()> {
        let depth = depth.map(|depth| format!("--depth={depth}"));
        let mut arguments = vec!["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head"];
        // The source may itself be a shallow clone.
        arguments.extend([depth.as_deref().unwrap_or("--update-shallow"), "--no-recurse-submodules"]);
        arguments.extend(["--end-of-options", &self.address, refspec]);
        self.git(&arguments).await.map(drop)
    }
}
