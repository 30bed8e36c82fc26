//! Whole lists as CSV or JSON Lines, streamed a page at a time.

use std::fmt::{Display, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use gfxboard::api::{HistoryItem, ResultItem, Run};
use gfxboard::model::{Status, Variant};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calls::Calls;
use crate::error::{Error, Result};
use crate::history::{Slice, results, runs, test};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, InRun, Path, Query};

const PAGE: Option<u32> = Some(2000);

pub fn calls() -> Calls {
    Calls::default()
        .get("/v1/runs/{run}/results/{format}", results, "A run's tests, as csv or jsonl")
        .get("/v1/projects/{project}/runs/{format}", runs, "Runs, as csv or jsonl")
        .get("/v1/projects/{project}/history/{format}", history, "A test's history, as csv or jsonl")
}

#[derive(Clone, Copy, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Format {
    Csv,
    Jsonl,
}

type InFormat = Path<(String, Format)>;

/// What can be a row of a spreadsheet.
trait Record: Serialize {
    const COLUMNS: &str;
    fn fill(&self, row: &mut Row);
}

#[derive(Default)]
struct Row {
    cells: csv::ByteRecord,
    text: String,
}

impl Row {
    fn cell(&mut self, value: impl Display) -> &mut Self {
        self.text.clear();
        write!(self.text, "{value}").expect("a String takes every write");
        // A spreadsheet would run a cell that starts like a formula.
        if self.text.trim_start().starts_with(['=', '+', '-', '@']) {
            self.text.insert(0, '\'');
        }
        self.cells.push_field(self.text.as_bytes());
        self
    }

    fn optional(&mut self, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.cell(value),
            None => self.cell(""),
        }
    }

    fn status(&mut self, status: Status) -> &mut Self {
        self.cell(status.outcome()).optional(status.failure_kind())
    }

    fn variant(&mut self, Variant { arch, tags }: &Variant) -> &mut Self {
        self.cell(arch).cell(tags.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(" "))
    }
}

impl Record for ResultItem {
    const COLUMNS: &str = "test,group,outcome,kind,duration_ms,message";

    fn fill(&self, row: &mut Row) {
        row.cell(&self.test).cell(&self.group).status(self.status);
        row.optional(self.duration_ms).cell(&self.detail.message);
    }
}

impl Record for HistoryItem {
    const COLUMNS: &str = "run,commit,ran_at,arch,tags,outcome,kind";

    fn fill(&self, row: &mut Row) {
        row.cell(self.run).cell(&self.commit).cell(self.ran_at).variant(&self.variant).status(self.status);
    }
}

impl Record for Run {
    const COLUMNS: &str = "id,suite,arch,tags,commit,purpose,branch,pr,ran_at,state,complete,simulated,pass,fail,flaky,xfail,skip,not_run";

    fn fill(&self, row: &mut Row) {
        let (run, summary, counts) = (&self.context, &self.summary, self.summary.counts);
        row.cell(self.id).cell(&run.suite).variant(&run.variant);
        row.cell(&run.commit).cell(run.purpose).optional(run.branch.as_ref()).optional(run.pr);
        row.cell(run.ran_at).cell(summary.state).cell(summary.complete).cell(self.simulated);
        for count in [counts.pass, counts.fail, counts.flaky, counts.xfail, counts.skip, counts.not_run] {
            row.cell(count);
        }
    }
}

fn encode(format: Format, records: &[impl Record]) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match format {
        Format::Csv => {
            // Quoted throughout, since some spreadsheets split a bare cell at a semicolon or a tab.
            let mut sheet = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(&mut bytes);
            let mut row = Row::default();
            for record in records {
                row.cells.clear();
                record.fill(&mut row);
                sheet.write_byte_record(&row.cells)?;
            }
            sheet.flush()?;
        }
        Format::Jsonl => {
            for record in records {
                serde_json::to_writer(&mut bytes, record)?;
                bytes.push(b'\n');
            }
        }
    }
    Ok(bytes)
}

/// `fetch` gives a page and the query for the next. A failure of the first is an ordinary error.
async fn download<T, Q, F>(
    name: &str,
    format: Format,
    query: Q,
    fetch: impl Fn(Q) -> F + Send + 'static,
) -> Result<Response>
where
    T: Record + Send,
    Q: Send + 'static,
    F: Future<Output = Result<(Vec<T>, Option<Q>)>> + Send + 'static,
{
    let (mut start, content_type) = match format {
        Format::Csv => (format!("{}\n", T::COLUMNS).into_bytes(), "text/csv; charset=utf-8"),
        Format::Jsonl => (Vec::new(), "application/jsonl"),
    };
    let first = fetch(query);
    let (records, next) = first.await?;
    start.extend(encode(format, &records)?);
    let rest = stream::try_unfold(next, move |query| {
        let page = query.map(&fetch);
        async move {
            let Some(page) = page else { return Ok::<_, Error>(None) };
            let (records, next) = page.await?;
            Ok(Some((encode(format, &records)?, next)))
        }
    });
    let disposition = format!("attachment; filename=\"{name}.{format}\"");
    let headers = [(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)];
    Ok((headers, Body::from_stream(stream::iter([Ok(start)]).chain(rest))).into_response())
}

async fn results(
    State(app): AppState,
    InRun(_, run): InRun,
    Path((_, format)): InFormat,
    Query(query): Query<results::Query>,
) -> Result<Response> {
    let (name, shared) = (format!("run-{}", run.id), Arc::new((app, run)));
    let fetch = move |query: results::Query| {
        let shared = Arc::clone(&shared);
        async move {
            let Slice { items, next } = results::list(&shared.0.store, &shared.1, &query).await?;
            Ok((items, next.map(|_| results::Query { cursor: next, ..query })))
        }
    };
    download(&name, format, results::Query { limit: PAGE, ..query }, fetch).await
}

async fn runs(
    State(app): AppState,
    InProject(project): InProject,
    Path((_, format)): InFormat,
    Query(filter): Query<runs::Filter>,
    here: Here,
) -> Result<Response> {
    let (name, shared) = (format!("{}-runs", project.name), Arc::new((app, project, here)));
    let fetch = move |filter: runs::Filter| {
        let shared = Arc::clone(&shared);
        async move {
            let (app, project, here) = &*shared;
            let Slice { items, next } = runs::list(&app.store, project, &filter).await?;
            let items = items.into_iter().map(|run| super::runs::show(here, project, run)).collect::<Vec<_>>();
            Ok((items, next.map(|_| runs::Filter { cursor: next, ..filter })))
        }
    };
    download(&name, format, runs::Filter { limit: PAGE, ..filter }, fetch).await
}

async fn history(
    State(app): AppState,
    InProject(project): InProject,
    Path((_, format)): InFormat,
    Query(query): Query<test::Query>,
) -> Result<Response> {
    let (name, shared) = (format!("{}-history", project.name), Arc::new((app, project)));
    let fetch = move |query: test::Query| {
        let shared = Arc::clone(&shared);
        async move {
            let Slice { items, next } = test::list(&shared.0.store, &shared.1, &query).await?;
            Ok((items, next.map(|_| test::Query { cursor: next, ..query })))
        }
    };
    download(&name, format, test::Query { limit: PAGE, ..query }, fetch).await
}
