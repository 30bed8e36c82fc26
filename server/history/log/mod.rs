//! A window on a run's log, which may be far larger than memory.

mod colour;
mod scan;

use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;
use gfxboard::api::FileRole;
use gfxboard::api::views::{Excerpt, LogLine};
use gfxboard::model::test_name;
use regex::bytes::Regex;
use scan::Sighting;
use schemars::JsonSchema;
use tokio::sync::Semaphore;
use tokio_util::io::SyncIoBridge;

use super::{results, runs};
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::runs::Run;
use crate::store::uploads::{File, FileId};

/// How many of a run's logs are searched for a failure.
const MOST_FILES: usize = 16;
const MOST_BYTES: u64 = 1 << 30;
const BLOCK_BYTES: usize = 256 << 10;
/// Fewer cannot be a compressed file, and `niffler` refuses them.
const SHORTEST_PACKED: usize = 5;

/// Each holds a thread that waits for another, so a crowd of them could take every thread there is.
static READING: Semaphore = Semaphore::const_new(4);

const FAILED: &str = r"(?-u:\b)(?:FAIL|FAILED|UNRESOLVED|XPASS|KPASS|TIMEOUT|ERROR)(?-u:\b)";
static ANY_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let others = r"error:|\*\*\*Failed|<failure|Memory access fault|Segmentation fault";
    Regex::new(&format!("{FAILED}|{others}")).expect("a test builds this pattern")
});

/// With none of `line`, `end` and `find`, it goes to the failure of `test`, or else to the first of any.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub file: Option<FileId>,
    /// The line to show, with a few before it.
    pub line: Option<u64>,
    /// The line at which to stop.
    pub before: Option<u64>,
    #[serde(default)]
    pub end: bool,
    /// Text to look for, in either case, on the lines after `after`.
    pub find: Option<String>,
    #[serde(default)]
    pub after: u64,
    pub test: Option<String>,
}

pub struct Window {
    /// All of the run's files, and the place among them of the one shown.
    pub files: Vec<File>,
    pub shown: usize,
    pub excerpt: Excerpt,
}

pub async fn window(store: &Store, run: &Run, query: &Query) -> Result<Window> {
    let files = runs::files(store, run).await?;
    let has_logs = files.iter().any(|file| file.role != FileRole::Report);
    let is_wanted = |file: &File| query.file.map_or(!has_logs || file.role != FileRole::Report, |id| id == file.id);
    let candidates: Vec<_> = (0..files.len()).filter(|&index| is_wanted(&files[index])).take(MOST_FILES).collect();
    let Some(mut shown) = candidates.first().copied() else {
        return Err(Error::NotFound(format!("run {} has no such file; its page lists those that are kept", run.id)));
    };

    let (mut found, before) = (query.line, if query.end { Some(scan::END) } else { query.before });
    if found.or(before).is_none() {
        let (patterns, after) = (patterns(query)?, query.after);
        let mut best: Option<Sighting> = None;
        for index in candidates {
            let better = patterns[..best.map_or(patterns.len(), |best| best.rank)].to_vec();
            if !better.is_empty()
                && let Some(sighting) =
                    read(store, run, &files[index], move |log| scan::find(log, &better, after)).await?
            {
                (best, shown) = (Some(sighting), index);
            }
        }
        found = best.map(|best| best.line);
    }
    let excerpt = read(store, run, &files[shown], move |log| match before {
        Some(before) => scan::up_to(log, before),
        None => scan::around(log, found),
    });
    Ok(Window { excerpt: excerpt.await?, files, shown })
}

/// At most that many of the last lines of a log that is in memory.
pub fn tail(log: &[u8], most: usize) -> Vec<LogLine> {
    let mut lines = scan::up_to(&mut &*log, scan::END).unwrap_or_default().lines;
    lines.split_off(lines.len().saturating_sub(most))
}

/// The most telling first.
fn patterns(query: &Query) -> Result<Vec<Regex>> {
    let build = |pattern: String| Regex::new(&pattern).map_err(|_| Error::invalid("that is too long to look for"));
    if let Some(text) = &query.find {
        return Ok(vec![build(format!("(?i){}", results::containing(text)?))?]);
    }
    let mut patterns = Vec::new();
    if let Some(name) = query.test.as_deref().map(test_name::without_ordinal) {
        let name = regex::escape(test_name::split_scope(name).map_or(name, |(_, bare)| bare));
        // `Sum` must not find `Sum2` or `Sum/1`.
        let name = format!(r"{name}(?:[^0-9A-Za-z_/]|$)");
        patterns = vec![build(format!("{FAILED}.*{name}"))?, build(name)?];
    }
    patterns.push(ANY_FAILURE.clone());
    Ok(patterns)
}

/// Hands the file's text to a reader, off the runtime's workers.
async fn read<T: Send + 'static>(
    store: &Store,
    run: &Run,
    file: &File,
    reader: impl FnOnce(&mut dyn BufRead) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let turn = READING.acquire().await.context("the queue for logs has closed")?;
    let content = SyncIoBridge::new(Box::pin(runs::open_file(store, run, file.id).await?));
    let task = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        let mut content = BufReader::with_capacity(BLOCK_BYTES, content);
        if content.fill_buf()?.len() < SHORTEST_PACKED {
            return reader(&mut content);
        }
        let (unpacked, _) = niffler::get_reader(Box::new(content)).map_err(io::Error::other)?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked.take(MOST_BYTES));
        reader(&mut BufReader::with_capacity(BLOCK_BYTES, text))
    });
    task.await.context("a log's reader stopped")?.map_err(|cause| {
        Error::Unprocessable(format!(
            "`{}` cannot be read as text ({cause}); download it from the run's page",
            file.name
        ))
    })
}
