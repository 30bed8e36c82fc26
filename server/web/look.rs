//! How states and outcomes look. Each has a sign and a word, so that colour is never the only signal.

use gfxboard::judge::{Conclusion, FindingKind};
use gfxboard::model::{FailureKind, Outcome, RunState, Status};

use crate::store::runs::Run;

#[derive(Clone, Copy)]
pub struct Look {
    /// Its class in the style sheet.
    pub tone: &'static str,
    pub sign: &'static str,
    pub word: &'static str,
}

pub const fn look(tone: &'static str, sign: &'static str, word: &'static str) -> Look {
    Look { tone, sign, word }
}

pub const STALE: Look = look("idle", "◷", "stale");
pub const ABSENT: Look = look("absent", "·", "not in this run");

pub fn outcome(outcome: Outcome) -> Look {
    match outcome {
        Outcome::Fail => look("bad", "✕", "fail"),
        Outcome::NotRun => look("doubt", "!", "not run"),
        Outcome::Flaky => look("flaky", "≈", "flaky"),
        Outcome::Skip => look("idle", "–", "skip"),
        Outcome::Xfail => look("expected", "x", "xfail"),
        Outcome::Pass => look("good", "✓", "pass"),
    }
}

pub fn status(status: Status) -> Look {
    let plain = outcome(status.outcome());
    let word = match status.failure_kind() {
        None | Some(FailureKind::Assertion) => plain.word,
        Some(FailureKind::UnexpectedPass) => "unexpected pass",
        Some(FailureKind::Error) => "error",
        Some(FailureKind::Timeout) => "timeout",
        Some(FailureKind::Crash) => "crash",
    };
    Look { word, ..plain }
}

pub fn conclusion(conclusion: Conclusion) -> Look {
    match conclusion {
        Conclusion::Failure => look("bad", "✕", "failure"),
        Conclusion::ActionRequired => look("doubt", "!", "action required"),
        // Not green: its excused failures are failures still.
        Conclusion::Success => look("expected", "✓", "success"),
    }
}

pub fn finding(kind: FindingKind) -> Look {
    match kind {
        FindingKind::NewFailure => look("bad", "✕", "new failure"),
        FindingKind::LostCoverage => look("doubt", "!", "lost coverage"),
        FindingKind::Accepted => look("expected", "✓", "accepted"),
        FindingKind::AlreadyFailing => look("idle", "✕", "already failing"),
        FindingKind::KnownIssue => look("expected", "✕", "known issue"),
        FindingKind::KnownFlaky => look("flaky", "≈", "known flaky"),
        FindingKind::BecameFlaky => look("flaky", "≈", "newly flaky"),
        FindingKind::BecameXfail => look("expected", "x", "now xfail"),
        FindingKind::Gone => look("idle", "–", "gone"),
        FindingKind::Fixed => look("good", "✓", "fixed"),
    }
}

/// Green is kept for a pass on real hardware in which most tests executed.
pub fn run(run: &Run) -> Look {
    let counts = run.summary.counts;
    match run.summary.state {
        RunState::Cancelled => look("idle", "⊘", "cancelled"),
        RunState::InfraError => look("doubt", "!", "infra error"),
        RunState::BuildFailed => look("bad", "✕", "build failed"),
        RunState::Failed => look("bad", "✕", "failed"),
        RunState::Incomplete => look("doubt", "!", "incomplete"),
        RunState::Empty if counts.executed() == 0 => look("idle", "∅", "nothing ran"),
        RunState::Empty => look("doubt", "∅", "empty"),
        RunState::Passed if counts.skip > counts.executed() => look("doubt", "◔", "mostly skipped"),
        RunState::Passed if run.context.variant.is_emulated() => look("emulated", "✓", "passed, emulated"),
        RunState::Passed => look("good", "✓", "passed"),
    }
}
