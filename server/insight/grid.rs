//! A suite's tests by variants, group by group.

use std::collections::HashMap;

use gfxboard::api::views::{GridColumn, GridRow};
use gfxboard::model::{Branch, Counts, Names, Outcome, SuiteName};
use roaring::{MultiOps, RoaringBitmap};
use schemars::JsonSchema;
use strum::VariantArray;
use tokio::task::block_in_place;

use super::Latest;
use crate::error::Result;
use crate::history::{self, Slice, matrix};
use crate::store::Store;
use crate::store::projects::Project;

const MOST_ROWS: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Only {
    /// The tests whose outcome is not the same on every variant.
    Differing,
    /// The tests that fail on any.
    Failing,
}

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub branch: Option<Branch>,
    /// The group whose tests to list, in place of all the groups.
    pub group: Option<String>,
    pub only: Option<Only>,
    pub cursor: Option<usize>,
    pub limit: Option<u32>,
}

pub struct Grid {
    pub columns: Vec<GridColumn>,
    pub rows: Slice<GridRow, usize>,
}

/// Rows that hold a failure come first. A test with no group has a row among the groups.
pub async fn of(store: &Store, project: &Project, suite: &SuiteName, query: &Query) -> Result<Grid> {
    let sites = super::Query { suite: Some(suite.clone()), branch: query.branch.clone(), ..super::Query::default() };
    let mut latest = super::latest(store, &mut store.read().await?, project, &sites).await?;
    latest.sort_by_cached_key(|site| site.run.context.variant.display_order());
    let column = |site: &Latest| GridColumn { site: site.site(), stale: matrix::is_stale(site.run.context.ran_at) };
    Ok(Grid { columns: latest.iter().map(column).collect(), rows: block_in_place(|| rows(&latest, query)) })
}

fn rows(latest: &[Latest], query: &Query) -> Slice<GridRow, usize> {
    let Some(names) = latest.first().map(Latest::names) else { return Slice { items: Vec::new(), next: None } };
    let with = |outcome| latest.iter().map(|site| site.outcomes.sets.with_outcome(outcome)).collect::<Vec<_>>();
    let failing = with(Outcome::Fail).union();
    let present = latest.iter().map(|site| &*site.outcomes.sets.present).union();
    let wanted = match query.only {
        None => present,
        Some(Only::Failing) => failing.clone(),
        Some(Only::Differing) => {
            present - Outcome::VARIANTS.iter().map(|&outcome| with(outcome).intersection()).union()
        }
    };

    let mut rows = Vec::from_iter(gather(&wanted, names, query.group.as_deref()));
    rows.sort_by_cached_key(|&((name, is_group), ref tests)| (tests.is_disjoint(&failing), name, is_group));
    Slice::of(rows, query.cursor, history::limit(query.limit, MOST_ROWS)).map(|((name, is_group), tests)| {
        let count = |site: &Latest| {
            let (sets, mut counts) = (&site.outcomes.sets, Counts::default());
            let among = |set: &RoaringBitmap| u32::try_from(set.intersection_len(&tests)).unwrap_or(u32::MAX);
            for (status, set) in &sets.exceptions {
                *counts.get_mut(status.outcome()) += among(set);
            }
            Counts { pass: among(&sets.present) - counts.total(), ..counts }
        };
        GridRow { name: name.to_owned(), is_group, counts: latest.iter().map(count).collect() }
    })
}

/// Each row's tests, by its name and whether it is a group.
fn gather<'a>(
    tests: &RoaringBitmap,
    names: Names<'a>,
    opened: Option<&str>,
) -> HashMap<(&'a str, bool), RoaringBitmap> {
    let mut rows = HashMap::<_, RoaringBitmap>::new();
    let tests: Vec<_> = tests.iter().map(|test| (test, names.group(test))).collect();
    for stretch in tests.chunk_by(|first, second| first.1 == second.1) {
        let (group, ids) = (stretch[0].1, stretch.iter().map(|&(test, _)| test));
        if group == opened.unwrap_or_default() {
            rows.extend(ids.map(|test| ((names.name(test), false), [test].into())));
        } else if opened.is_none() {
            rows.entry((group, true)).or_default().extend(ids);
        }
    }
    rows
}
