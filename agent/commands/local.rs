//! The options that say where this node keeps its suites and its builds.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, bail};
use gfxboard::suite::{Catalog, Definition};

use crate::runner::Workspace;

#[derive(clap::Args)]
pub struct Suites {
    /// A folder of further definitions, each NAME.toml or NAME/suite.toml
    #[arg(long = "suites", value_name = "DIR", env = "GFXBOARD_SUITES", global = true)]
    folder: Option<PathBuf>,
}

impl Suites {
    pub fn catalog(&self) -> anyhow::Result<Catalog> {
        Ok(Catalog::load(self.folder.as_deref())?)
    }

    /// Takes a suite's name or, if it has a slash or ends in `.toml`, a definition's path, which must exist.
    pub fn look_up(&self, suite: &Path) -> anyhow::Result<Option<Definition>> {
        let is_path = suite.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        let name = suite.to_str().and_then(|name| name.parse().ok()).filter(|_| !is_path);
        let Some(name) = name else { return Ok(Some(Definition::read(suite)?)) };
        Ok(self.catalog()?.get(&name).cloned())
    }

    pub fn find(&self, suite: &Path) -> anyhow::Result<Definition> {
        self.look_up(suite)?.with_context(|| {
            let name = suite.display();
            format!(
                "there is no suite {name}: give one that `gfxboard-agent suites` lists, or the path of a .toml file"
            )
        })
    }
}

#[derive(clap::Args)]
pub struct WorkDir {
    /// Where to keep build directories and the logs of recent jobs [default: ~/.cache/gfxboard]
    #[arg(long, value_name = "DIR", env = "GFXBOARD_WORK_DIR")]
    work_dir: Option<PathBuf>,
}

impl WorkDir {
    pub fn workspace(&self) -> anyhow::Result<Workspace> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| env::home_dir().map(|home| home.join(".cache")));
        let root = self.work_dir.clone().or_else(|| cache.map(|cache| cache.join("gfxboard")));
        Ok(Workspace::new(path::absolute(root.context("this user has no home folder: give --work-dir")?)?))
    }
}

/// The real path of a checkout.
pub fn source_dir(given: &Path) -> anyhow::Result<PathBuf> {
    let source = given.canonicalize().with_context(|| format!("cannot open the source {}", given.display()))?;
    if !source.is_dir() {
        bail!("the source {} is a file: give the checkout's folder", given.display());
    }
    Ok(source)
}
