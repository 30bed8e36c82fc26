//! One suite: its counts over time on each variant, and its tests by variants.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::{GridColumn, GridRow, Mark};
use gfxboard::model::{Counts, Outcome, SuiteName, Variant};

use super::chart::Chart;
use super::filter::{self, Select};
use super::look::Tone;
use super::{Frame, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::matrix;
use crate::history::timeline::{self, Timeline};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Path, Query};
use crate::insight::grid::{self, Grid, Only};
use crate::links;
use crate::store::projects::Project;

const CHARTED: [Outcome; 3] = [Outcome::Pass, Outcome::Fail, Outcome::Skip];
const CHARTED_COMMITS: u32 = 48;
const GRID_CELLS: usize = 600;
const MOST_ROWS: usize = 60;

/// One variant's charts.
struct Series {
    variant: Variant,
    latest: Option<Mark>,
    charts: Vec<(Outcome, Chart)>,
}

impl Series {
    fn is_stale(&self) -> bool {
        self.latest.as_ref().is_none_or(|mark| matrix::is_stale(mark.ran_at))
    }
}

#[derive(Template, WebTemplate)]
#[template(path = "suite.html")]
pub struct SuitePage {
    frame: Frame,
    project: Project,
    suite: SuiteName,
    query: grid::Query,
    selects: Vec<Select>,
    commits: usize,
    series: Vec<Series>,
    grid: Grid,
    next: Option<String>,
    here: Here,
}

impl SuitePage {
    /// A test's page opens on a variant where it fails, if there is one.
    fn link(&self, row: &GridRow) -> String {
        if row.is_group {
            return format!("{}#tests", self.here.with("group", &row.name));
        }
        let cells = self.grid.columns.iter().zip(&row.counts);
        let worst = cells.filter_map(|(column, counts)| Some((counts.occurring().next()?.0, column.site.run))).min();
        links::test(&self.project.name, &self.suite, &row.name, worst.map(|(_, run)| run))
    }
}

/// The tone and text of a cell, which speak of its most pressing outcome. A few skips do not outweigh many passes.
fn square(counts: &Counts, row: &GridRow, column: &GridColumn) -> (Tone, String) {
    let matters =
        |&(outcome, count): &(Outcome, u32)| !matches!(outcome, Outcome::Skip | Outcome::Xfail) || count >= counts.pass;
    let Some((outcome, count)) = counts.occurring().find(matters) else { return (Tone::Absent, "·".to_owned()) };
    let look = look::outcome(outcome).on(&column.site.variant).aged(column.stale);
    let text = match (row.is_group, counts.total()) {
        (false, _) => look::outcome(outcome).word.to_owned(),
        (true, total) if total == count => words::compact(count),
        (true, total) => format!("{}/{}", words::compact(count), words::compact(total)),
    };
    (look.tone, format!("{} {text}", look.sign))
}

/// The variants' charts of one outcome share a scale.
fn series(timeline: &Timeline) -> Vec<Series> {
    let rows = &timeline.rows.items;
    let counts = |lane: usize, outcome| -> Vec<_> {
        rows.iter().map(|row| row.runs[lane].last().map_or(0, |mark| mark.counts.get(outcome))).collect()
    };
    let tops = CHARTED.map(|outcome| (0..timeline.lanes.len()).flat_map(|lane| counts(lane, outcome)).max());
    let lanes = timeline.lanes.iter().enumerate().map(|(lane, about)| {
        let chart = |(outcome, top): (_, Option<u32>)| (outcome, Chart::new(&counts(lane, outcome), top.unwrap_or(0)));
        Series {
            variant: about.variant.clone(),
            latest: rows.iter().find_map(|row| row.runs[lane].last()).cloned(),
            charts: CHARTED.into_iter().zip(tops).map(chart).collect(),
        }
    });
    lanes.collect()
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Path((_, suite)): Path<(String, SuiteName)>,
    Query(mut query): Query<grid::Query>,
    here: Here,
) -> Result<SuitePage> {
    let (only, branch, limit) = (Some(suite.clone()), query.branch.clone(), Some(CHARTED_COMMITS));
    let past = timeline::Query { suite: only, branch, limit, ..timeline::Query::default() };
    let timeline = timeline::of(&app.store, &project, &past).await?;
    query.limit = u32::try_from((GRID_CELLS / timeline.lanes.len().max(1)).min(MOST_ROWS)).ok();
    let grid = grid::of(&app.store, &project, &suite, &query).await?;
    Ok(SuitePage {
        frame: Frame::about(caller, &project),
        selects: Vec::from_iter(filter::branch(&app.store, &project, query.branch.as_ref()).await?),
        commits: timeline.rows.items.len(),
        series: series(&timeline),
        next: grid.rows.next.map(|cursor| format!("{}#tests", here.at_cursor(cursor))),
        project,
        suite,
        query,
        grid,
        here,
    })
}
