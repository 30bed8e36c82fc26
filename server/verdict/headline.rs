//! A verdict in brief.

use std::collections::BTreeMap;

use gfxboard::api;
use gfxboard::judge::{Conclusion, FindingKind, Obstacle};
use gfxboard::model::RunState;
use strum::VariantArray;

use super::Judgement;

impl Judgement {
    pub fn summary(&self) -> api::Verdict {
        let mut counts: BTreeMap<_, _> = FindingKind::VARIANTS.iter().map(|&kind| (kind, 0)).collect();
        for finding in &self.verdict.findings {
            *counts.entry(finding.kind()).or_default() += 1;
        }
        api::Verdict {
            conclusion: self.verdict.conclusion,
            headline: self.headline(&counts),
            obstacle: self.verdict.obstacle,
            counts,
            baseline: self
                .baseline
                .as_ref()
                .map(|found| api::Baseline { run: found.run.reference(), behind: found.behind }),
        }
    }

    fn headline(&self, counts: &BTreeMap<FindingKind, u32>) -> String {
        let list = |kinds: &[FindingKind]| {
            let present = kinds.iter().filter(|kind| counts[kind] > 0);
            present.map(|&kind| kind.counted(counts[&kind])).collect::<Vec<_>>().join(", ")
        };
        let blocking = list(&[FindingKind::NewFailure, FindingKind::LostCoverage]);
        let excused = list(&[
            FindingKind::Accepted,
            FindingKind::AlreadyFailing,
            FindingKind::KnownIssue,
            FindingKind::KnownFlaky,
        ]);
        let obstacle = match self.verdict.obstacle {
            None => "",
            Some(Obstacle::BuildFailed) if self.verdict.conclusion == Conclusion::Failure => {
                return "The build broke.".to_owned();
            }
            Some(Obstacle::BuildFailed) => "The build was broken already, so nothing was tested.",
            Some(Obstacle::Cancelled) => "The run was cancelled, so it proves nothing.",
            Some(Obstacle::InfraError) => "The node could not run the suite, so nothing was tested.",
            Some(Obstacle::Incomplete) => "The run is incomplete.",
            Some(Obstacle::NothingRan) => "Nothing ran.",
            Some(Obstacle::MustRunUnmet) => "Tests that the suite must run did not.",
        };
        match (&self.expected_empty, self.run.summary.state) {
            _ if !blocking.is_empty() => format!("{blocking}. {obstacle}").trim_end().to_owned(),
            _ if !obstacle.is_empty() => obstacle.to_owned(),
            (Some(reason), RunState::Empty) if self.run.summary.counts.executed() > 0 => {
                format!("Nothing ran of what the suite must run, as expected: {reason}")
            }
            (Some(reason), RunState::Empty) => format!("Nothing ran, as expected: {reason}"),
            _ if excused.is_empty() => format!("Passed, with {} executed.", self.run.summary.counts.executed()),
            _ => format!("Nothing blocks: {excused}."),
        }
    }
}
