//! The checks on a commit: one roll-up to require, and one for each arch.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::markdown::{clip, legible};
use super::{Case, Judged, Patience, Slot, Standing, summary};
use crate::judge::FindingKind;
use crate::model::{ProjectName, Variant};

const MAX_ANNOTATIONS: usize = 50;
const MAX_TITLE_BYTES: usize = 255;

/// Where checks link to.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub project: &'a ProjectName,
    /// The server's address, with no slash at its end.
    pub origin: &'a str,
    /// The page about the whole change.
    pub overview: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Queued,
    InProgress,
    Failure,
    ActionRequired,
    Success,
    /// Nothing ran, and nothing had to. It does not block, and is not green.
    Neutral,
}

impl CheckState {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::InProgress)
    }
}

#[derive(Debug, Clone)]
pub struct Check<'a> {
    pub name: String,
    pub state: CheckState,
    /// Plain text, in our own words.
    pub title: String,
    /// Markdown.
    pub summary: String,
    pub annotations: Vec<Annotation>,
    pub buttons: Vec<Button>,
    pub slots: Vec<Slot<'a>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Annotation {
    pub path: String,
    pub line: u32,
    pub title: String,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    Approve,
    Rerun,
    /// It carries a digest of the findings on show, so that nobody accepts what they have not seen.
    Accept(String),
}

impl Button {
    pub fn identifier(&self) -> String {
        match self {
            Self::Approve => "approve".to_owned(),
            Self::Rerun => "rerun".to_owned(),
            Self::Accept(digest) => format!("accept:{digest}"),
        }
    }

    pub fn identified(identifier: &str) -> Option<Self> {
        let accept = identifier.strip_prefix("accept:").map(|digest| Self::Accept(digest.to_owned()));
        [Self::Approve, Self::Rerun].into_iter().find(|button| button.identifier() == identifier).or(accept)
    }

    /// Its label and its description.
    pub fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Approve => ("Approve and run", "Run this commit of the fork on our GPUs"),
            Self::Rerun => ("Rerun failures", "Run what blocks this commit again"),
            Self::Accept(_) => ("Accept findings", "Accept what blocks, for this commit only"),
        }
    }
}

/// The name to require in a branch's protection.
pub fn roll_up_name(project: &ProjectName) -> String {
    format!("gfxboard/{project}")
}

/// An emulator has a check of its own, so that it is never taken for the hardware.
pub(super) fn arch_label(variant: &Variant) -> String {
    format!("{}{}", variant.arch, if variant.is_emulated() { " (emulated)" } else { "" })
}

impl Check<'_> {
    /// What an arch's check becomes when nothing is expected of that arch any more.
    pub fn withdrawn(name: String) -> Self {
        let (title, summary) = ("Nothing ran, and nothing is expected here", "This change needs no run on this arch.");
        let (title, summary) = (title.to_owned(), summary.to_owned());
        let state = CheckState::Neutral;
        Self { name, state, title, summary, annotations: Vec::new(), buttons: Vec::new(), slots: Vec::new() }
    }

    /// The runs whose findings block and could be accepted. A broken build cannot be.
    pub fn acceptable(&self) -> impl Iterator<Item = &Judged> {
        let blocked = self.slots.iter().filter(|slot| slot.standing.blocks()).filter_map(|slot| slot.run);
        blocked.filter(|run| run.verdict.obstacle.is_none())
    }
}

