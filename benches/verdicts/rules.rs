//! The rules that are compared.

use gfxboard::judge::flakiness::{Sample, WINDOW};
use gfxboard::judge::{Case, Conclusion, Side, Verdict};
use gfxboard::model::{Dictionary, Outcome, Scope, Status};

use crate::world::Run;

/// A pull request's run on one arch, and that arch's branch runs up to its base, oldest first.
pub struct Trial<'a> {
    pub run: &'a Run,
    pub history: &'a [Run],
}

#[derive(Debug, Clone, Copy)]
pub enum Rule {
    Gfxboard,
    /// A failure is excused if the last branch run had it too.
    PreviousRun,
    /// LUCI's published thresholds: 6 failures in the last 10, 3 in a row, or 2 flaky verdicts at a rate of 1% or more.
    Luci,
}

impl Rule {
    pub fn passes(self, trial: &Trial<'_>) -> bool {
        let latest_first =
            |test| trial.window().iter().rev().map(move |run| run.sets.status(test).map(Status::outcome));
        let count = |test, runs, outcome| latest_first(test).take(runs).filter(|&seen| seen == Some(outcome)).count();
        let mut failures = trial.run.sets.failing().into_iter();
        match self {
            Self::Gfxboard => trial.verdict().conclusion == Conclusion::Success,
            Self::PreviousRun => failures.all(|test| count(test, 1, Outcome::Fail) == 1),
            Self::Luci => failures.all(|test| {
                let flaky = count(test, usize::MAX, Outcome::Flaky);
                count(test, 10, Outcome::Fail) >= 6
                    || count(test, 3, Outcome::Fail) == 3
                    || (flaky >= 2 && flaky * 100 >= trial.window().len())
            }),
        }
    }
}

impl<'a> Trial<'a> {
    fn window(&self) -> &'a [Run] {
        &self.history[self.history.len().saturating_sub(WINDOW as usize)..]
    }

    pub fn verdict(&self) -> Verdict {
        let side = |run: &'a Run| Side { summary: &run.summary, sets: &run.sets, signature: &|_| None };
        let history: Vec<_> =
            self.window().iter().map(|run| Sample { sets: &run.sets, conditions: run.commit.into() }).collect();
        Case {
            run: side(self.run),
            scope: Scope::Full,
            names: (&Dictionary::default()).into(),
            baseline: self.history.last().map(side),
            history: &history,
            build_was_broken: false,
            earlier_losses: [].into(),
            issues: &[],
            acceptances: &[],
            is_expected_empty: false,
            now: jiff::Timestamp::UNIX_EPOCH,
        }
        .verdict()
    }
}
