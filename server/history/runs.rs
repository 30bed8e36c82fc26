//! A project's runs, and the files that they came from.

use gfxboard::model::RunId;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::Slice;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::projects::Project;
pub use crate::store::runs::Filter;
use crate::store::runs::{self, Run};
use crate::store::uploads::{self, File, FileId};

const MOST_RUNS: u32 = 1000;
const MOST_FILES: u32 = 300;
/// An attachment is never unpacked on its way in, so it could unpack without end on its way out.
const MOST_FILE_BYTES: u64 = 4 << 30;

/// The last to arrive comes first.
pub async fn list(store: &Store, project: &Project, filter: &Filter) -> Result<Slice<Run, RunId>> {
    let limit = super::limit(filter.limit, MOST_RUNS);
    let runs = runs::list(&mut store.read().await?, project.id, filter, limit + 1).await?;
    Ok(Slice::cut(runs, limit, |last| last.id))
}

pub async fn files(store: &Store, run: &Run) -> Result<Vec<File>> {
    Ok(uploads::files(&mut store.read().await?, run.id, MOST_FILES).await?)
}

pub async fn open_file(store: &Store, run: &Run, id: FileId) -> Result<impl AsyncRead + use<>> {
    let file = uploads::file(&mut store.read().await?, run.id, id).await?;
    let file =
        file.ok_or_else(|| Error::NotFound(format!("run {} has no file {id}; its page lists its files", run.id)))?;
    let content = store.objects.read(&file.object).await?;
    let content =
        content.ok_or_else(|| Error::Gone(format!("`{}` is no longer kept; the run's results are", file.name)))?;
    Ok(content.take(MOST_FILE_BYTES))
}
