//! Console text as its tool wrote it, without what terminals and CI systems add.

use std::borrow::Cow;
use std::io::BufRead;
use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr};
use regex::Regex;

use super::CappedText;
use super::input::{Input, WINDOW};

/// The time stamps of GitHub Actions (with `gh run view`'s two columns), GitLab, Jenkins and `ts`.
static TIME_STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let moment = r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?";
    Regex::new(&format!(r"^(?:[^\t]+\t[^\t]+\t\x{{feff}}?)?(?:\[{moment}\]|{moment})(?: [0-9]{{2}}[OE][ +]| |$)"))
        .expect("the pattern is valid")
});

/// Calls `visit` with each line, less any blanks at its end. A line longer than the window keeps its head and tail.
pub fn for_each<E>(input: &mut Input<'_>, mut visit: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
    loop {
        let ahead = input.peek(WINDOW);
        if ahead.is_empty() {
            return Ok(());
        }
        match memrchr(b'\n', ahead.as_bytes()) {
            Some(last) => {
                split(&ahead[..last], &mut visit)?;
                input.consume(last + 1);
            }
            None => split(&rest_of_line(input), &mut visit)?,
        }
    }
}

fn rest_of_line(input: &mut Input<'_>) -> String {
    let mut line = CappedText::new(WINDOW);
    loop {
        let ahead = input.peek(1);
        let newline = memchr(b'\n', ahead.as_bytes());
        let length = newline.unwrap_or(ahead.len());
        line.push(&ahead[..length]);
        input.consume(length + usize::from(newline.is_some()));
        if newline.is_some() || length == 0 {
            return line.take();
        }
    }
}

fn split<E>(block: &str, visit: &mut impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
    let bytes = block.as_bytes();
    // One look at the block spares most lines a closer one.
    let plain = memchr2(b'\r', 0x1b, bytes).is_none() && memmem::find(bytes, b"\t20").is_none();
    let mut start = 0;
    for end in memchr_iter(b'\n', bytes).chain([block.len()]) {
        let line = &block[start..end];
        start = end + 1;
        if plain && !starts_with_number(line) {
            visit(line.trim_ascii_end())?;
        } else {
            line.trim_end_matches('\r').split('\r').try_for_each(|line| visit(clean(line).trim_ascii_end()))?;
        }
    }
    Ok(())
}

fn starts_with_number(line: &str) -> bool {
    matches!(line.as_bytes(), [b'0'..=b'9', ..] | [b'[', b'0'..=b'9', ..])
}

/// One line without its ending, colours and time stamp.
pub fn clean(line: &str) -> Cow<'_, str> {
    let stamp = |line: &str| {
        let possible = starts_with_number(line) || line.contains('\t');
        possible.then(|| TIME_STAMP.find(line)).flatten().map_or(0, |stamp| stamp.end())
    };
    match without_colour(line.trim_end_matches(['\r', '\n'])) {
        Cow::Borrowed(line) => Cow::Borrowed(&line[stamp(line)..]),
        Cow::Owned(line) => Cow::Owned(line[stamp(&line)..].to_owned()),
    }
}

pub fn without_colour(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') { Cow::Owned(anstream::adapter::strip_str(line).to_string()) } else { Cow::Borrowed(line) }
}

#[cfg(test)]
mod tests {
    use super::clean;

    #[test]
    fn decorations_go_and_the_tools_own_text_stays() {
        for decorated in [
            "2026-03-01T10:00:00.1234567Z   PASS: a\r\n",
            "[2026-03-01T10:00:00.123Z]   PASS: a",
            "10:00:00   PASS: a",
            "2026-03-01T10:00:00.123456Z 01O   PASS: a",
            "build\tRun tests\t2026-03-01T10:00:00.1234567Z   PASS: a",
            "  \x1b[32mPASS\x1b[0m: a",
        ] {
            assert_eq!(clean(decorated), "  PASS: a", "{decorated:?}");
        }
        for plain in ["1/2 Test #1: a", "[1,0]<stdout>:x", "# of expected passes\t\t2026"] {
            assert_eq!(clean(plain), plain);
        }
    }
}
