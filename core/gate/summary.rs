//! A check's summary: new failures first, then every suite on every arch, and last what was excused.

use std::collections::{BTreeMap, BTreeSet};

use super::check::arch_label;
use super::markdown::{Document, block, cell, code, prose};
use super::{Case, Judged, Site, Slot, Standing, Target};
use crate::api::Finding;
use crate::judge::{FindingKind, Obstacle};
use crate::model::{Scope, Variant};

// The budgets come to 60,000 bytes, which leaves the headings room within GitHub's 65,535.
const FAILURES_BUDGET: usize = 28_000;
const TABLE_BUDGET: usize = 12_000;
const LIST_BUDGET: usize = 5_000;
const NAME_BYTES: usize = 300;
const SENTENCE_BYTES: usize = 400;
const MESSAGE_BYTES: usize = 1000;

pub(super) const EXCUSES: [FindingKind; 4] =
    [FindingKind::Accepted, FindingKind::AlreadyFailing, FindingKind::KnownIssue, FindingKind::KnownFlaky];

/// With an arch's label, it tells only of that arch.
pub(super) fn write(case: &Case, slots: &[Slot<'_>], arch: Option<&str>, site: Site<'_>) -> String {
    let mut writer = Writer { site, document: Document::default() };
    if let Some(notice) = &case.notice {
        writer.document.push(&format!("**Note:** {}\n\n", prose(notice, SENTENCE_BYTES)));
    }
    let runs: Vec<_> = slots.iter().filter_map(|slot| slot.run).collect();
    // What is in a shard that has yet to arrive is not lost.
    let whole: Vec<_> = runs.iter().copied().filter(|run| !run.lacks_shards).collect();
    let overruled: Vec<_> = slots.iter().flat_map(|slot| slot.overruled.iter().copied()).collect();
    let asides = case.runs.iter().filter(|run| !run.gates());
    let asides = asides.filter(|run| arch.is_none_or(|arch| arch == arch_label(&run.target.variant)));

    writer.failures(&runs);
    writer.table(slots);
    writer.remarks(slots, asides, case);
    writer.findings("### Failed before a rerun\n\n", &overruled, &[FindingKind::NewFailure]);
    writer.findings("### Lost coverage\n\n", &whole, &[FindingKind::LostCoverage]);
    let folded = "<details><summary>What was excused, and why</summary>\n\n";
    if writer.findings(folded, &runs, &[EXCUSES.as_slice(), &[FindingKind::BecameFlaky]].concat()) {
        writer.document.push("</details>\n\n");
    }
    writer.document.push(&format!("[Everything about this change](<{}>)\n", site.overview));
    writer.document.0
}

struct Writer<'a> {
    site: Site<'a>,
    document: Document,
}

