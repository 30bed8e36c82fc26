//! A job's log, and the lines of a command's output.

use std::io::{self, Write};
use std::path::PathBuf;

use super::job::{Observer, Progress};
use super::workspace::JobDir;

/// Past this the log ends. Results and each failure's own output are kept regardless.
const MAX_LOG_BYTES: usize = 256 << 20;
/// The rest of a longer line is passed over.
const MAX_LINE_BYTES: usize = 64 << 10;

/// Writes everything that a job prints, and tells the observer.
pub struct Log<'a> {
    files: &'a JobDir,
    observer: Observer<'a>,
    length: usize,
    launches: u32,
}

impl<'a> Log<'a> {
    pub fn new(files: &'a JobDir, observer: Observer<'a>) -> Self {
        Self { files, observer, length: 0, launches: 0 }
    }

    pub fn tell(&self, progress: Progress<'_>) {
        (self.observer)(progress);
    }

    pub fn stage(&mut self, stage: &str) -> io::Result<()> {
        self.tell(Progress::Stage(stage));
        self.note(stage)
    }

    /// Adds a line of the runner's own.
    pub fn note(&mut self, note: &str) -> io::Result<()> {
        self.write(format!("==> {note}\n").as_bytes())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length > MAX_LOG_BYTES {
            return Ok(());
        }
        self.length += bytes.len();
        let bytes = if self.length > MAX_LOG_BYTES { b"\n==> The log is full and ends here.\n" } else { bytes };
        self.tell(Progress::Output(bytes));
        self.files.log_file().write_all(bytes)
    }

    /// A path that no earlier launch has written to, so that no stale report can be read.
    pub fn next_launch_dir(&mut self) -> PathBuf {
        self.launches += 1;
        self.files.path().join(self.launches.to_string())
    }
}

/// Gathers output into lines of plain text.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    /// Returns the lines that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend(&piece[..piece.len().min(MAX_LINE_BYTES - self.partial.len())]);
            if piece.ends_with(b"\n") {
                lines.extend(self.rest());
            }
        }
        lines
    }

    /// Takes the line so far, which at the end of the output is one without a line end.
    pub fn rest(&mut self) -> Option<String> {
        if self.partial.contains(&0x1b) {
            self.partial = anstream::adapter::strip_bytes(&self.partial).into_vec();
        }
        let line = (!self.partial.is_empty())
            .then(|| String::from_utf8_lossy(&self.partial).trim_end_matches(['\r', '\n']).to_owned());
        self.partial.clear();
        line
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn lines_of<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
        let mut splitter = Lines::default();
        let mut lines: Vec<_> = chunks.flat_map(|chunk| splitter.feed(chunk)).collect();
        lines.extend(splitter.rest());
        lines
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn lines_do_not_depend_on_how_output_arrives(text in "[aé\n ]{0,40}", size in 1..8_usize) {
            prop_assert_eq!(lines_of(text.as_bytes().chunks(size)), text.lines().collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_endless_line_is_cut_and_the_next_is_whole() {
        let output = [vec![b'x'; 3 * MAX_LINE_BYTES], b"\n\x1b[32mnext\x1b[m\r\n".to_vec()].concat();
        assert_eq!(lines_of(output.chunks(5000)), ["x".repeat(MAX_LINE_BYTES), "next".to_owned()]);
    }
}
