//! What differs between two runs, two commits or two archs.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use gfxboard::api::views::{ChangedTest, Pairing};
use gfxboard::judge::{Change, Changes};
use gfxboard::model::{Arch, Branch, CommitId, Dictionary, Names, OutcomeSets, RunId, Scope, SuiteName};
use schemars::JsonSchema;
use tokio::task::block_in_place;

use super::{Slice, matrix};
use crate::error::{Error, Result};
use crate::store::outcomes::Outcomes;
use crate::store::projects::Project;
use crate::store::runs::{self, Filter, Run};
use crate::store::{Connection, Store};

const MOST_TESTS: u32 = 1000;
const MOST_RUNS_OF_A_COMMIT: u32 = 1000;
const MOST_PAIRS: u32 = 40;

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, strum::Display, strum::VariantArray, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum By {
    #[default]
    Run,
    Commit,
    Arch,
}

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    #[serde(default)]
    pub by: By,
    pub old: Option<String>,
    pub new: Option<String>,
    pub suite: Option<SuiteName>,
    /// Whose latest runs stand for an arch.
    pub branch: Option<Branch>,
    pub change: Option<Change>,
    pub cursor: Option<usize>,
    pub limit: Option<u32>,
}

/// Its pages are of tests if there is one pair, and otherwise of pairs.
pub struct Comparison {
    pub pairs: Vec<Pairing<Run>>,
    pub tests: Vec<ChangedTest>,
    pub next: Option<usize>,
}

type Pair = [Option<Run>; 2];

pub async fn of(store: &Store, project: &Project, query: &Query) -> Result<Comparison> {
    let db = &mut store.read().await?;
    let mut pairs = pair_up(db, project, query).await?;
    pairs.retain(|pair| pair.iter().flatten().all(|run| query.suite.iter().all(|suite| *suite == run.context.suite)));
    let is_single = pairs.len() == 1;
    let shown = Slice::of(pairs, query.cursor.filter(|_| !is_single), super::limit(query.limit, MOST_PAIRS));

    let mut comparison = Comparison { pairs: Vec::new(), tests: Vec::new(), next: shown.next };
    for [old, new] in shown.items {
        let mut counts = BTreeMap::new();
        if let (Some(old), Some(new)) = (&old, &new) {
            let outcomes = store.outcomes.many(db, &[old.at_revision(), new.at_revision()]).await?;
            let names_both = |names: &_| outcomes.iter().all(|side| side.are_named_by(names));
            let shared = store.dictionaries.enough(db, new.filing.suite, names_both).await?;
            block_in_place(|| {
                let mut own = Dictionary::default();
                let [old, new] = [0, 1].map(|side| in_common_terms(&outcomes[side], &shared, &mut own));
                let names = Names { shared: &shared, own: &own, first_own: shared.len() };
                let changes = Changes::between(&old, &new, names);
                counts = changes.counts();
                if is_single {
                    let wanted = changes.iter().filter(|&(change, _)| query.change.is_none_or(|only| only == change));
                    let describe = |(change, test)| ChangedTest {
                        test: names.name(test).to_owned(),
                        change,
                        old: old.status(test),
                        new: new.status(test),
                    };
                    let tests = Slice::of(wanted, query.cursor, super::limit(query.limit, MOST_TESTS)).map(describe);
                    (comparison.tests, comparison.next) = (tests.items, tests.next);
                }
            });
        }
        comparison.pairs.push(Pairing { old, new, changes: counts });
    }
    Ok(comparison)
}

