//! Why a request was not carried out.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every message but an internal one is for the caller, and gives the cause and the cure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// The request does not fit the state that things are in.
    #[error("{0}")]
    Conflict(String),
    /// What the request is about is over, for good.
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    UpgradeRequired(String),
    /// The request is well formed, but its content cannot be taken.
    #[error("{0}")]
    Unprocessable(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("this address has sent too many requests; wait as `Retry-After` says, and send them more slowly")]
    TooFrequent,
    /// The same request may well succeed in a moment.
    #[error("{0}")]
    Unavailable(&'static str),
    #[error("the server could not complete this; try again, and if it goes on, give its operator the X-Request-Id")]
    Internal(#[from] anyhow::Error),
}

impl Error {
    pub fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::Invalid(cause.to_string())
    }
}
