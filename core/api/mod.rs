//! The JSON that the server, the agent and their users exchange.

mod summary;

pub use summary::{ResultItem, Summary};
