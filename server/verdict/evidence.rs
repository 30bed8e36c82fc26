//! Gives each finding its evidence: one sentence, and links.

use std::collections::HashMap;

use gfxboard::api::{self, Link, ResultItem};
use gfxboard::judge::flakiness::Flakiness;
use gfxboard::judge::{Finding, FindingKind, Reason, Signature, Subject};
use gfxboard::model::{Detail, RunState, Status};
use roaring::RoaringBitmap;
use schemars::JsonSchema;

use super::{Judgement, onset, signatures};
use crate::error::Result;
use crate::history::results::RunTests;
use crate::history::{self, Slice};
use crate::links;
use crate::store::runs::{self, Run};
use crate::store::{Connection, Store};

const MOST_FINDINGS: u32 = 1000;

#[derive(serde::Deserialize, Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindingsQuery {
    pub kind: Option<FindingKind>,
    pub cursor: Option<usize>,
    pub limit: Option<u32>,
}

impl Judgement {
    pub fn name(&self, subject: Subject) -> &str {
        match subject {
            Subject::Build => Signature::BUILD,
            Subject::Fault(index) => &self.run.summary.facts.faults[index].name,
            Subject::Test(test) => self.outcomes.names(&self.dictionary).name(test),
        }
    }

    /// Whether the suite has, or has had, a test of this name.
    pub fn is_test(&self, name: &str) -> bool {
        self.outcomes.names(&self.dictionary).find(name).is_some()
    }

    pub fn status(&self, test: &str) -> Option<Status> {
        self.outcomes.sets.status(self.outcomes.names(&self.dictionary).find(test)?)
    }

    /// The most pressing first. Their links are paths, unless they lead to another site.
    pub async fn findings(
        &self,
        store: &Store,
        db: &mut Connection,
        query: &FindingsQuery,
    ) -> Result<Slice<api::Finding, usize>> {
        let wanted =
            self.verdict.findings.iter().filter(|finding| query.kind.is_none_or(|kind| finding.kind() == kind));
        let Slice { items: findings, next } =
            Slice::of(wanted, query.cursor, history::limit(query.limit, MOST_FINDINGS));

        let tests = findings.iter().filter(|finding| matches!(finding.subject, Subject::Test(_)));
        let names: Vec<_> = tests.map(|finding| self.name(finding.subject)).collect();
        let results = RunTests::open(store, db, &self.run).await?.named(db, &names).await?;
        let mut results: HashMap<_, _> = results.into_iter().map(|result| (result.test.clone(), result)).collect();
        let starts = self.starts(db, &findings).await?;

        let describe = |finding: &Finding| {
            let since = match (finding.subject, finding.reason) {
                (Subject::Test(test), _) => starts.iter().find(|(_, tests)| tests.contains(test)).map(|(run, _)| run),
                (Subject::Build, Reason::AlreadyFailing) => starts.first().map(|(run, _)| run),
                _ => None,
            };
            self.describe(finding, results.remove(self.name(finding.subject)), since)
        };
        Ok(Slice { items: findings.into_iter().map(describe).collect(), next })
    }

    /// The runs in which the findings' old troubles began, each with its tests.
    async fn starts(&self, db: &mut Connection, findings: &[&Finding]) -> Result<Vec<(Run, RoaringBitmap)>> {
        if let Some(last) = self.last_build.as_ref().filter(|last| last.summary.state == RunState::BuildFailed) {
            let first = onset::first_broken_build(db, last).await?;
            return Ok(first.into_iter().map(|run| (run, RoaringBitmap::new())).collect());
        }
        let mut starts: Vec<_> =
            self.earlier_losses.iter().map(|loss| (loss.run.clone(), loss.tests.clone())).collect();
        let old_failures = findings.iter().filter_map(|finding| match (finding.subject, finding.reason) {
            (Subject::Test(test), Reason::AlreadyFailing) => Some(test),
            _ => None,
        });
        if let Some(baseline) = &self.baseline {
            let breaks = onset::breaks(db, baseline.run.id, old_failures.collect()).await?;
            let mut runs = runs::many(db, &breaks.iter().map(|began| began.run).collect::<Vec<_>>()).await?;
            starts.extend(breaks.into_iter().filter_map(|began| Some((runs.remove(&began.run)?, began.tests))));
        }
        Ok(starts)
    }