impl Case {
    /// The roll-up comes first.
    pub fn checks(&self, site: Site<'_>) -> Vec<Check<'_>> {
        let (name, slots) = (roll_up_name(site.project), self.slots());
        let mut by_arch = BTreeMap::<_, Vec<_>>::new();
        for slot in &slots {
            by_arch.entry(arch_label(&slot.target.variant)).or_default().push(slot.clone());
        }
        let of_arch = |(arch, slots): (String, Vec<_>)| {
            let check = self.check(format!("{name}/{arch}"), slots, Some(&arch), site);
            // GitHub cannot take an annotation back, so they wait for the verdict.
            let annotations = if check.state.is_final() { self.annotations(&check.slots) } else { Vec::new() };
            Check { annotations, ..check }
        };
        [self.check(name.clone(), slots, None, site)].into_iter().chain(by_arch.into_iter().map(of_arch)).collect()
    }

    fn check<'a>(&self, name: String, slots: Vec<Slot<'a>>, arch: Option<&str>, site: Site<'_>) -> Check<'a> {
        let (state, title) = self.verdict(&slots);
        let (title, summary) = (clip(&title, MAX_TITLE_BYTES), summary::write(self, &slots, arch, site));
        let check = Check { name, state, title, summary, annotations: Vec::new(), buttons: Vec::new(), slots };
        let has_buttons = state.is_final() && self.patience != Patience::Retired;
        Check { buttons: if has_buttons { buttons(&check) } else { Vec::new() }, ..check }
    }

    /// The state that the slots add up to, and its title.
    pub fn verdict(&self, slots: &[Slot<'_>]) -> (CheckState, String) {
        let Some(worst) = slots.iter().map(|slot| slot.standing).min() else { return self.verdict_on_nothing() };
        let archs = |wanted: &dyn Fn(Standing) -> bool| {
            let chosen = slots.iter().filter(|slot| wanted(slot.standing));
            Vec::from_iter(chosen.map(|slot| arch_label(&slot.target.variant)).collect::<BTreeSet<_>>()).join(", ")
        };
        let total = |kind| slots.iter().filter_map(|slot| slot.run).map(|run| run.count(kind)).sum::<u32>();
        let (failures, losses) = (total(FindingKind::NewFailure), total(FindingKind::LostCoverage));
        let (failures, on) = (FindingKind::NewFailure.counted(failures), archs(&|standing| standing == worst));
        match worst {
            Standing::Unapproved => (CheckState::ActionRequired, "A maintainer must approve this commit".to_owned()),
            Standing::Running | Standing::Queued | Standing::Awaited => {
                let has_begun = slots.iter().any(|slot| !matches!(slot.standing, Standing::Queued | Standing::Awaited));
                let failed = archs(&|standing| standing == Standing::Failed);
                let so_far = if failed.is_empty() { failed } else { format!("; failed so far on {failed}") };
                let title = format!("Waiting for {}{so_far}", archs(&Standing::is_pending));
                (if has_begun { CheckState::InProgress } else { CheckState::Queued }, title)
            }
            Standing::Failed => (CheckState::Failure, format!("{failures} on {on}")),
            Standing::Blocked | Standing::Missing if self.patience == Patience::Retired && losses == 0 => {
                (CheckState::ActionRequired, format!("Replaced or closed before it was tested on {on}"))
            }
            Standing::Blocked if slots.iter().filter_map(|slot| slot.run).all(|run| run.verdict.obstacle.is_none()) => {
                (CheckState::ActionRequired, format!("{} on {on}", FindingKind::LostCoverage.counted(losses)))
            }
            Standing::Blocked => (CheckState::ActionRequired, format!("Tests did not run in full on {on}")),
            Standing::Missing => (CheckState::ActionRequired, format!("No result arrived in time from {on}")),
            Standing::NothingRan => (CheckState::Neutral, format!("Nothing ran on {on}, as expected")),
            Standing::Passed => {
                let has_excuses = summary::EXCUSES.into_iter().any(|kind| total(kind) > 0);
                let verb = if has_excuses { "Nothing blocks" } else { "Passed" };
                let is_rerun = slots.iter().any(Slot::needed_a_rerun);
                let rerun = if is_rerun { "Failed, then rerun: " } else { "" };
                let empty = archs(&|standing| standing == Standing::NothingRan);
                let empty = if empty.is_empty() { empty } else { format!("; a suite ran nothing on {empty}") };
                (CheckState::Success, format!("{rerun}{verb} on {on}{empty}"))
            }
        }
    }

    fn verdict_on_nothing(&self) -> (CheckState, String) {
        let (state, title) = match self.patience {
            _ if !self.untouched.is_empty() => {
                (CheckState::Success, "Nothing ran: the change touches no suite's paths")
            }
            Patience::Waiting => (CheckState::Queued, "Waiting for a run of a whole suite"),
            Patience::Overdue => (CheckState::ActionRequired, "No run of a whole suite arrived in time"),
            Patience::Retired => (CheckState::ActionRequired, "Replaced or closed before it was tested"),
        };
        (state, title.to_owned())
    }

    fn annotations(&self, slots: &[Slot<'_>]) -> Vec<Annotation> {
        let findings = slots.iter().filter_map(|slot| slot.run).flat_map(|run| &run.findings);
        let located = findings.filter(|finding| finding.kind == FindingKind::NewFailure).filter_map(|finding| {
            let location = finding.location.as_ref()?;
            let message = legible(&clip(&finding.message, 2000));
            Some(Annotation {
                path: self.touched.locate(&location.file).filter(|path| path.len() <= 1000)?.to_owned(),
                line: location.line.filter(|line| (1..=i32::MAX.unsigned_abs()).contains(line))?,
                title: legible(&clip(&finding.test, MAX_TITLE_BYTES)),
                message: if message.trim().is_empty() { finding.evidence.clone() } else { message },
            })
        });
        located.take(MAX_ANNOTATIONS).collect()
    }
}

fn buttons(check: &Check<'_>) -> Vec<Button> {
    let any = |test: fn(&Slot<'_>) -> bool| check.slots.iter().any(test);
    let approve = any(|slot| slot.standing == Standing::Unapproved).then_some(Button::Approve);
    let rerun = any(|slot| slot.standing.blocks() && slot.run.is_some_and(|run| run.asked.is_some()));
    let on_show: Vec<_> = check.acceptable().map(|run| (run.id, run.revision, &run.verdict.counts)).collect();
    let accept = || Button::Accept(hex::encode(&Sha256::digest(format!("{on_show:?}"))[..6]));
    [approve, rerun.then_some(Button::Rerun), (!on_show.is_empty()).then(accept)].into_iter().flatten().collect()
}
