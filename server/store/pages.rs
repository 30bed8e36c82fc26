//! Durations and details, kept apart from outcomes in pages that are read only when shown. Runs share equal pages.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use anyhow::Result;
use gfxboard::model::{Detail, Outcome, RunId, TestResult};
use roaring::RoaringBitmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::VariantArray;

use super::Connection;
use super::column::{FromRow, Row};
use super::packed::{Stretches, pack, unpack};
use super::sql::sql;
use super::suites::SuiteId;

const DURATIONS: &str = "duration";
/// Roughly what a page takes in memory. Larger pages compress better, and smaller ones open sooner.
const PAGE_BYTES: RangeInclusive<usize> = 96 << 10..=192 << 10;
/// If it can, a page ends before an id that this divides, so that one more result does not shift every later page.
const STRIDE: u32 = 127;
const PAGES_AT_ONCE: usize = 16;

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

fn has_room(weight: usize, test: u32) -> bool {
    weight < *if test.is_multiple_of(STRIDE) { PAGE_BYTES.start() } else { PAGE_BYTES.end() }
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
        while let Some((test, value)) = rest.next_if(|&(test, _)| has_room(weight, test)) {
            weight += weigh(&value);
            tests.try_push(test)?;
            values.push(value);
        }
        let body = pack(&Body { tests: Stretches::new(&tests), values })?;
        pages.push(Page { content, first_test, last_test: tests.max().unwrap_or(first_test), body });
    }
    Ok(pages)
}

/// The caller holds the project's lock, so no page is deleted just as another run takes it up.
pub(super) async fn replace(db: &mut Connection, suite: SuiteId, run: RunId, pages: &[Page]) -> Result<()> {
    delete(db, run).await?;
    for pages in pages.chunks(PAGES_AT_ONCE) {
        let mut bodies = sql("INSERT INTO pages (digest, body) VALUES");
        let mut uses = sql("INSERT INTO run_pages (run_id, content, first_test, last_test, digest) VALUES").bind(run);
        for (index, page) in pages.iter().enumerate() {
            let digest = Sha256::new_with_prefix(format!("{suite} ")).chain_update(&page.body).finalize().to_vec();
            let comma = if index == 0 { "" } else { "," };
            bodies = bodies.push_text(comma).push("($_,", &digest).push("$_)", &page.body);
            uses = uses.push_text(comma).push("($1, $_,", page.content);
            uses = uses.push("$_,", page.first_test).push("$_,", page.last_test).push("$_)", digest);
        }
        bodies.push_text("ON CONFLICT (digest) DO NOTHING").execute(db).await?;
        uses.execute(db).await?;
    }
    Ok(())
}

/// Keeps the pages that other runs share. The caller holds the project's lock.
pub(super) async fn delete(db: &mut Connection, run: RunId) -> Result<()> {
    let digests: Vec<Vec<u8>> =
        sql("DELETE FROM run_pages WHERE run_id = $1 RETURNING digest").bind(run).all(db).await?;
    for digests in digests.chunks(PAGES_AT_ONCE) {
        sql("DELETE FROM pages WHERE NOT EXISTS (SELECT 1 FROM run_pages WHERE digest = pages.digest) AND digest IN")
            .push_list(digests)
            .execute(db)
            .await?;
    }
    Ok(())
}

pub(super) async fn are_stored(db: &mut Connection, run: RunId, pages: &[Page]) -> Result<bool> {
    let stored: Vec<Vec<u8>> =
        sql("SELECT body FROM run_pages JOIN pages USING (digest) WHERE run_id = $1").bind(run).all(db).await?;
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
    tests: RangeInclusive<u32>,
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
    let pages = sql("SELECT first_test, last_test, body FROM run_pages JOIN pages USING (digest)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_result_less_changes_only_its_own_page() {
        let bodies = |left_out: u32| {
            let tests = (0..100_000).step_by(7).filter(|&test| test != left_out).map(|test| (test, "no GPU"));
            cut("skip", tests, |_| 150).unwrap().into_iter().map(|page| page.body).collect::<BTreeSet<_>>()
        };
        let (all, fewer) = (bodies(u32::MAX), bodies(14));
        assert!(all.len() > 10);
        assert_eq!(fewer.difference(&all).count(), 1);
    }
}
