//! The ROCm installation: its version and, for a TheRock build, the revision of each component.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::host::read_value;
use super::notes::Notes;

#[derive(Debug, Clone, Serialize)]
pub struct Rocm {
    pub path: PathBuf,
    pub version: Option<String>,
    pub revisions: BTreeMap<String, String>,
}

impl Rocm {
    pub(super) fn read(path: PathBuf, notes: &mut Notes) -> Option<Self> {
        let manifest = path.join("share/therock/therock_manifest.json");
        let revisions = manifest.exists().then(|| {
            read_revisions(&manifest).with_context(|| format!("no component revisions from {}", manifest.display()))
        });
        let revisions = revisions.and_then(|revisions| notes.ok(revisions)).unwrap_or_default();
        path.is_dir().then(|| Self { version: read_value(&path.join(".info/version")), revisions, path })
    }
}

#[derive(Deserialize)]
struct Manifest {
    the_rock_commit: String,
    submodules: Vec<Submodule>,
}

#[derive(Deserialize)]
struct Submodule {
    submodule_name: String,
    pin_sha: Option<String>,
}

fn read_revisions(manifest: &Path) -> anyhow::Result<BTreeMap<String, String>> {
    let Manifest { the_rock_commit, submodules } = serde_json::from_slice(&fs::read(manifest)?)?;
    let pinned = submodules.into_iter().filter_map(|module| Some((module.submodule_name, module.pin_sha?)));
    Ok(pinned.chain([("therock".to_owned(), the_rock_commit)]).collect())
}
