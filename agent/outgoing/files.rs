//! Finds the reports that files, folders and globs stand for.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gfxboard::report::{Cause, Merge};
use walkdir::WalkDir;

/// In a folder, only files with one of these extensions are opened.
const EXTENSIONS: [&str; 6] = ["xml", "json", "sum", "log", "txt", "out"];
const PACKED_EXTENSIONS: [&str; 3] = ["gz", "xz", "zst"];

#[derive(Default)]
pub struct Found {
    /// Each file once, however many arguments lead to it.
    pub files: Vec<PathBuf>,
    /// The arguments that lead to none.
    pub barren: Vec<PathBuf>,
}

/// Only files that `keep` accepts count.
pub fn find(arguments: &[PathBuf], keep: impl Fn(&Path) -> bool) -> Result<Found> {
    let (mut found, mut seen) = (Found::default(), HashSet::new());
    for argument in arguments {
        let mut files = Vec::new();
        for path in expand(argument)? {
            if path.is_dir() { files.extend(reports_in(&path)?) } else { files.push(path) }
        }
        files.retain(|file| keep(file));
        if files.is_empty() {
            found.barren.push(argument.clone());
        }
        // A pipe, as from `<(…)`, has no canonical path.
        files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
        found.files.extend(files);
    }
    Ok(found)
}

/// A path that exists is itself, even if its name holds a glob's characters.
fn expand(argument: &Path) -> Result<Vec<PathBuf>> {
    if argument.exists() {
        return Ok(vec![argument.to_owned()]);
    }
    let pattern = argument.to_string_lossy();
    let matches = glob::glob(&pattern).with_context(|| format!("{pattern} is neither a file nor a valid glob"))?;
    Ok(matches.collect::<Result<_, _>>()?)
}

/// A folder may hold anything, and only its reports may leave the machine.
fn reports_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut reports = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry?.into_path();
        if let Some(extension) = report_extension(&path).filter(|_| path.is_file()) {
            let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
            let is_report = match Merge::default().add("", file).map_err(|error| error.cause) {
                Err(Cause::NoReport) if extension == "xml" => mentions_tests(&path)?,
                Err(Cause::NoReport | Cause::Listing) => false,
                // An empty log is common. An empty report is what a crash leaves, and must not be passed over.
                Err(Cause::Empty) => matches!(extension, "xml" | "json" | "sum"),
                _ => true,
            };
            reports.extend(is_report.then_some(path));
        }
    }
    Ok(reports)
}

/// A report that stray output has spoilt must be refused by name, and not passed over like a project file.
fn mentions_tests(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(64 << 10).read_to_end(&mut start)?;
    Ok(memchr::memmem::find(&start, b"<testsuite").is_some())
}

fn report_extension(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let extension = name.rsplit('.').find(|extension| !PACKED_EXTENSIONS.contains(extension))?;
    EXTENSIONS.into_iter().find(|known| *known == extension)
}
