//! Turns a terminal's escape codes into styles that a page can show.

use anstream::adapter::WinconBytes;
use anstyle::{Color, Effects};
use gfxboard::api::views::{Colour, LogLine, Span};

pub const MOST_LINE_BYTES: usize = 1200;

/// Each line starts plain, so that it looks the same in whichever excerpt it is.
pub fn line(number: u64, bytes: &[u8]) -> LogLine {
    let whole = bytes.trim_ascii_end();
    let shown = whole.get(..MOST_LINE_BYTES).unwrap_or(whole);
    // A progress bar draws over itself.
    let text = String::from_utf8_lossy(shown.rsplit(|&byte| byte == b'\r').next().unwrap_or(shown));
    let span = |(style, text): (anstyle::Style, String)| Span {
        text,
        colour: style.get_fg_color().and_then(colour),
        bold: style.get_effects().contains(Effects::BOLD),
    };
    let mut spans: Vec<_> = WinconBytes::new().extract_next(text.as_bytes()).map(span).collect();
    if shown.len() < whole.len() {
        spans.push(Span { text: " … (the raw file has the rest)".to_owned(), colour: None, bold: true });
    }
    LogLine { number, spans }
}

/// Black, white and exact shades are left out, since one of the themes would hide them.
fn colour(colour: Color) -> Option<Colour> {
    use Colour::{Blue, Cyan, Green, Magenta, Red, Yellow};
    let index = match colour {
        Color::Ansi(basic) => anstyle::Ansi256Color::from_ansi(basic).index(),
        Color::Ansi256(indexed) if indexed.index() < 16 => indexed.index(),
        _ => return None,
    };
    [Red, Green, Yellow, Blue, Magenta, Cyan].get(usize::from(index % 8).checked_sub(1)?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_become_styles_and_never_text() {
        let spans = line(1, b"10%\r\x1b[1;91m[ FAILED ]\x1b[m a\xff\x1b]0;title\x07\x1b[2K\r\n").spans;
        let spans: Vec<_> = spans.iter().map(|span| (&*span.text, span.colour, span.bold)).collect();
        assert_eq!(spans, [("[ FAILED ]", Some(Colour::Red), true), (" a\u{fffd}", None, false)]);
    }
}
