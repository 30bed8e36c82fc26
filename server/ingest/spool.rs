//! Holds an upload while it arrives, so that a slow client costs no thread, and a crowd of them little memory.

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

use super::capacity::Memory;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::objects::{FRAME_BYTES, ObjectKey};

const MAX_UPLOAD_BYTES: usize = 2 << 30;
const MAX_FILES: usize = 10_000;
const MAX_NAME_CHARACTERS: usize = 255;
/// So much goes to the page cache without waiting, and handing the thread over for it would cost more than the write.
const CACHED_BYTES: usize = 32 << 20;
const BUFFER_BYTES: usize = 128 << 10;

/// An upload's files, end to end.
pub struct Spool<'a> {
    store: &'a Store,
    medium: Medium,
    length: usize,
    files: Vec<(String, FileRole, Range<usize>)>,
}

enum Medium {
    Memory(Memory),
    /// The file has no name, so that not even a crash leaves it behind.
    Disk(BufWriter<File>),
}

impl Medium {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Memory(memory) => &mut memory.bytes,
            Self::Disk(file) => file,
        }
    }
}

impl<'a> Spool<'a> {
    /// Any memory must have room for the whole upload.
    pub fn new(store: &'a Store, memory: Option<Memory>) -> Result<Self> {
        let medium = if let Some(memory) = memory {
            Medium::Memory(memory)
        } else {
            let file = tempfile::tempfile_in(store.folder()).context("cannot create a spool file")?;
            Medium::Disk(BufWriter::with_capacity(BUFFER_BYTES, file))
        };
        Ok(Self { store, medium, length: 0, files: Vec::new() })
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
            self.length += bytes.as_ref().len();
            Self::check_length(self.length)?;
            let mut write = || self.medium.writer().write_all(bytes.as_ref());
            let written = if self.length < CACHED_BYTES { write() } else { block_in_place(write) };
            written.context("cannot write a spool file")?;
        }
        let name = name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARACTERS).collect();
        self.files.push((name, role, start..self.length));
        Ok(())
    }

    pub fn check_length(length: usize) -> Result<()> {
        if length > MAX_UPLOAD_BYTES {
            let most = MAX_UPLOAD_BYTES >> 30;
            return Err(Error::TooLarge(format!("an upload holds at most {most} GiB; send it as several shards")));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<SpooledFile>> {
        self.medium.writer().flush().context("cannot write a spool file")?;
        let medium = Arc::new(self.medium);
        let file = |(name, role, place)| SpooledFile {
            name,
            role,
            object: self.store.new_object_key(),
            medium: Arc::clone(&medium),
            place,
        };
        Ok(self.files.into_iter().map(file).collect())
    }
}

pub struct SpooledFile {
    pub name: String,
    pub role: FileRole,
    /// Where it is to be kept.
    pub object: ObjectKey,
    medium: Arc<Medium>,
    place: Range<usize>,
}

impl SpooledFile {
    /// Several threads can each read it from the start.
    pub fn content(&self) -> Box<dyn BufRead + '_> {
        let unread = self.place.clone();
        match &*self.medium {
            Medium::Memory(memory) => Box::new(&memory.bytes[unread]),
            Medium::Disk(file) => Box::new(BufReader::with_capacity(
                unread.len().min(FRAME_BYTES),
                Section { file: file.get_ref(), unread },
            )),
        }
    }
}

struct Section<'a> {
    file: &'a File,
    unread: Range<usize>,
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.unread.len().min(buffer.len());
        let read = self.file.read_at(&mut buffer[..wanted], self.unread.start as u64)?;
        self.unread.start += read;
        Ok(read)
    }
}
