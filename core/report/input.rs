//! Turns a file's bytes into a window on its text.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Cause, Limit, limits};

/// How much is read at a time, and the most that a reader looks ahead.
pub const WINDOW: usize = 64 << 10;

/// Why the text ended before the file did. Readers see a plain end, so none of them handles I/O errors.
pub enum Interruption {
    /// The compressed stream is cut short or corrupt.
    Damaged(String),
    Refused(Cause),
}

/// What is known about the bytes under the text.
#[derive(Default)]
pub struct Meter {
    unpacked: Cell<u64>,
    interruption: Cell<Option<Interruption>>,
}

impl Meter {
    pub fn take_interruption(&self) -> Option<Interruption> {
        self.interruption.take()
    }

    /// Keeps the first interruption, since any other follows from it.
    fn interrupt(&self, interruption: Interruption) {
        self.interruption.set(self.interruption.take().or(Some(interruption)));
    }
}

/// Adapts a closure to [`Read`].
struct ReadWith<F>(F);

impl<F: FnMut(&mut [u8]) -> usize> Read for ReadWith<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0(buffer))
    }
}

fn read_some(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// A file's text, unpacked and decoded.
pub struct Input<'a> {
    /// `None` once it has ended.
    source: Option<Box<dyn Read + 'a>>,
    scratch: Vec<u8>,
    text: String,
    position: usize,
    lines_dropped: usize,
}

impl<'a> Input<'a> {
    pub fn open(mut file: impl Read + 'a, meter: &'a Meter) -> Result<Self, Cause> {
        let packed = ReadWith(move |buffer: &mut [u8]| {
            read_some(&mut file, buffer).unwrap_or_else(|error| {
                meter.interrupt(Interruption::Refused(Cause::Io(error)));
                0
            })
        });
        let (mut unpacking, _) = niffler::get_reader(Box::new(packed)).map_err(|error| match error {
            niffler::Error::FileTooShort => Cause::Empty,
            _ => Cause::NoReport,
        })?;
        let unpacked = ReadWith(move |buffer: &mut [u8]| {
            let count = read_some(&mut unpacking, buffer).unwrap_or_else(|error| {
                meter.interrupt(Interruption::Damaged(error.to_string()));
                0
            });
            meter.unpacked.update(|total| total + count as u64);
            if meter.unpacked.get() > limits::UNPACKED_BYTES {
                meter.interrupt(Interruption::Refused(Limit::Unpacked.into()));
                return 0;
            }
            count
        });
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .build_with_buffer(unpacked, vec![0; WINDOW])
            .map_err(Cause::Io)?;
        let source: Box<dyn Read> = Box::new(decoded);
        Ok(Self { source: Some(source), scratch: vec![0; WINDOW], text: String::new(), position: 0, lines_dropped: 0 })
    }

    /// The text ahead: at least `wanted` bytes, unless the file ends first.
    pub fn peek(&mut self, wanted: usize) -> &str {
        self.fill(wanted);
        self.text.get(self.position..).unwrap_or_default()
    }

    /// The number of the line that comes next.
    pub fn line(&self) -> usize {
        self.lines_dropped + count_lines(&self.text.as_bytes()[..self.position]) + 1
    }

    fn fill(&mut self, wanted: usize) {
        while self.text.len() - self.position < wanted
            && let Some(source) = &mut self.source
        {
            let done = self.text.floor_char_boundary(self.position);
            self.lines_dropped += count_lines(&self.text.as_bytes()[..done]);
            self.text.drain(..done);
            self.position -= done;
            // The decoder hands over whole characters.
            match source.read(&mut self.scratch).map(|count| str::from_utf8(&self.scratch[..count])) {
                Ok(Ok(more)) if !more.is_empty() => self.text.push_str(more),
                _ => self.source = None,
            }
        }
    }
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill(1);
        Ok(&self.text.as_bytes()[self.position..])
    }

    fn consume(&mut self, count: usize) {
        self.position += count;
    }
}
