//! Stands between a JSON file and the parser, which would hold a string of any length in memory.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use memchr::{memchr, memchr2};

use crate::report::capped::ELISION;
use crate::report::input::Input;
use crate::report::{Limit, limits};

/// A long string keeps at least this much of each end, as it is written in the file.
const END_BYTES: usize = 8 * limits::OUTPUT_BYTES;
/// A surrogate pair: `\uXXXX\uXXXX`.
const LONGEST_ESCAPE: usize = 12;
const BATCH_BYTES: usize = 4 << 10;

/// Passes JSON through with the middle of long strings left out, and stops it at a limit.
pub struct Guard<'a> {
    input: Input<'a>,
    ready: VecDeque<u8>,
    depth: usize,
    /// The last byte outside strings that was not blank.
    last: u8,
    allowance: &'a Allowance,
}

/// How much more a reader will take before it next renews this. It starts without a bound.
#[derive(Default)]
pub struct Allowance {
    bytes: Cell<Option<usize>>,
    pub(super) exceeded: Cell<Option<Limit>>,
}

impl Allowance {
    pub fn renew(&self) {
        self.bytes.set(Some(limits::ITEM_BYTES));
    }

    /// Records the limit, which cannot travel in the parser's error.
    pub fn exceed<E: serde::de::Error>(&self, limit: Limit) -> E {
        self.exceeded.set(Some(limit));
        E::custom(limit)
    }

    fn spend(&self, bytes: usize) -> Result<(), Limit> {
        let left = self.bytes.get().map(|left| left.checked_sub(bytes).ok_or(Limit::Item)).transpose()?;
        self.bytes.set(left);
        Ok(())
    }
}

impl<'a> Guard<'a> {
    pub fn new(input: Input<'a>, allowance: &'a Allowance) -> Self {
        Self { input, ready: VecDeque::new(), depth: 0, last: 0, allowance }
    }

    fn refill(&mut self) -> Result<(), Limit> {
        while self.ready.len() < BATCH_BYTES {
            let ahead = self.input.peek(1);
            if ahead.is_empty() {
                break;
            }
            let quote = memchr(b'"', ahead.as_bytes());
            let length = quote.map_or(ahead.len(), |quote| quote + 1);
            for byte in ahead[..length].bytes() {
                match byte {
                    b'{' | b'[' if self.depth == limits::NESTING => return Err(Limit::Nesting),
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => {}
                }
                // GoogleTest 1.12 leaves out the comma before a failure of the global environment.
                if (self.last, byte) == (b'}', b'{') {
                    self.ready.push_back(b',');
                }
                self.ready.push_back(byte);
                if !byte.is_ascii_whitespace() {
                    self.last = byte;
                }
            }
            self.input.consume(length);
            if quote.is_some() {
                self.pass_string();
            }
        }
        self.allowance.spend(self.ready.len())
    }

    /// Passes the rest of a string: its first stretch, and the last two of those that follow.
    fn pass_string(&mut self) {
        if copy_stretch(&mut self.input, &mut self.ready) {
            return;
        }
        let (mut earlier, mut later) = (VecDeque::new(), VecDeque::new());
        let mut stretches = 1;
        while !copy_stretch(&mut self.input, &mut later) {
            std::mem::swap(&mut earlier, &mut later);
            later.clear();
            stretches += 1;
        }
        if stretches > 2 {
            self.ready.extend(ELISION.as_bytes());
        }
        self.ready.append(&mut earlier);
        self.ready.append(&mut later);
    }
}

/// Copies a stretch of a string that ends between characters, and says whether the string or the file ended.
fn copy_stretch(input: &mut Input<'_>, copy: &mut VecDeque<u8>) -> bool {
    let full = copy.len() + END_BYTES;
    while copy.len() < full {
        let ahead = input.peek(LONGEST_ESCAPE);
        let (length, text) = match ahead.as_bytes() {
            [] => return true,
            [b'"', ..] => {
                copy.push_back(b'"');
                input.consume(1);
                return true;
            }
            [b'\\', ..] => escape(ahead),
            bytes => {
                let length = memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len());
                (length, &ahead[..length])
            }
        };
        copy.extend(text.as_bytes());
        input.consume(length);
    }
    false
}

/// The length of the escape at the start of `text`, and what to pass on. Python writes stray bytes as lone surrogates.
fn escape(text: &str) -> (usize, &str) {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let length = match (unit(0), unit(6)) {
        (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => LONGEST_ESCAPE,
        (Some(0xd800..=0xdfff), _) => return (6, "\u{fffd}"),
        (Some(_), _) => 6,
        (None, _) => text.ceil_char_boundary(2),
    };
    (length, &text[..length])
}

impl Read for Guard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty()
            && let Err(limit) = self.refill()
        {
            self.allowance.exceeded.set(Some(limit));
            return Err(io::Error::other(limit));
        }
        self.ready.read(buffer)
    }
}