/// Two runs number the names that their suite's dictionary lacks each in its own way. This gives them ids in `own`.
fn in_common_terms<'a>(outcomes: &'a Outcomes, shared: &Dictionary, own: &mut Dictionary) -> Cow<'a, OutcomeSets> {
    let names = outcomes.names(shared);
    let mut common = |test| {
        let name = names.name(test);
        shared.find(name).unwrap_or_else(|| shared.len() + own.intern(name, names.group(test)))
    };
    let ids: HashMap<_, _> = outcomes.sets.present.range(shared.len()..).map(|test| (test, common(test))).collect();
    if ids.is_empty() {
        return Cow::Borrowed(&outcomes.sets);
    }
    Cow::Owned(outcomes.sets.renumbered(|test| ids.get(&test).copied().unwrap_or(test)))
}

async fn pair_up(db: &mut Connection, project: &Project, query: &Query) -> Result<Vec<Pair>> {
    let (Some(old), Some(new)) = (&query.old, &query.new) else {
        return Err(Error::Invalid(format!("give both `old` and `new`, each naming a {}", query.by)));
    };
    let mut pairs = BTreeMap::<_, Pair>::new();
    let [old, new] = [old.trim(), new.trim()];
    let sides = match query.by {
        By::Run => numbered(db, project, [old, new]).await?,
        By::Commit => [of_commit(db, project, old).await?, of_commit(db, project, new).await?],
        By::Arch => [of_arch(db, project, query, old).await?, of_arch(db, project, query, new).await?],
    };
    for (side, runs) in sides.into_iter().enumerate() {
        for run in runs {
            let variant = &run.context.variant;
            let place = (query.by == By::Commit).then(|| variant.display_order());
            let tags = (query.by == By::Arch).then(|| variant.tags.clone());
            pairs.entry((run.context.suite.clone(), place, tags)).or_default()[side].get_or_insert(run);
        }
    }
    if query.by == By::Run && pairs.len() > 1 {
        return Err(Error::invalid("those runs are of different suites; choose two of one suite"));
    }
    Ok(pairs.into_values().collect())
}

async fn numbered(db: &mut Connection, project: &Project, texts: [&str; 2]) -> Result<[Vec<Run>; 2]> {
    let [old, new] = texts.map(|text| {
        let number = text.trim_start_matches('#').parse();
        number.map(RunId).map_err(|_| Error::Invalid(format!("{text:?} is not a run; give its number, such as 17")))
    });
    let ids = [old?, new?];
    let found = runs::many(db, &ids).await?;
    let [old, new] = ids.map(|id| {
        found.get(&id).filter(|run| run.filing.project == project.id).cloned().ok_or_else(|| {
            Error::NotFound(format!("`{}` has no run {id}; its list of runs has their numbers", project.name))
        })
    });
    Ok([vec![old?], vec![new?]])
}

/// The last to arrive comes first.
async fn of_commit(db: &mut Connection, project: &Project, text: &str) -> Result<Vec<Run>> {
    let start: CommitId = text.parse().map_err(Error::invalid)?;
    let commit = match runs::commits_starting(db, project.id, &start).await?.as_slice() {
        [] => return Err(Error::NotFound(format!("no run has tested {start}; the timeline lists those tested"))),
        [first, _] if *first != start => {
            return Err(Error::Invalid(format!("several commits start with {start}; give more of the id")));
        }
        [first, ..] => first.clone(),
    };
    let filter = Filter { commit: Some(commit), ..Filter::default() };
    let mut runs = runs::list(db, project.id, &filter, MOST_RUNS_OF_A_COMMIT).await?;
    runs.retain(|run| run.context.scope == Scope::Full);
    Ok(runs)
}

async fn of_arch(db: &mut Connection, project: &Project, query: &Query, text: &str) -> Result<Vec<Run>> {
    let arch: Arch = text.parse().map_err(Error::invalid)?;
    let cells = matrix::read(db, project, &matrix::Query { branch: query.branch.clone() }).await?.cells;
    let runs: Vec<_> = cells.into_iter().map(|cell| cell.run).filter(|run| run.context.variant.arch == arch).collect();
    if runs.is_empty() {
        return Err(Error::NotFound(format!("this branch has no run on {arch}; the project's page shows its archs")));
    }
    Ok(runs)
}
