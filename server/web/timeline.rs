//! Commits by suites and archs, with breakages and mends marked.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use gfxboard::api::views::{Lane, Mark};
use gfxboard::model::SuiteName;

use super::filter::{self, Select};
use super::{Frame, Tab, look, words};
use crate::access::Caller;
use crate::error::Result;
use crate::history::timeline::{self, Timeline};
use crate::http::AppState;
use crate::http::extract::{Here, InProject, Query};
use crate::links;
use crate::store::projects::Project;

/// How many of one commit's runs a cell shows.
const RUNS_IN_A_CELL: usize = 2;

#[derive(Template, WebTemplate)]
#[template(path = "timeline.html")]
pub struct TimelinePage {
    frame: Frame,
    project: Project,
    selects: Vec<Select>,
    timeline: Timeline,
    next: Option<String>,
    here: Here,
}

impl TimelinePage {
    /// Each suite, with how many lanes it spans.
    fn suites(&self) -> Vec<(&SuiteName, usize)> {
        let spans = self.timeline.lanes.chunk_by(|first, second| first.suite == second.suite);
        spans.map(|lanes| (&lanes[0].suite, lanes.len())).collect()
    }

    fn starts_suite(&self, lane: usize) -> bool {
        lane == 0 || self.timeline.lanes[lane - 1].suite != self.timeline.lanes[lane].suite
    }
}

/// The last runs, and in place of the first of them any earlier one that broke something.
fn shown(marks: &[Mark]) -> Vec<&Mark> {
    let (earlier, last) = marks.split_at(marks.len().saturating_sub(RUNS_IN_A_CELL));
    let breaker = earlier.iter().find(|mark| mark.broke > 0);
    breaker.into_iter().chain(last.iter().skip(breaker.iter().len())).collect()
}

/// The classes, sign and title of a run's square.
fn square(mark: &Mark, lane: &Lane) -> (String, String, String) {
    let look = look::state(mark.state, mark.counts, &lane.variant);
    let turns =
        [(mark.broke, "▼", "began to fail"), (mark.lost, "◌", "stopped executing"), (mark.mended, "▲", "mended")];
    let mut turns = turns.into_iter().filter(|&(count, ..)| count > 0).peekable();
    let (class, sign) = match turns.peek() {
        Some(&(_, sign, _)) if mark.broke > 0 => ("bad turn".to_owned(), sign),
        Some(&(_, sign, _)) if mark.lost > 0 => ("doubt turn".to_owned(), sign),
        // A mend in a run that still fails keeps the run's own tone.
        Some(&(_, sign, _)) if mark.counts.fail > 0 => (look.tone.to_string(), sign),
        Some(&(_, sign, _)) => (format!("{} turn", look.tone), sign),
        None => (look.tone.to_string(), look.sign),
    };
    let turns = turns.map(|(count, _, what)| format!("{count} {what}"));
    (class, sign.to_owned(), [look.word.to_owned()].into_iter().chain(turns).collect::<Vec<_>>().join(", "))
}

pub async fn page(
    State(app): AppState,
    caller: Caller,
    InProject(project): InProject,
    Query(query): Query<timeline::Query>,
    here: Here,
) -> Result<TimelinePage> {
    let timeline = timeline::of(&app.store, &project, &query).await?;
    let chosen = (query.suite.as_ref(), query.arch.as_ref(), query.branch.as_ref());
    Ok(TimelinePage {
        frame: Frame::about(caller, &project).at(Tab::Timeline),
        selects: filter::all(&app.store, &project, chosen).await?,
        next: timeline.rows.next.map(|cursor| here.at_cursor(cursor)),
        project,
        timeline,
        here,
    })
}
