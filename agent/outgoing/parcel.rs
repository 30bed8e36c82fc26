//! An upload's files, compressed once and sent as often as it takes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures_util::{TryFutureExt, TryStreamExt};
use gfxboard::api::{FileRole, UploadQuery};
use gfxboard::model::Report;
use gfxboard::report::native;
use reqwest::Body;
use reqwest::multipart::{Form, Part};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio_util::io::ReaderStream;

const COMPRESSION_LEVEL: i32 = 1;

/// It holds copies on disk, so that a file that is still being written is the same in every try.
pub struct Parcel {
    folder: TempDir,
    files: Vec<Packed>,
}

struct Packed {
    name: String,
    role: FileRole,
    path: PathBuf,
    length: u64,
}

impl Parcel {
    pub fn new() -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir().context("cannot make a temporary folder")?, files: Vec::new() })
    }

    pub fn add_file(&mut self, name: &str, role: FileRole, path: &Path) -> Result<()> {
        let content = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        self.add(name, role, content).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn add(&mut self, name: &str, role: FileRole, mut content: impl Read) -> io::Result<()> {
        let mut start = Vec::new();
        content.by_ref().take(8).read_to_end(&mut start)?;
        // The server unpacks a file once, so one that is packed already goes as it is.
        let is_packed =
            niffler::sniff(Box::new(start.as_slice())).is_ok_and(|(_, format)| format != niffler::Format::No);
        let mut content = start.as_slice().chain(content);
        self.write(name, role, |mut file| {
            if is_packed {
                io::copy(&mut content, &mut file).map(drop)
            } else {
                zstd::stream::copy_encode(content, file, COMPRESSION_LEVEL)
            }
        })
    }

    pub fn add_report(&mut self, name: &str, report: &Report) -> io::Result<()> {
        self.write(name, FileRole::Report, |file| {
            let mut encoder = zstd::Encoder::new(file, COMPRESSION_LEVEL)?;
            native::write(report, &mut encoder)?;
            encoder.finish().map(drop)
        })
    }

    fn write(&mut self, name: &str, role: FileRole, produce: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let path = self.folder.path().join(self.files.len().to_string());
        let file = File::create(&path)?;
        produce(&file)?;
        self.files.push(Packed { name: name.to_owned(), role, path, length: file.metadata()?.len() });
        Ok(())
    }

    /// An idempotency key that is the same whenever the same files are sent for the same run.
    pub fn content_key(&self, query: &UploadQuery) -> Result<String> {
        let mut digest = Sha256::new_with_prefix(serde_html_form::to_string(query)?);
        for file in &self.files {
            digest.update(gfxboard::digest::sha256(File::open(&file.path)?)?);
        }
        Ok(hex::encode(digest.finalize()))
    }

    pub fn form(&self) -> Form {
        self.files.iter().fold(Form::new(), |form, file| {
            // Each is opened only when its turn comes, since there can be more of them than descriptors.
            let content =
                tokio::fs::File::open(file.path.clone()).map_ok(|file| ReaderStream::with_capacity(file, 256 << 10));
            let body = Body::wrap_stream(content.try_flatten_stream().into_stream());
            form.part(file.role.to_string(), Part::stream_with_length(body, file.length).file_name(file.name.clone()))
        })
    }
}
