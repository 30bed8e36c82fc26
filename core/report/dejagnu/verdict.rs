//! DejaGnu's result lines.

use strum::EnumCount;

use crate::model::{FailureKind, Status};

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumCount)]
pub enum Code {
    Pass,
    Fail,
    Xpass,
    Xfail,
    Kpass,
    Kfail,
    Unresolved,
    Untested,
    Unsupported,
}

/// Each code as it starts a result, and as the summary counts it.
const CODES: [(Code, &str, &str); Code::COUNT] = [
    (Code::Pass, "PASS:", "expected passes"),
    (Code::Fail, "FAIL:", "unexpected failures"),
    (Code::Xpass, "XPASS:", "unexpected successes"),
    (Code::Xfail, "XFAIL:", "expected failures"),
    (Code::Kpass, "KPASS:", "unknown successes"),
    (Code::Kfail, "KFAIL:", "known failures"),
    (Code::Unresolved, "UNRESOLVED:", "unresolved testcases"),
    (Code::Untested, "UNTESTED:", "untested testcases"),
    (Code::Unsupported, "UNSUPPORTED:", "unsupported tests"),
];

/// Reads a line of the summary, such as `# of expected passes 12`.
pub fn tally(line: &str) -> Option<(Code, usize)> {
    let line = line.strip_prefix("# of ")?;
    CODES.iter().find_map(|&(code, _, label)| Some((code, line.strip_prefix(label)?.trim().parse().ok()?)))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict<'a> {
    pub code: Code,
    pub name: &'a str,
    /// The suffixes that depend on the outcome, which are no part of the name.
    pub reason: &'a str,
}

impl<'a> Verdict<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (code, text) = CODES.iter().find_map(|&(code, label, _)| Some((code, line.strip_prefix(label)?)))?;
        let text = text.trim_ascii();
        let mut name = text;
        while let Some(shorter) = without_reason(name) {
            name = shorter;
        }
        Some(Self { code, name, reason: text[name.len()..].trim_ascii_start() })
    }

    /// In a `.log`, a result follows whatever the program under test printed last, usually a prompt.
    pub fn find(line: &'a str) -> Option<(&'a str, Self)> {
        memchr::memchr_iter(b':', line.as_bytes()).find_map(|colon| {
            let start = line[..colon].trim_end_matches(|letter: char| letter.is_ascii_uppercase()).len();
            let (before, rest) = line.split_at(start);
            // GDB's harness repeats some results after these.
            (!before.starts_with("DUPLICATE: ") && !before.starts_with("PATH: ")).then_some(())?;
            Some((before, Self::parse(rest)?))
        })
    }

    pub fn status(self) -> Status {
        let failure = |otherwise| {
            let kinds = REASONS.iter().filter(|(reason, _)| self.reason.contains(reason));
            Status::Fail(kinds.filter_map(|&(_, kind)| kind).max().unwrap_or(otherwise))
        };
        match self.code {
            Code::Pass => Status::Pass,
            Code::Fail => failure(FailureKind::Assertion),
            Code::Unresolved => failure(FailureKind::Error),
            Code::Xpass | Code::Kpass => Status::Fail(FailureKind::UnexpectedPass),
            Code::Xfail | Code::Kfail => Status::Xfail,
            Code::Untested | Code::Unsupported => Status::Skip,
        }
    }
}

/// What the harness appends in parentheses when a check goes wrong. Any other parenthesis tells tests apart.
const REASONS: &[(&str, Option<FailureKind>)] = &[
    ("timeout", Some(FailureKind::Timeout)),
    ("eof", Some(FailureKind::Crash)),
    ("GDB internal error", Some(FailureKind::Crash)),
    ("out of virtual memory", Some(FailureKind::Crash)),
    ("the program exited", None),
    ("the program is no longer running", None),
    ("got interactive prompt", None),
    ("got breakpoint menu", None),
    ("unexpected output", None),
    ("unknown output after running", None),
    ("MI error", None),
    ("stopped at wrong place", None),
    ("failed to resume", None),
    ("inferior not stopped", None),
    ("shared library list corrupted", None),
    ("probes interface failure", None),
    ("bad file format", None),
    ("incomplete note section", None),
];

fn without_reason(text: &str) -> Option<&str> {
    let inner = text.strip_suffix(')')?;
    // A bug's reference is free text, and can hold parentheses of its own.
    let open = inner.rfind('(')?;
    let open = if inner[open..].contains(')') { inner.rfind("(PRMS")? } else { open };
    let (name, reason) = (&text[..open], &inner[open + 1..]);
    let numbered =
        |prefix| reason.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let known = reason.starts_with("PRMS")
        || numbered("BUG ")
        || numbered("pattern ")
        || REASONS.iter().any(|&(known, _)| known == reason);
    (known && name.ends_with([' ', '\t'])).then(|| name.trim_ascii_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_leave_the_name_and_other_parentheses_stay() {
        for (line, name, status) in [
            ("PASS: a.exp: step (1st time)", "a.exp: step (1st time)", Status::Pass),
            ("FAIL: a.exp: step (1st time) (timeout)", "a.exp: step (1st time)", Status::Fail(FailureKind::Timeout)),
            ("KFAIL: a.exp: exit (prompt) (PRMS: gdb/1)", "a.exp: exit (prompt)", Status::Xfail),
            ("XFAIL: a.exp: exit (timeout) (PRMS old (very) kernel)", "a.exp: exit", Status::Xfail),
            ("KPASS: a.exp: exit (PRMS gdb/1)", "a.exp: exit", Status::Fail(FailureKind::UnexpectedPass)),
            ("FAIL: a.exp: list (pattern 3)", "a.exp: list", Status::Fail(FailureKind::Assertion)),
            ("PASS: a.exp: call wait(timeout)", "a.exp: call wait(timeout)", Status::Pass),
            ("PASS: a.c (test for excess errors)", "a.c (test for excess errors)", Status::Pass),
        ] {
            let verdict = Verdict::parse(line).unwrap();
            assert_eq!((verdict.name, verdict.status()), (name, status), "{line}");
        }
    }

    #[test]
    fn a_log_has_results_after_a_prompt() {
        let (before, verdict) = Verdict::find("(gdb) XFAIL: a.exp: b").unwrap();
        assert_eq!((before, verdict.code, verdict.name), ("(gdb) ", Code::Xfail, "a.exp: b"));
        assert_eq!(Verdict::find("BYPASS: on"), None);
    }
}
