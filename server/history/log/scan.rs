//! Reads through a log once, in bounded memory. Lines are numbered from 1.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use gfxboard::api::views::Excerpt;
use regex::bytes::Regex;

use super::colour::{self, MOST_LINE_BYTES};

/// Beyond any line.
pub const END: u64 = u64::MAX;
const MOST_LINES: u64 = 400;
/// Escaping can make text five times longer, and a page must stay small even then.
const MOST_EXCERPT_BYTES: usize = 44 << 10;
/// Even at their longest, these leave room for the line that they lead up to.
const CONTEXT_LINES: u64 = 30;
const BLOCK_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sighting {
    /// Which of the patterns matched.
    pub rank: usize,
    pub line: u64,
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// Passes over at most that many lines, and tells how many it began.
fn skip(log: &mut dyn BufRead, lines: u64) -> io::Result<u64> {
    let (mut ended, mut is_mid_line) = (0, false);
    while ended < lines {
        let block = log.fill_buf()?;
        let Some(&last) = block.last() else { return Ok(ended + u64::from(is_mid_line)) };
        let (held, length) = (newlines(block), block.len());
        if ended + held >= lines {
            let ends = memchr::memchr_iter(b'\n', block).zip(ended..lines);
            let length = ends.last().map_or(length, |(end, _)| end + 1);
            log.consume(length);
            return Ok(lines);
        }
        (ended, is_mid_line) = (ended + held, last != b'\n');
        log.consume(length);
    }
    Ok(ended)
}

/// The first match, after the given line, of the earliest pattern that has any.
pub fn find(log: &mut dyn BufRead, mut patterns: &[Regex], after: u64) -> io::Result<Option<Sighting>> {
    let (mut line, mut best, mut block) = (skip(log, after)? + 1, None, Vec::new());
    while !patterns.is_empty() {
        block.clear();
        if log.take(BLOCK_BYTES).read_to_end(&mut block)? == 0 {
            break;
        }
        log.take(BLOCK_BYTES).read_until(b'\n', &mut block)?;
        let mut matches = patterns.iter().enumerate().filter_map(|(rank, pattern)| Some((rank, pattern.find(&block)?)));
        if let Some((rank, found)) = matches.next() {
            best = Some(Sighting { rank, line: line + newlines(&block[..found.start()]) });
            patterns = &patterns[..rank];
        }
        line += newlines(&block);
    }
    Ok(best)
}

/// The start of the next line, with one byte more than is shown if it is longer.
fn next_line(log: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    log.take(MOST_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        log.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then_some(line))
}

/// A line and those about it, or with none the log's start.
pub fn around(log: &mut dyn BufRead, found: Option<u64>) -> io::Result<Excerpt> {
    let first = skip(log, found.unwrap_or(0).saturating_sub(CONTEXT_LINES + 1))? + 1;
    let (mut excerpt, mut bytes) = (Excerpt::default(), 0);
    for number in first.. {
        let Some(line) = next_line(log)? else { break };
        bytes += line.len();
        if number - first == MOST_LINES || bytes > MOST_EXCERPT_BYTES {
            excerpt.next_line = Some(number);
            break;
        }
        excerpt.found = excerpt.found.or(found.filter(|&found| found == number));
        excerpt.lines.push(colour::line(number, &line));
    }
    Ok(excerpt)
}

/// The lines that come just before one, or before the [`END`].
pub fn up_to(log: &mut dyn BufRead, before: u64) -> io::Result<Excerpt> {
    let (mut kept, mut bytes, mut next) = (VecDeque::new(), 0, 1);
    while next < before && !log.fill_buf()?.is_empty() {
        // The log may end after any block, but only that block's last lines could then be shown.
        let at_hand = newlines(log.fill_buf()?).clamp(1, before - next);
        let first = next + skip(log, at_hand.saturating_sub(MOST_LINES))?;
        next += at_hand;
        for number in first..next {
            let line = next_line(log)?.unwrap_or_default();
            bytes += line.len();
            kept.push_back((number, line));
            while bytes > MOST_EXCERPT_BYTES || kept.len() as u64 > MOST_LINES {
                bytes -= kept.pop_front().map_or(bytes, |(_, line)| line.len());
            }
        }
    }
    let lines = kept.iter().map(|(number, line)| colour::line(*number, line)).collect();
    Ok(Excerpt { lines, found: None, next_line: (!log.fill_buf()?.is_empty()).then_some(before) })
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    /// Lines that say their own numbers, padded to any length, behind a buffer of any size.
    fn random_log(random: &mut fastrand::Rng) -> (u64, impl Fn() -> Box<dyn BufRead> + use<>) {
        let (count, longest, capacity) = (random.u64(1..1500), 1 << random.u8(..12), 7 << random.u8(..14));
        let lines: Vec<_> =
            (1..=count).map(|line| format!("<{line}>{}", "x".repeat(random.usize(..longest)))).collect();
        let text = lines.join("\n") + if random.bool() { "\n" } else { "" };
        (count, move || Box::new(BufReader::with_capacity(capacity, io::Cursor::new(text.clone()))) as _)
    }

    #[test]
    fn every_way_in_agrees_on_the_numbers_of_lines() {
        let mut random = fastrand::Rng::with_seed(942);
        for _ in 0..30 {
            let (count, open) = random_log(&mut random);
            let line = random.u64(1..=count);
            let end = up_to(&mut open(), END).unwrap();
            assert_eq!(end.lines.last().unwrap().number, count);
            let patterns =
                ["absent".to_owned(), format!("<{line}>"), "<".to_owned()].map(|text| Regex::new(&text).unwrap());
            assert_eq!(find(&mut open(), &patterns, 0).unwrap(), Some(Sighting { rank: 1, line }));
            assert_eq!(find(&mut open(), &patterns[..2], line).unwrap(), None);

            let (about, until) = (around(&mut open(), Some(line)).unwrap(), up_to(&mut open(), line + 1).unwrap());
            assert_eq!((about.found, until.lines.last().unwrap().number), (Some(line), line));
            for Excerpt { lines, next_line, .. } in [about, until, end] {
                assert!(
                    lines.len() as u64 <= MOST_LINES && lines.windows(2).all(|two| two[0].number + 1 == two[1].number)
                );
                assert!(lines.iter().all(|line| line.spans[0].text.starts_with(&format!("<{}>", line.number))));
                assert_eq!(next_line, Some(lines.last().unwrap().number + 1).filter(|&next| next <= count));
            }
        }
    }
}
