//! Holds an upload on disk while it arrives, so that a slow client costs neither memory nor a thread.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::pin::pin;
use std::sync::Arc;

use anyhow::Context;
use futures_util::{Stream, TryStreamExt};
use gfxboard::api::FileRole;
use tokio::task::block_in_place;

use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::objects::ObjectKey;

const MAX_UPLOAD_BYTES: u64 = 2 << 30;
const MAX_FILES: usize = 10_000;
const MAX_NAME_CHARACTERS: usize = 255;
/// So much goes to the page cache without waiting, and handing the thread over for it would cost more than the write.
const CACHED_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 128 << 10;

/// An upload's files, end to end in one file that has no name, so that not even a crash leaves it behind.
pub struct Spool<'a> {
    store: &'a Store,
    writer: BufWriter<Arc<File>>,
    length: u64,
    files: Vec<SpooledFile>,
}

impl<'a> Spool<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        let file = tempfile::tempfile_in(store.folder()).context("cannot create a spool file")?;
        Ok(Self { store, writer: BufWriter::with_capacity(BUFFER_BYTES, Arc::new(file)), length: 0, files: Vec::new() })
    }

    pub async fn add(
        &mut self,
        name: &str,
        role: FileRole,
        content: impl Stream<Item = Result<impl AsRef<[u8]>>>,
    ) -> Result<()> {
        if self.files.len() == MAX_FILES {
            return Err(Error::TooLarge(format!(
                "an upload holds at most {MAX_FILES} files; send them as several shards"
            )));
        }
        let start = self.length;
        let mut content = pin!(content);
        while let Some(bytes) = content.try_next().await? {
            self.length += bytes.as_ref().len() as u64;
            if self.length > MAX_UPLOAD_BYTES {
                return Err(too_large());
            }
            let mut write = || self.writer.write_all(bytes.as_ref());
            let written = if self.length < CACHED_BYTES { write() } else { block_in_place(write) };
            written.context("cannot write a spool file")?;
        }
        self.files.push(SpooledFile {
            name: name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARACTERS).collect(),
            role,
            object: self.store.new_object_key(),
            content: Section { file: Arc::clone(self.writer.get_ref()), unread: start..self.length },
        });
        Ok(())
    }

    /// Refuses at once an upload that announces more than would be taken.
    pub fn check_announced(length: u64) -> Result<()> {
        if length > MAX_UPLOAD_BYTES { Err(too_large()) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Vec<SpooledFile>> {
        self.writer.flush().context("cannot write a spool file")?;
        Ok(self.files)
    }
}

fn too_large() -> Error {
    Error::TooLarge(format!("an upload holds at most {} GiB; send it as several shards", MAX_UPLOAD_BYTES >> 30))
}

pub struct SpooledFile {
    pub name: String,
    pub role: FileRole,
    /// Where it is to be kept.
    pub object: ObjectKey,
    content: Section,
}

impl SpooledFile {
    /// Several threads can each read it from the start.
    pub fn content(&self) -> impl BufRead + use<> {
        BufReader::with_capacity(BUFFER_BYTES, self.content.clone())
    }
}

#[derive(Clone)]
struct Section {
    file: Arc<File>,
    unread: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted =
            usize::try_from(self.unread.end - self.unread.start).map_or(buffer.len(), |left| left.min(buffer.len()));
        let read = self.file.read_at(&mut buffer[..wanted], self.unread.start)?;
        self.unread.start += read as u64;
        Ok(read)
    }
}
