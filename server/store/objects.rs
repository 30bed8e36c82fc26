//! Raw reports and logs, compressed, in a folder or a bucket.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, fs};

use anyhow::{Context, Result};
use async_compression::tokio::bufread::ZstdDecoder;
use futures_util::{Stream, StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::Url;

use super::column::{column, text_columns};

const FOLDER: &str = "files";
const EXTENSION: &str = "zst";
/// An empty object that tells the right place from one that is merely empty.
const MARKER: &str = "installation";
/// On test reports this is half as fast again as level 1, for 4% more bytes, and an upload waits for it.
const COMPRESSION_LEVEL: i32 = -1;
pub const FRAME_BYTES: usize = 2 << 20;
const ZSTD_MAGIC: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();
const COPIES_AT_ONCE: usize = 8;
/// An upload waits meanwhile, and its client has retries of its own.
const BUCKET_RETRIES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ObjectKey(String);
column!(ObjectKey as String, |key| key.0.clone(), |key| Ok(Self(key)));

impl ObjectKey {
    pub(super) fn random(origin: &str) -> Self {
        Self(format!("{origin}-{}.{EXTENSION}", uuid::Uuid::new_v4().simple()))
    }

    pub(super) fn is_from(&self, origin: &str) -> bool {
        self.0.rsplit_once('-').is_some_and(|(own, _)| own == origin)
    }

    fn path(&self) -> object_store::path::Path {
        self.0.as_str().into()
    }
}

/// A place for objects other than the data folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObjectStoreUrl(Url);
text_columns!(ObjectStoreUrl);

#[derive(Debug, thiserror::Error)]
#[error("write it as s3://BUCKET/PREFIX or file:///FOLDER, and give keys and an endpoint in the AWS_* variables")]
pub struct InvalidObjectStoreUrl;

impl FromStr for ObjectStoreUrl {
    type Err = InvalidObjectStoreUrl;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |url: &Url| url.query().is_none() && url.authority() == url.host_str().unwrap_or_default();
        let is_known = |url: &Url| matches!((url.scheme(), url.has_host()), ("s3", true) | ("file", false));
        Url::parse(text).ok().filter(is_plain).filter(is_known).map(Self).ok_or(InvalidObjectStoreUrl)
    }
}

impl fmt::Display for ObjectStoreUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// One installation's objects.
#[derive(Clone)]
pub struct Objects {
    store: Arc<dyn ObjectStore>,
    /// Where they are, if that is on this machine.
    folder: Option<PathBuf>,
    /// The same for people, wherever it is.
    pub(super) place: String,
}

