//! Tells trouble that passes, such as storage that is down or full, from a fault in the program.

use std::error::Error;
use std::io::{self, ErrorKind};

const SQLITE_FULL: &str = "13";
const POSTGRES_DISK_FULL: &str = "53100";
/// PostgreSQL's classes of lost connections, exhausted resources and shutdowns.
const POSTGRES_UNAVAILABLE: [&str; 3] = ["08", "53", "57"];
const POSTGRES_CODE_LENGTH: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Outage {
    #[error("the server's disk is full; try again once its operator has made room")]
    DiskFull,
    #[error("the server cannot reach its database; try again in a moment")]
    Database,
    #[error("the server cannot reach its object store; try again in a moment")]
    ObjectStore,
    /// Readers take no snapshot, so a run can go between two of their statements.
    #[error("a run was deleted while this answer was being made; ask again")]
    RunDeleted,
}

impl Outage {
    pub fn behind(error: &anyhow::Error) -> Option<Self> {
        error.chain().filter_map(Self::of).min()
    }

    fn of(cause: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(&outage) = cause.downcast_ref() {
            return Some(outage);
        }
        if let Some(error) = cause.downcast_ref::<io::Error>() {
            let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            // The chain of causes passes over what an I/O error wraps.
            return is_full.then_some(Self::DiskFull).or_else(|| Self::of(error.get_ref()?));
        }
        if let Some(object_store::Error::Generic { .. }) = cause.downcast_ref() {
            return Some(Self::ObjectStore);
        }
        match cause.downcast_ref()? {
            sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => Some(Self::Database),
            sqlx::Error::Database(error) => match &*error.code()? {
                SQLITE_FULL | POSTGRES_DISK_FULL => Some(Self::DiskFull),
                code if code.len() == POSTGRES_CODE_LENGTH => {
                    POSTGRES_UNAVAILABLE.iter().any(|class| code.starts_with(class)).then_some(Self::Database)
                }
                _ => None,
            },
            _ => None,
        }
    }
}
