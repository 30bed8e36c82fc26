//! How jobs and nodes look. Green is kept for tests that passed.

use gfxboard::api::fleet::Health;
use gfxboard::model::{JobState, TryEnd};
use gfxboard::schedule::Presence;

use crate::queue::view::JobView;
use crate::web::look::{self, Look, Tone, look};

const RUNNING: Look = look(Tone::Expected, "▶", "running");

pub fn job(view: &JobView) -> Look {
    match view.job.state {
        JobState::Waiting => look(Tone::Idle, "◷", "waiting"),
        JobState::Running => RUNNING,
        JobState::Finished => view.run.as_ref().map_or(look(Tone::Idle, "■", "finished"), look::run),
        JobState::Cancelled => look(Tone::Idle, "⊘", "cancelled"),
        JobState::Expired => look(Tone::Doubt, "!", "expired"),
        JobState::Abandoned => look(Tone::Doubt, "!", "abandoned"),
    }
}

pub fn try_end(end: Option<TryEnd>) -> Look {
    match end {
        None => RUNNING,
        Some(TryEnd::Finished) => look(Tone::Idle, "■", "gave the result"),
        Some(TryEnd::Stopped) => look(Tone::Idle, "⊘", "stopped"),
        Some(TryEnd::Returned) => look(Tone::Idle, "↩", "given back"),
        Some(TryEnd::Lost) => look(Tone::Doubt, "!", "lost"),
        Some(TryEnd::InfraError) => look(Tone::Doubt, "!", "infra error"),
        Some(TryEnd::Wedged) => look(Tone::Bad, "✕", "wedged a GPU"),
    }
}

pub fn presence(presence: Presence) -> Look {
    match presence {
        Presence::Online => look(Tone::Expected, "●", "online"),
        Presence::Drained => look(Tone::Doubt, "‖", "drained"),
        Presence::Stopping => look(Tone::Doubt, "‖", "stopping"),
        Presence::Offline => look(Tone::Bad, "✕", "offline"),
    }
}

pub fn health(health: &Health) -> Look {
    match health {
        Health::Healthy => look(Tone::Expected, "●", "in service"),
        Health::Quarantined { .. } => look(Tone::Bad, "✕", "quarantined"),
    }
}