impl Objects {
    pub(super) fn open(data: &Path, url: Option<&ObjectStoreUrl>, installation: &str) -> Result<Self> {
        let root = match url {
            Some(ObjectStoreUrl(url)) if url.scheme() == "s3" => return Self::in_bucket(url, installation),
            Some(ObjectStoreUrl(url)) => url.to_file_path().ok().context("the object store's URL names no folder")?,
            None => data.join(FOLDER),
        };
        let folder = root.join(installation);
        super::location::create_private_folder(&folder)?;
        // One folder by two names must not pass for two.
        let folder = folder.canonicalize()?;
        let store = Arc::new(LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true));
        Ok(Self { store, place: folder.display().to_string(), folder: Some(folder) })
    }

    fn in_bucket(url: &Url, installation: &str) -> Result<Self> {
        let retry = RetryConfig { max_retries: BUCKET_RETRIES, ..RetryConfig::default() };
        let bucket = AmazonS3Builder::from_env().with_url(url.as_str()).with_retry(retry).build()?;
        let prefix = object_store::path::Path::from_url_path(url.path())?.join(installation);
        let place = format!("s3://{}/{prefix}", url.authority());
        Ok(Self { store: Arc::new(PrefixStore::new(bucket, prefix)), folder: None, place })
    }

    /// Compresses and durably stores the content, and returns the bytes that it takes. It blocks.
    pub fn put(&self, key: &ObjectKey, mut content: impl BufRead) -> Result<u64> {
        let mut object = SyncIoBridge::new(BufWriter::new(Arc::clone(&self.store), key.path()));
        let bytes = if content.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            io::copy(&mut content, &mut object)?
        } else {
            compress(content, &mut object)?
        };
        object.shutdown()?;
        Ok(bytes)
    }

    /// The content, with zstd undone, or `None` if it has gone.
    pub async fn read(&self, key: &ObjectKey) -> Result<Option<impl AsyncRead + use<>>> {
        Ok(found(self.store.get(&key.path()).await)?.map(|object| {
            let mut content = ZstdDecoder::new(StreamReader::new(object.into_stream()));
            content.multiple_members(true);
            content
        }))
    }

    pub async fn delete(&self, keys: impl IntoIterator<Item = &ObjectKey>) -> Result<()> {
        let paths: Vec<_> = keys.into_iter().map(|key| Ok(key.path())).collect();
        let mut deletions = self.store.delete_stream(futures_util::stream::iter(paths).boxed());
        while let Some(deletion) = deletions.next().await {
            found(deletion)?;
        }
        Ok(())
    }

    pub(super) fn written_before(&self, time: SystemTime) -> impl Stream<Item = Result<ObjectKey>> + use<> {
        let key = move |ObjectMeta { location, last_modified, .. }| async move {
            let is_old = location.extension() == Some(EXTENSION) && SystemTime::from(last_modified) < time;
            Ok(is_old.then(|| ObjectKey(location.to_string())))
        };
        self.store.list(None).err_into().try_filter_map(key)
    }

    /// A write to a folder that a crash cuts short leaves `KEY#1`, which no listing of objects shows. It blocks.
    pub fn delete_unfinished_before(&self, time: SystemTime) -> Result<()> {
        for entry in self.folder.as_ref().map(fs::read_dir).transpose()?.into_iter().flatten() {
            let entry = entry?;
            let is_old = || entry.metadata().and_then(|file| file.modified()).is_ok_and(|modified| modified < time);
            if entry.file_name().as_encoded_bytes().contains(&b'#') && is_old() {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Copies every object, but for those that are deleted meanwhile, and then marks the copy as whole.
    pub(super) async fn copy_to(&self, target: &Self) -> Result<()> {
        let copy = async |ObjectMeta { location, .. }| {
            if location.as_ref() != MARKER
                && let Some(object) = found(self.store.get(&location).await)?
            {
                let mut copy = BufWriter::new(Arc::clone(&target.store), location);
                tokio::io::copy_buf(&mut StreamReader::new(object.into_stream()), &mut copy).await?;
                copy.shutdown().await?;
            }
            anyhow::Ok(())
        };
        let copied = self.store.list(None).err_into().try_for_each_concurrent(COPIES_AT_ONCE, copy).await;
        copied.with_context(|| format!("cannot copy {} to {}", self.place, target.place))?;
        target.mark().await
    }

    pub(super) async fn check_marked(&self) -> Result<()> {
        let place = &self.place;
        let marker = found(self.store.head(&MARKER.into()).await).with_context(|| format!("cannot read {place}"))?;
        marker.map(drop).with_context(|| {
            format!(
                "this database's raw reports and logs are not in {place}; give their place with --object-store, which \
                 all servers must share, and change it only with `gfxboard-server move --to-object-store`. If they are \
                 lost for good, put an empty file named `{MARKER}` there"
            )
        })
    }

    /// A server that is still told to use this place will then refuse to.
    pub(super) async fn unmark(&self) -> Result<()> {
        found(self.store.delete(&MARKER.into()).await).map(drop)
    }

    pub(super) async fn mark(&self) -> Result<()> {
        let marked = self.store.put(&MARKER.into(), PutPayload::new()).await;
        marked.map(drop).with_context(|| format!("cannot write to {}", self.place))
    }
}

/// zstd is a third faster on whole frames than on a stream. Empty content still makes one.
fn compress(mut content: impl BufRead, output: &mut impl Write) -> io::Result<u64> {
    let (mut compressor, mut written) = (zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?, 0);
    while written == 0 || !content.fill_buf()?.is_empty() {
        let ahead = content.fill_buf()?;
        let length = ahead.len().min(FRAME_BYTES);
        let frame = compressor.compress(&ahead[..length])?;
        content.consume(length);
        output.write_all(&frame)?;
        written += frame.len() as u64;
    }
    Ok(written)
}

fn found<T>(outcome: object_store::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}
