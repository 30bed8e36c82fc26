//! Times the reading of reports, from the file to the merged run.
//!
//! `cargo bench --bench read -- FILE...` reads the given files as one run. With none it writes a synthetic summary.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gfxboard::model::Report;
use gfxboard::report::Merge;
use tempfile::NamedTempFile;

const ROUNDS: usize = 15;
/// Three boards of this many results make a summary of the size of GCC's for g++.
const RESULTS_PER_BOARD: usize = 278_000;

fn main() -> Result<()> {
    let mut files: Vec<PathBuf> =
        std::env::args_os().skip(1).filter(|word| word != "--bench").map(Into::into).collect();
    let synthetic = files.is_empty().then(synthetic_summary).transpose()?;
    if let Some(summary) = &synthetic {
        println!("input        a synthetic DejaGnu summary; name a file to read a real one");
        files.push(summary.path().to_owned());
    }
    let bytes: u64 = files.iter().map(|file| Ok(fs::metadata(file)?.len())).sum::<Result<_>>()?;
    println!("size         {} kB", bytes / 1000);

    let (report, first) = read(&files)?;
    println!("results      {} ({})", report.results.len(), report.results.counts());
    println!("peak memory  {} (the whole process, after one read)", peak_memory()?);
    drop(report);
    let mut times = (0..ROUNDS).map(|_| Ok(read(&files)?.1)).collect::<Result<Vec<_>>>()?;
    times.sort();
    println!("first read   {first:.1?}");
    println!("later reads  {:.1?} at the median of {ROUNDS}, {:.1?} at best", times[ROUNDS / 2], times[0]);
    Ok(())
}

fn read(files: &[PathBuf]) -> Result<(Report, Duration)> {
    let start = Instant::now();
    let mut merge = Merge::default();
    for file in files {
        merge.add(&file.to_string_lossy(), File::open(file)?)?;
    }
    Ok((merge.finish(None), start.elapsed()))
}

fn peak_memory() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("Linux gave no peak memory")?;
    Ok(peak.trim().to_owned())
}

fn synthetic_summary() -> Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    let mut output = BufWriter::new(file.as_file());
    let (mut passes, mut unsupported) = (0, 0);
    writeln!(output, "Test run by synthetic\n\n\t\t=== g++ tests ===\n")?;
    for board in ["unix", "unix/-fstack-protector", "unix/-m32"] {
        writeln!(output, "Running target {board}\nRunning /src/gcc/testsuite/g++.dg/dg.exp ...")?;
        for index in 0..RESULTS_PER_BOARD {
            let (code, count) = if index % 25 == 0 { ("UNSUPPORTED", &mut unsupported) } else { ("PASS", &mut passes) };
            *count += 1;
            let (source, line) = (index / 12, index % 12);
            writeln!(output, "{code}: g++.dg/template/case{source}.C  -std=c++20  (test for errors, line {line})")?;
        }
    }
    writeln!(output, "\n\t\t=== g++ Summary ===\n")?;
    writeln!(output, "# of expected passes\t\t{passes}\n# of unsupported tests\t\t{unsupported}")?;
    output.into_inner().map_err(std::io::IntoInnerError::into_error)?;
    Ok(file)
}