    fn describe(&self, finding: &Finding, result: Option<ResultItem>, since: Option<&Run>) -> api::Finding {
        let (name, facts) = (self.name(finding.subject), &self.run.summary.facts);
        let since = since.filter(|_| matches!(finding.reason, Reason::AlreadyFailing | Reason::StillLost));
        let outside = |message: &String| {
            let signature =
                Signature::outside_tests(facts).find(|(other, _)| *other == name).map(|(_, signature)| signature);
            (None, signature, Detail { message: message.clone(), ..Detail::default() })
        };
        let (status, signature, detail) = match (finding.subject, result, &facts.aborted) {
            (Subject::Build, _, Some(abort)) => outside(&abort.message),
            (Subject::Fault(index), ..) => outside(&facts.faults[index].message),
            (_, Some(ResultItem { status, group, detail, .. }), _) => {
                (Some(status), signatures::signature(status, &group, Some(&detail)), detail)
            }
            _ => (None, None, Detail::default()),
        };
        api::Finding {
            kind: finding.kind(),
            test: name.to_owned(),
            is_test: matches!(finding.subject, Subject::Test(_)),
            status,
            evidence: self.sentence(finding, status, since),
            links: self.links(finding, since),
            message: detail.message,
            location: detail.location,
            reproduce: detail.reproduce,
            signature,
            flakiness: match finding.reason {
                Reason::KnownFlaky(flakiness) | Reason::BeyondLuck(flakiness) => Some(flakiness),
                _ => None,
            },
            since: since.map(Run::reference),
        }
    }

    fn sentence(&self, finding: &Finding, status: Option<Status>, since: Option<&Run>) -> String {
        if let Some(accepted) = finding.accepted.map(|index| &self.acceptances[index]) {
            return format!("{} accepted it for this commit: {}", accepted.made_by, accepted.reason);
        }
        let at = |run: &Run| format!("{} ({})", run.context.commit.short(), run.context.ran_at.strftime("%F"));
        let baseline = self.baseline.as_ref().map_or_default(|baseline| at(&baseline.run));
        let since = since.map_or_else(|| format!("{baseline} or before"), at);
        let now = match status {
            None => "is absent",
            Some(Status::Skip) => "skips",
            Some(_) => "did not run",
        };
        let issue = |index: usize| (&self.issues[index].owner, self.issues[index].expires_at.strftime("%F"));
        match finding.reason {
            Reason::NoBaseline => {
                "It fails, and no complete branch run of this variant shows that it did before.".to_owned()
            }
            Reason::Broke => format!("It fails, and did not at {baseline}."),
            Reason::Worsened => format!("It crashes or hangs, and only failed at {baseline}."),
            Reason::BeyondLuck(flakiness) => {
                format!("It is flaky here, {}, but that does not explain this failure.", luck(flakiness))
            }
            Reason::UnlikeIssue(index) => {
                format!("It has a known issue, owned by {}, but this failure is another.", issue(index).0)
            }
            Reason::IssueExpired(index) => {
                format!("Its known issue, owned by {}, expired on {}.", issue(index).0, issue(index).1)
            }
            Reason::AlreadyFailing => format!("It has failed on the branch since {since}."),
            Reason::KnownIssue(index) => {
                format!("It is a known issue, owned by {} until {}.", issue(index).0, issue(index).1)
            }
            Reason::KnownFlaky(flakiness) => format!("It is flaky here, {}.", luck(flakiness)),
            Reason::Lost => format!("It executed at {baseline}, and now {now}."),
            Reason::StillLost => format!("It stopped executing at {since}, and nobody has accepted that."),
            Reason::BecameFlaky => {
                "It failed and then passed, and the branch has not shown it to be flaky here.".to_owned()
            }
            Reason::BecameXfail => format!("It is now expected to fail, and was not at {baseline}."),
            Reason::Gone => {
                format!("It executed at {baseline}, and seems renamed or to be a check that comes and goes.")
            }
            Reason::Fixed => format!("It passes, and failed at {baseline}."),
        }
    }

    fn links(&self, finding: &Finding, since: Option<&Run>) -> Vec<Link> {
        let link = |label: &str, url| Link { label: label.to_owned(), url };
        let mut links = Vec::from_iter(since.map(|run| link("where it began", links::run(run.id))));
        links.extend(self.baseline.as_ref().map(|baseline| link("baseline", links::run(baseline.run.id))));
        if let Reason::KnownIssue(index) | Reason::UnlikeIssue(index) | Reason::IssueExpired(index) = finding.reason {
            links.push(link("known issue", self.issues[index].link.to_string()));
        }
        if let Subject::Test(_) = finding.subject {
            links.push(link(
                "history",
                links::test(&self.project, &self.run.context.suite, self.name(finding.subject), self.run.id),
            ));
        }
        links
    }
}

fn luck(flakiness: Flakiness) -> String {
    let (percent, Flakiness { troubled_runs, runs, .. }) = (flakiness.rate() * 100.0, flakiness);
    format!("failing {percent:.1}% of attempts, in {troubled_runs} of {runs} branch runs")
}
