//! An arch's status as an image, for a README.

use askama::Template;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use gfxboard::model::{Arch, Branch, SuiteName};

use super::look::{self, Look, Tone};
use crate::error::Result;
use crate::history::matrix::{self, Cell};
use crate::http::AppState;
use crate::http::extract::{InProject, Query};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BadgeQuery {
    arch: Arch,
    suite: Option<SuiteName>,
    branch: Option<Branch>,
}

#[derive(Template)]
#[template(path = "badge.svg")]
struct Badge {
    label: String,
    status: String,
    colour: &'static str,
}

/// In a typeface whose letters are all as wide, with a margin on each side.
fn width(text: &str) -> usize {
    7 * text.chars().count() + 12
}

/// The tone and the words for some cells. It is green only if every one of them is.
fn summarise(looks: &[Look]) -> (Tone, String) {
    let passed = looks.iter().filter(|look| look.tone == Tone::Good).count();
    match looks.iter().find(|look| look.tone == Tone::Bad).or(looks.first()) {
        None => (Tone::Idle, "no runs".to_owned()),
        Some(look) if look.tone == Tone::Bad || looks.iter().all(|other| other.word == look.word) => {
            (look.tone, look.word.to_owned())
        }
        Some(_) => (Tone::Doubt, format!("{passed} of {} passed", looks.len())),
    }
}

/// An emulator speaks for an arch only where no hardware does.
pub async fn image(
    State(app): AppState,
    InProject(project): InProject,
    Query(BadgeQuery { arch, suite, branch }): Query<BadgeQuery>,
) -> Result<impl IntoResponse> {
    let mut cells = matrix::latest(&app.store, &project, &matrix::Query { branch }).await?.cells;
    cells.retain(|Cell { run, .. }| run.context.variant.arch == arch && suite.iter().all(|s| *s == run.context.suite));
    if cells.iter().any(|cell| !cell.run.context.variant.is_emulated()) {
        cells.retain(|cell| !cell.run.context.variant.is_emulated());
    }
    let (tone, status) = summarise(&cells.iter().map(look::cell).collect::<Vec<_>>());
    let label = suite.map_or_else(|| arch.to_string(), |suite| format!("{suite} {arch}"));
    let badge = Badge {
        label: if project.settings.simulated { format!("{label} (simulated)") } else { label },
        status,
        colour: match tone {
            Tone::Good => "#087a5e",
            Tone::Bad => "#c3341d",
            Tone::Doubt => "#8a6100",
            Tone::Emulated => "#2566ad",
            _ => "#667080",
        },
    };
    Ok(([(header::CONTENT_TYPE, "image/svg+xml")], badge.render().map_err(anyhow::Error::new)?))
}
