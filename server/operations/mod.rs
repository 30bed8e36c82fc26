//! What keeps an installation in order, and tells its operator how it stands.

pub mod audit;
pub mod health;
pub mod metrics;
pub mod removal;
pub mod retention;
