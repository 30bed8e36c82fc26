//! How states and outcomes look. Each has a sign and a word, so that colour is never the only signal.

use gfxboard::api::Standing;
use gfxboard::api::views::Mark;
use gfxboard::judge::{Change, Conclusion, FindingKind};
use gfxboard::model::{Counts, FailureKind, Outcome, RunState, Status, Variant};

use crate::history::matrix::{self, Cell};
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

const STALE: Look = look("stale", "◷", "stale");
const ABSENT: Look = look("absent", "·", "not in this run");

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

pub fn change(change: Change) -> Look {
    match change {
        Change::NewFailure => finding(FindingKind::NewFailure),
        Change::LostCoverage => finding(FindingKind::LostCoverage),
        Change::AlreadyFailing => look("idle", "✕", "fails in both"),
        Change::BecameFlaky => finding(FindingKind::BecameFlaky),
        Change::BecameXfail => finding(FindingKind::BecameXfail),
        Change::Gone => finding(FindingKind::Gone),
        Change::Fixed => finding(FindingKind::Fixed),
        Change::Added => look("expected", "+", "now executes"),
    }
}

pub fn standing(standing: Standing) -> Look {
    match standing {
        Standing::Expired => look("bad", "✕", "expired"),
        Standing::Unmatched => look("doubt", "?", "matches nothing"),
        Standing::Active => look("expected", "●", "active"),
    }
}

/// Green is kept for a pass on real hardware in which most tests executed.
pub fn state(state: RunState, counts: Counts, variant: &Variant) -> Look {
    match state {
        RunState::Cancelled => look("idle", "⊘", "cancelled"),
        RunState::InfraError => look("doubt", "!", "infra error"),
        RunState::BuildFailed => look("bad", "■", "build failed"),
        RunState::Failed => look("bad", "✕", "failed"),
        RunState::Incomplete => look("doubt", "!", "incomplete"),
        RunState::Empty if counts.executed() == 0 => look("idle", "∅", "nothing ran"),
        RunState::Empty => look("doubt", "∅", "empty"),
        RunState::Passed if counts.skip > counts.executed() => look("doubt", "◔", "mostly skipped"),
        RunState::Passed if variant.is_emulated() => look("emulated", "◇", "passed, emulated"),
        RunState::Passed => look("good", "✓", "passed"),
    }
}

pub fn run(run: &Run) -> Look {
    state(run.summary.state, run.summary.counts, &run.context.variant)
}

/// A run that stands for the present.
pub fn cell(cell: &Cell) -> Look {
    run(&cell.run).aged(cell.stale)
}

/// The same, for a run in brief.
pub fn mark(mark: &Mark, variant: &Variant) -> Look {
    state(mark.state, mark.counts, variant).aged(matrix::is_stale(mark.ran_at))
}

/// A test's status on a variant, or its absence.
pub fn result(found: Option<Status>, variant: &Variant) -> Look {
    found.map_or(ABSENT, status).on(variant)
}

impl Look {
    /// An emulator's pass is not green.
    pub fn on(self, variant: &Variant) -> Self {
        if self.tone == "good" && variant.is_emulated() { Self { tone: "emulated", sign: "◇", ..self } } else { self }
    }

    /// An old failure is still a failure, but an old pass proves nothing about today.
    pub fn aged(self, is_stale: bool) -> Self {
        if is_stale && matches!(self.tone, "good" | "emulated") { STALE } else { self }
    }
}
