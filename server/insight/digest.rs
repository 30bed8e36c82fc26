//! A run's findings by cause, so that one cause of 500 failures cannot hide another of one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gfxboard::api::{Finding, Verdict};
use gfxboard::judge::{FindingKind, Signature, Subject};

use crate::app::App;
use crate::error::Result;
use crate::history::Slice;
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::verdict::{self, FindingsQuery};

/// How many findings stand for a cause, unless it alone is asked for.
const SAMPLE: usize = 8;
const NO_CAUSE: &str = "none";

#[derive(Default)]
pub struct Query {
    pub kind: Option<FindingKind>,
    /// A [`Group::cause`].
    pub cause: Option<String>,
    pub cursor: Option<usize>,
    pub limit: u32,
}

pub struct Group {
    pub kind: FindingKind,
    /// Its signature's key, or [`NO_CAUSE`] for findings that tell nothing of a cause.
    pub cause: String,
    pub count: usize,
    /// At least one.
    pub findings: Vec<Finding>,
}

impl Group {
    /// Whether its failures all say the same thing.
    pub fn is_told(&self) -> bool {
        self.cause != NO_CAUSE
    }
}

pub struct Digest {
    pub verdict: Verdict,
    pub groups: Slice<Group, usize>,
}

/// The most pressing kind first, and within it the largest group.
pub async fn of(app: &App, project: &Project, run: &Run, query: &Query) -> Result<Digest> {
    let (store, db) = (&app.store, &mut app.store.read().await?);
    let mut judgement = verdict::judge(app, db, project, run.clone()).await?;
    let signatures = app.signatures.of(store, db, run).await?;
    let (outcomes, dictionary) = store.tests_of(db, run).await?;

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &finding in judgement.verdict.findings.iter().filter(|finding| query.kind.is_none_or(|k| k == finding.kind())) {
        let signature = match finding.subject {
            // A verdict may know a pull request's test by another id than its run does.
            Subject::Test(test) => signatures
                .get(test)
                .or_else(|| signatures.get(outcomes.names(&dictionary).find(judgement.name(finding.subject))?)),
            Subject::Build | Subject::Fault(_) => None,
        };
        groups.entry((finding.kind(), signature.filter(|signature| signature.telling))).or_default().push(finding);
    }
    let key = |signature: Option<&Signature>| signature.map_or_else(|| NO_CAUSE.to_owned(), Signature::key);
    let mut groups = Vec::from_iter(groups);
    groups.retain(|&((_, signature), _)| query.cause.as_ref().is_none_or(|only| *only == key(signature)));
    groups.sort_by_key(|((kind, _), findings)| (*kind, Reverse(findings.len())));

    let sample = if query.cause.is_some() { usize::MAX } else { SAMPLE };
    let sampled = groups.iter().flat_map(|group| group.1.iter().take(sample).map(move |&finding| (group, finding)));
    let shown = Slice::of(sampled, query.cursor, query.limit);

    let verdict = judgement.summary();
    judgement.verdict.findings = shown.items.iter().map(|&(_, finding)| finding).collect();
    let all = FindingsQuery { limit: Some(query.limit), ..FindingsQuery::default() };
    let mut described = judgement.findings(store, db, &all).await?.items.into_iter();
    let items = shown.items.chunk_by(|first, second| first.0.0 == second.0.0).map(|members| {
        let &((kind, signature), ref whole) = members[0].0;
        let findings = described.by_ref().take(members.len()).collect();
        Group { kind, cause: key(signature), count: whole.len(), findings }
    });
    Ok(Digest { verdict, groups: Slice { items: items.collect(), next: shown.next } })
}
