//! What a lease has yielded, kept on disk until the server has it.
//!
//! Each lease has a folder. Its ending is written last and in one step, so a folder without one is a job that was cut
//! short, and a folder with one is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxboard::api::fleet::{LeaseId, Release, ResultQuery, Setback};
use serde::{Deserialize, Serialize};

pub const LOG: &str = "job.log";
pub const REPORT: &str = "run.json";
const ENDING: &str = "ending.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The report is beside it.
    Result(ResultQuery),
    Release(Release),
}

impl Ending {
    pub fn release(setback: Setback, message: impl Into<String>) -> Self {
        Self::Release(Release { setback, message: message.into(), suspects: Vec::new() })
    }
}

pub struct Spool(PathBuf);

/// One lease's folder.
#[derive(Clone)]
pub struct Docket {
    pub lease: LeaseId,
    folder: PathBuf,
}

impl Spool {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder).map(|()| Self(folder))
    }

    pub fn docket(&self, lease: LeaseId) -> Docket {
        Docket { lease, folder: self.0.join(lease.to_string()) }
    }

    /// What an earlier daemon finished and did not deliver. What it did not finish is removed.
    pub fn recover(&self) -> io::Result<Vec<(Docket, Ending)>> {
        let mut finished = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let Ok(lease) = entry?.file_name().to_string_lossy().parse() else { continue };
            let docket = self.docket(lease);
            match fs::read(docket.path(ENDING)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => docket.discard()?,
                content => {
                    let damaged =
                        |error| Ending::release(Setback::InfraError, format!("the spool is damaged: {error}"));
                    finished.push((docket, serde_json::from_slice(&content?).unwrap_or_else(damaged)));
                }
            }
        }
        Ok(finished)
    }
}

impl Docket {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn create(&self, name: &str) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        File::create(self.path(name))
    }

    /// After this, not even a power cut loses the lease's files.
    pub fn seal(&self, ending: &Ending) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            File::open(entry?.path())?.sync_all()?;
        }
        write_durably(&self.path(ENDING), ending)?;
        File::open(self.folder.join(".."))?.sync_all()
    }

    pub fn discard(&self) -> io::Result<()> {
        // With the ending gone first, a folder that is half removed is not taken for whole.
        fs::remove_file(self.path(ENDING)).ok();
        super::cache::remove_tree(&self.folder)
    }
}

/// Replaces a file with a value's JSON, so that a crash leaves the old or the new.
pub fn write_durably(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
