//! How states and outcomes look. Each has a sign and a word, so that colour is never the only signal.

use gfxboard::api::Standing;
use gfxboard::api::views::Mark;
use gfxboard::judge::{Change, Conclusion, FindingKind};
use gfxboard::model::{Counts, FailureKind, Outcome, RunState, Status, Variant};

use crate::history::matrix::{self, Cell};
use crate::store::runs::Run;

/// A class in the style sheet. Only `Good` is green.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Good,
    Emulated,
    Expected,
    Stale,
    Idle,
    Absent,
    Flaky,
    Doubt,
    Bad,
}

#[derive(Clone, Copy)]
pub struct Look {
    pub tone: Tone,
    pub sign: &'static str,
    pub word: &'static str,
}

pub const fn look(tone: Tone, sign: &'static str, word: &'static str) -> Look {
    Look { tone, sign, word }
}

const STALE: Look = look(Tone::Stale, "◷", "stale");
const ABSENT: Look = look(Tone::Absent, "·", "not in this run");

pub fn outcome(outcome: Outcome) -> Look {
    match outcome {
        Outcome::Fail => look(Tone::Bad, "✕", "fail"),
        Outcome::NotRun => look(Tone::Doubt, "!", "not run"),
        Outcome::Flaky => look(Tone::Flaky, "≈", "flaky"),
        Outcome::Skip => look(Tone::Idle, "–", "skip"),
        Outcome::Xfail => look(Tone::Expected, "x", "xfail"),
        Outcome::Pass => look(Tone::Good, "✓", "pass"),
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
        Conclusion::Failure => look(Tone::Bad, "✕", "failure"),
        Conclusion::ActionRequired => look(Tone::Doubt, "!", "action required"),
        // Not green: its excused failures are failures still.
        Conclusion::Success => look(Tone::Expected, "✓", "success"),
    }
}

pub fn finding(kind: FindingKind) -> Look {
    match kind {
        FindingKind::NewFailure => look(Tone::Bad, "✕", "new failure"),
        FindingKind::LostCoverage => look(Tone::Doubt, "!", "lost coverage"),
        FindingKind::Accepted => look(Tone::Expected, "✓", "accepted"),
        FindingKind::AlreadyFailing => look(Tone::Idle, "✕", "already failing"),
        FindingKind::KnownIssue => look(Tone::Expected, "✕", "known issue"),
        FindingKind::KnownFlaky => look(Tone::Flaky, "≈", "known flaky"),
        FindingKind::BecameFlaky => look(Tone::Flaky, "≈", "newly flaky"),
        FindingKind::BecameXfail => look(Tone::Expected, "x", "now xfail"),
        FindingKind::Gone => look(Tone::Idle, "–", "gone"),
        FindingKind::Fixed => look(Tone::Good, "✓", "fixed"),
    }
}

pub fn change(change: Change) -> Look {
    match change {
        Change::NewFailure => finding(FindingKind::NewFailure),
        Change::LostCoverage => finding(FindingKind::LostCoverage),
        Change::AlreadyFailing => look(Tone::Idle, "✕", "fails in both"),
        Change::BecameFlaky => finding(FindingKind::BecameFlaky),
        Change::BecameXfail => finding(FindingKind::BecameXfail),
        Change::Gone => finding(FindingKind::Gone),
        Change::Fixed => finding(FindingKind::Fixed),
        Change::Added => look(Tone::Expected, "+", "now executes"),
    }
}

pub fn standing(standing: Standing) -> Look {
    match standing {
        Standing::Expired => look(Tone::Bad, "✕", "expired"),
        Standing::Unmatched => look(Tone::Doubt, "?", "matches nothing"),
        Standing::Active => look(Tone::Expected, "●", "active"),
    }
}

/// Green is kept for a pass on real hardware in which most tests executed.
pub fn state(state: RunState, counts: Counts, variant: &Variant) -> Look {
    match state {
        RunState::Cancelled => look(Tone::Idle, "⊘", "cancelled"),
        RunState::InfraError => look(Tone::Doubt, "!", "infra error"),
        RunState::BuildFailed => look(Tone::Bad, "■", "build failed"),
        RunState::Failed => look(Tone::Bad, "✕", "failed"),
        RunState::Incomplete => look(Tone::Doubt, "!", "incomplete"),
        RunState::Empty if counts.executed() == 0 => look(Tone::Idle, "∅", "nothing ran"),
        RunState::Empty => look(Tone::Doubt, "∅", "empty"),
        RunState::Passed if counts.skip > counts.executed() => look(Tone::Doubt, "◔", "mostly skipped"),
        RunState::Passed if variant.is_emulated() => look(Tone::Emulated, "◇", "passed, emulated"),
        RunState::Passed => look(Tone::Good, "✓", "passed"),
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
        if self.tone == Tone::Good && variant.is_emulated() {
            Self { tone: Tone::Emulated, sign: "◇", ..self }
        } else {
            self
        }
    }

    /// An old failure is still a failure, but an old pass proves nothing about today.
    pub fn aged(self, is_stale: bool) -> Self {
        if is_stale && matches!(self.tone, Tone::Good | Tone::Emulated) { STALE } else { self }
    }
}
