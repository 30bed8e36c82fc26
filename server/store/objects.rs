//! Raw reports and logs, compressed, in an object store.

use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use async_compression::tokio::bufread::ZstdDecoder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::io::AsyncRead;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::column::column;

pub(super) const FOLDER: &str = "files";
/// On test reports this is half as fast again as level 1, for 4% more bytes, and an upload waits for it.
const COMPRESSION_LEVEL: i32 = -1;
const ZSTD_MAGIC: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();

#[derive(Debug, Clone)]
pub struct ObjectKey(String);
column!(ObjectKey as String, |key| key.0.clone(), |key| Ok(Self(key)));

impl ObjectKey {
    pub fn random() -> Self {
        Self(format!("{}.zst", uuid::Uuid::new_v4().simple()))
    }

    fn path(&self) -> object_store::path::Path {
        self.0.as_str().into()
    }
}

#[derive(Clone)]
pub struct Objects(Arc<dyn ObjectStore>);

impl Objects {
    pub(super) fn open(data: &Path) -> Result<Self> {
        let folder = data.join(FOLDER);
        std::fs::create_dir_all(&folder)?;
        Ok(Self(Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true))))
    }

    /// Compresses and durably stores the content. It blocks, so call it off the runtime's workers.
    pub fn put(&self, key: &ObjectKey, mut content: impl BufRead) -> Result<()> {
        let mut object = SyncIoBridge::new(BufWriter::new(Arc::clone(&self.0), key.path()));
        if content.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            io::copy(&mut content, &mut object)?;
        } else {
            let mut encoder = zstd::Encoder::new(&mut object, COMPRESSION_LEVEL)?;
            io::copy(&mut content, &mut encoder)?;
            encoder.finish()?.flush()?;
        }
        Ok(object.shutdown()?)
    }

    /// The content, with zstd undone.
    pub async fn read(&self, key: &ObjectKey) -> Result<impl AsyncRead + use<>> {
        let mut content = ZstdDecoder::new(StreamReader::new(self.0.get(&key.path()).await?.into_stream()));
        content.multiple_members(true);
        Ok(content)
    }

    pub async fn delete(&self, key: &ObjectKey) -> Result<()> {
        match self.0.delete(&key.path()).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
