//! Durations and details, kept apart from outcomes in pages that are read only when shown.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use gfxboard::model::{Detail, Outcome, RunId, TestResult};
use roaring::RoaringBitmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::Connection;
use super::column::{FromRow, Row};
use super::packed::{Stretches, pack, unpack};
use super::sql::sql;

const DURATIONS: &str = "duration";
/// Roughly what a page takes in memory. Larger pages compress better, and smaller ones open sooner.
const PAGE_BYTES: usize = 128 << 10;

/// One value for each test in the set, in order.
#[derive(Serialize, Deserialize)]
struct Body<T> {
    tests: Stretches,
    values: Vec<T>,
}

pub(super) struct Page {
    content: &'static str,
    first_test: u32,
    last_test: u32,
    body: Vec<u8>,
}

impl Page {
    pub fn bytes(&self) -> usize {
        self.body.len()
    }
}

/// Takes results in ascending order of id. Each outcome has its own pages, so failures open without the passes.
pub(super) fn paginate(results: &[(u32, &TestResult)]) -> Result<Vec<Page>> {
    let durations = results.iter().filter_map(|&(test, result)| Some((test, result.duration_ms?)));
    let mut pages = cut(DURATIONS, durations, |_| 16)?;
    let detailed: Vec<_> =
        results.iter().filter_map(|&(test, result)| Some((test, result.status, result.detail.as_deref()?))).collect();
    for &outcome in Outcome::VARIANTS {
        let matching = detailed.iter().filter(|(_, status, _)| status.outcome() == outcome);
        pages.extend(cut(outcome.into(), matching.map(|&(test, _, detail)| (test, detail)), |detail| weigh(detail))?);
    }
    Ok(pages)
}

fn weigh(detail: &Detail) -> usize {
    let attempts = detail.attempts.iter().map(|attempt| attempt.message.len() + attempt.output.len());
    size_of::<Detail>() + detail.message.len() + detail.output.len() + attempts.sum::<usize>()
}

fn cut<T: Serialize>(
    content: &'static str,
    values: impl Iterator<Item = (u32, T)>,
    weigh: impl Fn(&T) -> usize,
) -> Result<Vec<Page>> {
    let mut pages = Vec::new();
    let mut rest = values.peekable();
    while let Some(&(first_test, _)) = rest.peek() {
        let (mut tests, mut values, mut weight) = (RoaringBitmap::new(), Vec::new(), 0);
        while let Some((test, value)) = rest.next_if(|_| weight < PAGE_BYTES) {
            weight += weigh(&value);
            tests.try_push(test)?;
            values.push(value);
        }
        let body = pack(&Body { tests: Stretches::new(&tests), values })?;
        pages.push(Page { content, first_test, last_test: tests.max().unwrap_or(first_test), body });
    }
    Ok(pages)
}

pub(super) async fn replace(db: &mut Connection, run: RunId, pages: &[Page]) -> Result<()> {
    sql("DELETE FROM run_pages WHERE run_id = $1").bind(run).execute(db).await?;
    for page in pages {
        sql("INSERT INTO run_pages (run_id, content, first_test, last_test, body) VALUES ($1, $2, $3, $4, $5)")
            .bind(run)
            .bind(page.content)
            .bind(page.first_test)
            .bind(page.last_test)
            .bind(&page.body)
            .execute(db)
            .await?;
    }
    Ok(())
}

pub(super) async fn are_stored(db: &mut Connection, run: RunId, pages: &[Page]) -> Result<bool> {
    let stored: Vec<Vec<u8>> = sql("SELECT body FROM run_pages WHERE run_id = $1").bind(run).all(db).await?;
    Ok(BTreeSet::from_iter(&stored) == pages.iter().map(|page| &page.body).collect())
}

/// The durations of those of the tests that have one, in milliseconds.
pub async fn durations(db: &mut Connection, run: RunId, tests: &RoaringBitmap) -> Result<HashMap<u32, u32>> {
    read(db, run, DURATIONS, tests).await
}

/// The details of those of the tests that have any, and that had this outcome.
pub async fn details(
    db: &mut Connection,
    run: RunId,
    outcome: Outcome,
    tests: &RoaringBitmap,
) -> Result<HashMap<u32, Detail>> {
    read(db, run, outcome.into(), tests).await
}

struct StoredPage {
    tests: std::ops::RangeInclusive<u32>,
    body: Vec<u8>,
}

impl FromRow for StoredPage {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { tests: row.get("first_test")?..=row.get("last_test")?, body: row.get("body")? })
    }
}

async fn read<T: DeserializeOwned>(
    db: &mut Connection,
    run: RunId,
    content: &str,
    tests: &RoaringBitmap,
) -> Result<HashMap<u32, T>> {
    let mut found = HashMap::new();
    let Some((first, last)) = tests.min().zip(tests.max()) else { return Ok(found) };
    let pages = sql("SELECT first_test, last_test, body FROM run_pages
                     WHERE run_id = $1 AND content = $2 AND last_test >= $3 AND first_test <= $4")
    .bind(run)
    .bind(content)
    .bind(first)
    .bind(last)
    .all::<StoredPage>(db);
    for page in pages.await?.iter().filter(|page| tests.range_cardinality(page.tests.clone()) > 0) {
        let body: Body<T> = unpack(&page.body)?;
        found.extend(body.tests.ids()?.into_iter().zip(body.values).filter(|&(test, _)| tests.contains(test)));
    }
    Ok(found)
}
