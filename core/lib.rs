//! What `gfxboard-server` and `gfxboard-agent` share: the vocabulary of test runs and the decisions made about them.
//!
//! Nothing here touches a database, the network or a child process.

pub mod api;
pub mod model;
pub mod suite;
