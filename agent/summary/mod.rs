//! Prints a run's findings, for people and as JSON.

mod text;

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use gfxboard::api::{self, Summary};
use gfxboard::model::{Report, RunState};
use gfxboard::report::native::ResultList;
use serde::Serialize;
pub use text::{first_line, write_state};

/// 0 for `passed` and 1 for any other state.
pub fn exit_code(state: RunState) -> ExitCode {
    ExitCode::from(u8::from(state != RunState::Passed))
}

/// Prints the failures, the reasons for skips, and then the state with its counts.
pub fn print(report: &Report) -> io::Result<()> {
    to_stdout(|output| text::write(report, output))
}

/// Prints the summary, the fields of `extra` (a struct, or `()` for none) and every result as one JSON object.
pub fn print_json(report: &Report, extra: impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a, E> {
        #[serde(flatten)]
        summary: Summary,
        #[serde(flatten)]
        extra: E,
        results: ResultList<'a>,
    }

    print_value(&Document { summary: report.into(), extra, results: ResultList(&report.results) })
}

/// Says where an uploaded run can be seen, and what the server made of it.
pub fn write_stored(run: &api::Run, output: &mut dyn Write) -> io::Result<()> {
    let (suite, variant, state) = (&run.context.suite, run.context.variant.to_string(), run.summary.state);
    let counts = run.summary.counts;
    writeln!(output, "Stored {suite} on {} as {state} ({counts}): {}", inert(&variant), inert(&run.url))
}

/// Prints a value as one line of JSON.
pub fn print_value(value: &impl Serialize) -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    let written = serde_json::to_writer(&mut output, value).map_err(io::Error::from);
    ignore_closed_pipe(written.and_then(|()| writeln!(output)).and_then(|()| output.flush()))
}

/// Writes to standard output, with styles only where they show.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::new(anstream::stdout().lock());
    ignore_closed_pipe(write(&mut output).and_then(|()| output.flush()))
}

/// A reader such as `head` may leave early, and the exit status must still be the run's.
fn ignore_closed_pipe(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// One line of users' text, in a form that can drive neither a terminal nor a GitHub Actions runner.
pub fn inert(text: &str) -> Cow<'_, str> {
    let active =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let command = text.trim_start().starts_with("::");
    if !command && !text.contains(active) && !text.contains("##[") {
        return Cow::Borrowed(text);
    }
    let mut shown = String::from(if command { "\\" } else { "" });
    for character in text.chars() {
        if active(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    Cow::Owned(shown.replace("##[", "##\\["))
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn users_text_cannot_drive_a_terminal_or_a_runner() {
        assert_eq!(inert("std::pair<int> µs\t1"), "std::pair<int> µs\t1");
        assert_eq!(inert("a\x1b[2J\r\n\u{202e}"), r"a\u{1b}[2J\r\n\u{202e}");
        assert_eq!(inert("::error::x ##[group]"), r"\::error::x ##\[group]");
    }
}
