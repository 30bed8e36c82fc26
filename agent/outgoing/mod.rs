//! Gathers what an upload sends: its files, and where they were made.

mod capture;
mod files;
mod parcel;
mod placement;

pub use capture::capture;
pub use files::{Found, find};
pub use parcel::Parcel;
pub use placement::{Placement, place};