impl Writer<'_> {
    fn link(&self, words: &str, run: &Judged) -> String {
        format!("[{words}](<{}/runs/{}>)", self.site.origin, run.id)
    }

    fn failures(&mut self, runs: &[&Judged]) {
        let describe = |(run, finding): (&Judged, &Finding)| {
            let (name, evidence) = (code(&finding.test, NAME_BYTES), prose(&finding.evidence, SENTENCE_BYTES));
            let mut text =
                format!("#### {name}\n\nIn {}. {evidence} {}\n\n", place(&run.target), self.link("Run", run));
            for (lead, body) in [("", &finding.message), ("To reproduce:\n", &finding.reproduce)] {
                if !body.trim().is_empty() {
                    text.extend([lead, &block(body, MESSAGE_BYTES), "\n"]);
                }
            }
            text
        };
        let (found, total) = gather(runs, &[FindingKind::NewFailure]);
        let pieces: Vec<_> = found.into_iter().map(describe).collect();
        self.section("### New failures\n\n", pieces, total, FAILURES_BUDGET);
    }

    /// Returns whether there are any.
    fn findings(&mut self, heading: &str, runs: &[&Judged], kinds: &[FindingKind]) -> bool {
        let describe = |(run, finding): (&Judged, &Finding)| {
            let (name, evidence) = (code(&finding.test, NAME_BYTES), prose(&finding.evidence, SENTENCE_BYTES));
            format!("- {name} in {}: {evidence} {}\n", place(&run.target), self.link("Run", run))
        };
        let (found, total) = gather(runs, kinds);
        let pieces: Vec<_> = found.into_iter().map(describe).collect();
        self.section(heading, pieces, total, LIST_BUDGET);
        total > 0
    }

    fn section(&mut self, heading: &str, pieces: Vec<String>, total: usize, budget: usize) {
        if total > 0 {
            self.document.push(heading);
            match total.saturating_sub(self.document.fill(pieces, budget)) {
                0 => self.document.push("\n"),
                more => self.document.push(&format!("\nAnd {more} more, which the pages linked here show.\n\n")),
            }
        }
    }

    fn table(&mut self, slots: &[Slot<'_>]) {
        let archs: BTreeSet<_> = slots.iter().map(|slot| arch_label(&slot.target.variant)).collect();
        let mut rows = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for slot in slots {
            let row = rows.entry(suite_and_tags(&slot.target)).or_default();
            row.entry(arch_label(&slot.target.variant)).or_default().push(self.standing(slot));
        }
        let line = |first: String, rest: Vec<String>| format!("| {first} | {} |\n", rest.join(" | "));
        let head = line("Suite".to_owned(), archs.iter().map(|arch| cell(arch, NAME_BYTES)).collect())
            + &line("---".to_owned(), vec!["---".to_owned(); archs.len()]);
        let mut lines = rows.iter().map(|(suite, cells)| {
            let cells = archs.iter().map(|arch| cells.get(arch).map_or_default(|words| words.join(", ")));
            line(cell(suite, NAME_BYTES), cells.collect())
        });
        let first = lines.next().map(|first| head + &first);
        self.section("### Suites\n\n", first.into_iter().chain(lines).collect(), rows.len(), TABLE_BUDGET);
    }

    fn standing(&self, slot: &Slot<'_>) -> String {
        let count = |kind| slot.run.map_or(0, |run| run.count(kind));
        let obstacle = slot.run.and_then(|run| run.verdict.obstacle);
        let excused: u32 = EXCUSES.into_iter().map(count).sum();
        let (sign, words) = match slot.standing {
            Standing::Unapproved => ("🔒", "needs approval".to_owned()),
            Standing::Running => ("⏳", "running".to_owned()),
            Standing::Queued => ("⏳", "queued".to_owned()),
            Standing::Awaited => ("⏳", "awaited".to_owned()),
            Standing::Failed if obstacle == Some(Obstacle::BuildFailed) => ("❌", "build failed".to_owned()),
            Standing::Failed => ("❌", FindingKind::NewFailure.counted(count(FindingKind::NewFailure))),
            Standing::Blocked => ("⚠️", obstacle.map_or("lost coverage", obstacle_words).to_owned()),
            Standing::Missing => ("⚠️", "no result".to_owned()),
            Standing::NothingRan => ("➖", "nothing ran".to_owned()),
            Standing::Passed if slot.needed_a_rerun() => ("🔁", "passed on a rerun".to_owned()),
            Standing::Passed if excused > 0 => ("☑️", format!("{excused} excused")),
            Standing::Passed => ("✅", format!("passed, {} executed", slot.run.map_or(0, |run| run.executed))),
        };
        format!("{sign} {}", slot.run.map_or_else(|| words.clone(), |run| self.link(&words, run)))
    }

    /// What the table's few words leave unexplained.
    fn remarks<'a>(&mut self, slots: &[Slot<'_>], asides: impl Iterator<Item = &'a Judged>, case: &Case) {
        let explain = |slot: &Slot<'_>| {
            let remark = match (slot.standing, slot.run) {
                (Standing::Blocked | Standing::NothingRan, Some(run)) => prose(&run.verdict.headline, SENTENCE_BYTES),
                (Standing::Missing, _) => "No run of the whole suite on this commit's code arrived.".to_owned(),
                (Standing::Unapproved, _) => {
                    "A fork's code runs once someone with write access approves it.".to_owned()
                }
                _ => return None,
            };
            Some(format!("- {}: {remark}\n", place(&slot.target)))
        };
        let aside = |run: &Judged| {
            let what = if run.scope == Scope::Full { "tested an installed product" } else { "ran selected tests" };
            let (link, headline) = (self.link(what, run), prose(&run.verdict.headline, SENTENCE_BYTES));
            format!("- {} {link}, so it does not count here: {headline}\n", place(&run.target))
        };
        let untouched = case.untouched.iter().map(|suite| {
            format!("- {} need not run: the change touches none of its paths.\n", code(suite.as_str(), NAME_BYTES))
        });
        let pieces: Vec<_> = slots.iter().filter_map(explain).chain(asides.map(aside)).chain(untouched).collect();
        let total = pieces.len();
        self.section("", pieces, total, LIST_BUDGET);
    }
}

/// The findings at hand, each run's first before any run's second, and how many there are in all.
fn gather<'a>(runs: &[&'a Judged], kinds: &[FindingKind]) -> (Vec<(&'a Judged, &'a Finding)>, usize) {
    let of_run = |&run: &&'a Judged| {
        let findings = run.findings.iter().filter(|finding| kinds.contains(&finding.kind));
        findings.map(move |finding| (run, finding)).enumerate()
    };
    let mut found: Vec<_> = runs.iter().flat_map(of_run).collect();
    found.sort_by_key(|(rank, _)| *rank);
    let total = runs.iter().flat_map(|run| kinds.iter().map(|&kind| run.count(kind) as usize)).sum();
    (found.into_iter().map(|(_, found)| found).collect(), total)
}

fn suite_and_tags(Target { suite, variant }: &Target) -> String {
    let tags = variant.tags.iter().filter(|(key, _)| *key != Variant::EMULATOR_TAG);
    tags.fold(suite.to_string(), |text, (key, value)| format!("{text} {key}:{value}"))
}

fn place(target: &Target) -> String {
    format!("{} on {}", code(&suite_and_tags(target), NAME_BYTES), code(&arch_label(&target.variant), NAME_BYTES))
}

fn obstacle_words(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Cancelled => "cancelled",
        Obstacle::InfraError => "no node could run it",
        Obstacle::BuildFailed => "build was broken already",
        Obstacle::Incomplete => "incomplete",
        Obstacle::NothingRan => "nothing ran",
        Obstacle::MustRunUnmet => "required tests did not run",
    }
}
