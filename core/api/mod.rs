//! The JSON that the server, the agent and their users exchange.

pub mod fleet;
mod responses;
mod summary;
mod upload;

pub use responses::{File, HistoryItem, Matrix, MatrixCell, Page, Problem, Project, Run};
pub use summary::{ResultItem, Summary};
pub use upload::{FileRole, InvalidShard, InvalidUpload, Shard, UploadQuery};
