//! How jobs and nodes look. Green is kept for tests that passed.

use gfxboard::api::fleet::Health;
use gfxboard::model::{JobState, TryEnd};
use gfxboard::schedule::Presence;

use crate::queue::view::JobView;
use crate::web::look::{self, Look, look};

const RUNNING: Look = look("expected", "▶", "running");

pub fn job(view: &JobView) -> Look {
    match view.job.state {
        JobState::Waiting => look("idle", "◷", "waiting"),
        JobState::Running => RUNNING,
        JobState::Finished => view.run.as_ref().map_or(look("idle", "■", "finished"), look::run),
        JobState::Cancelled => look("idle", "⊘", "cancelled"),
        JobState::Expired => look("doubt", "!", "expired"),
        JobState::Abandoned => look("doubt", "!", "abandoned"),
    }
}

pub fn try_end(end: Option<TryEnd>) -> Look {
    match end {
        None => RUNNING,
        Some(TryEnd::Finished) => look("idle", "■", "gave the result"),
        Some(TryEnd::Stopped) => look("idle", "⊘", "stopped"),
        Some(TryEnd::Returned) => look("idle", "↩", "given back"),
        Some(TryEnd::Lost) => look("doubt", "!", "lost"),
        Some(TryEnd::InfraError) => look("doubt", "!", "infra error"),
        Some(TryEnd::Wedged) => look("bad", "✕", "wedged a GPU"),
    }
}

pub fn presence(presence: Presence) -> Look {
    match presence {
        Presence::Online => look("expected", "●", "online"),
        Presence::Drained => look("doubt", "‖", "drained"),
        Presence::Stopping => look("doubt", "‖", "stopping"),
        Presence::Offline => look("bad", "✕", "offline"),
    }
}

pub fn health(health: &Health) -> Look {
    match health {
        Health::Healthy => look("expected", "●", "in service"),
        Health::Quarantined { .. } => look("bad", "✕", "quarantined"),
    }
}
