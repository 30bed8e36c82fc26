//! Everything that an agent is told about a job.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use gfxboard::api::fleet::{Assignment, HelperFile, LeaseId, Source, SuiteFiles};
use gfxboard::model::SuiteName;
use gfxboard::schedule::{self, Demand};
use gfxboard::suite::{Catalog, Definition, Origin};
use walkdir::os::unix::PermissionsExt;
use walkdir::{DirEntry, WalkDir};

use super::{end, submit};
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::Connection;
use crate::store::leases::{self, Lease};

const MAX_HELPER_BYTES: u64 = 4 << 20;
const MAX_HELPERS: usize = 1000;

pub(super) async fn for_lease(app: &App, db: &mut Connection, lease: LeaseId) -> Result<Assignment> {
    let (_, job) = end::with_job(db, lease).await?;
    let history = leases::of_jobs(db, &[job.id]).await?;
    let tries: Vec<_> = history.iter().filter_map(Lease::as_try).collect();
    let (spec, needs) = (job.spec, job.place.needs);
    let definition = submit::definition(&app.suites, &spec.suite)?;
    // If the definition has changed since the job was queued, the check of the result's variant finds out.
    let params = Demand::new(definition, &spec.variant).map_or_default(|demand| demand.params);
    // A probe's tag has to come from the probe. The result is still held to it.
    let mut variant = spec.variant;
    variant.tags.retain(|key, _| !definition.probes_tag(key));
    Ok(Assignment {
        lease,
        job: job.id,
        project: needs.project,
        purpose: spec.purpose,
        trust: spec.trust,
        source: Source {
            repository: needs.repository,
            commit: spec.commit,
            reference: spec
                .reference
                .map(|name| name.to_string())
                .or_else(|| spec.branch.map(|name| format!("refs/heads/{name}"))),
        },
        suite: app.fleet.suites.get(&spec.suite)?.clone(),
        variant,
        params,
        gpus: needs.gpus,
        tests: spec.tests.iter().flat_map(|test| test.parse()).collect(),
        repeat: spec.repeat,
        pins: spec.pins,
        survey_since: spec.survey_since,
        leave_out: schedule::blamed(&tries).into_iter().map(str::to_owned).collect(),
    })
}

/// Each definition with its helper files, read at the start so that the two stay in step, or why they cannot be sent.
pub(super) struct Suites(BTreeMap<SuiteName, Result<SuiteFiles, String>>);

impl Suites {
    pub fn read(catalog: &Catalog, data: &Path) -> Self {
        let files = |definition: &Definition| {
            let helpers = helpers(definition, data).map_err(|cause| format!("{cause:#}"))?;
            Ok(SuiteFiles { name: definition.name.clone(), definition: definition.text.clone(), helpers })
        };
        Self(catalog.iter().map(|definition| (definition.name.clone(), files(definition))).collect())
    }

    pub fn has(&self, name: &SuiteName) -> bool {
        self.0.get(name).is_some_and(Result::is_ok)
    }

    pub fn get(&self, name: &SuiteName) -> Result<&SuiteFiles> {
        let cause = match self.0.get(name) {
            Some(Ok(files)) => return Ok(files),
            Some(Err(cause)) => cause,
            None => "this server has no definition of it",
        };
        Err(Error::Unprocessable(format!("the suite `{name}` cannot be sent to agents: {cause}")))
    }
}

fn helpers(definition: &Definition, data: &Path) -> anyhow::Result<Vec<HelperFile>> {
    // A lone file shares its folder with others, which are none of an agent's business unless it asks for them.
    let is_wanted = |path: &Path| path.ends_with("suite.toml") || definition.text.contains("GFXBOARD_SUITE_DIR");
    match &definition.origin {
        Origin::BuiltIn(folder) => embedded(folder, folder.path()),
        Origin::File(path) if is_wanted(path) => on_disk(path.parent().context("a definition has no folder")?, data),
        Origin::File(_) | Origin::Text => Ok(Vec::new()),
    }
}

fn embedded(folder: &include_dir::Dir<'_>, root: &Path) -> anyhow::Result<Vec<HelperFile>> {
    let mut files = Vec::new();
    for file in folder.files() {
        let (path, content) = (relative(file.path(), root)?, file.contents().to_vec());
        files.push(HelperFile { path, executable: content.starts_with(b"#!"), content });
    }
    for inner in folder.dirs() {
        files.extend(embedded(inner, root)?);
    }
    Ok(files)
}

/// Leaves out hidden files, and the server's own data if it is kept inside.
fn on_disk(folder: &Path, data: &Path) -> anyhow::Result<Vec<HelperFile>> {
    let data = data.canonicalize()?;
    let is_helper = |entry: &DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        !is_hidden && !entry.path().canonicalize().is_ok_and(|path| path == data)
    };
    let (mut files, mut room) = (Vec::new(), MAX_HELPER_BYTES);
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_helper) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let mut content = Vec::new();
            room -= File::open(entry.path())?.take(room).read_to_end(&mut content)? as u64;
            ensure!(
                room > 0 && files.len() < MAX_HELPERS,
                "its folder holds more than {MAX_HELPERS} files or {} MiB; give it a folder of its own, and restart the server",
                MAX_HELPER_BYTES >> 20,
            );
            let executable = entry.metadata()?.permissions().mode() & 0o100 != 0;
            files.push(HelperFile { path: relative(entry.path(), folder)?, executable, content });
        }
    }
    Ok(files)
}

fn relative(path: &Path, root: &Path) -> anyhow::Result<String> {
    Ok(path.strip_prefix(root)?.to_string_lossy().into_owned())
}
