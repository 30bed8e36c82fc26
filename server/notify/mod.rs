//! Tells people when a branch's state changes.
//!
//! An upload posts a [`Review`], which keeps the branch's incidents up to date with the variant's newest run. Each
//! change of an incident, and the few other kinds of news, becomes one [`Delivery`] for each destination that cares.

mod announce;
mod delivery;
pub mod destinations;
mod patrol;
mod review;
mod send;
mod wording;

pub use announce::{bisected, quarantined};
pub use delivery::Delivery;
use gfxboard::suite::Limit;
pub use patrol::step;
pub use review::{Review, run_arrived};

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Notifications")]
#[group(id = "notifications")]
pub struct Options {
    /// How long a notification waits, so that it can name the other archs that the same commit breaks.
    #[arg(long, env = "GFXBOARD_NOTIFY_DELAY", value_name = "TIME", default_value = "1m")]
    pub notify_delay: Limit,
}
