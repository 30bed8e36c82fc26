//! Why a file was refused.

use std::io;

use super::limits;

/// A file that could not be read. Nothing of it has been added to the run.
#[derive(Debug, thiserror::Error)]
#[error("{} {cause}", file.escape_debug())]
pub struct ReadError {
    pub file: String,
    pub cause: Cause,
}

/// The rest of a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(
        "is not a test report. Give the XML, JSON or console output of GoogleTest, lit or CTest, a DejaGnu .sum, \
         JUnit XML or gfxboard's JSON, in UTF-8 or in UTF-16 with a byte order mark"
    )]
    NoReport,
    #[error("is an archive. Unpack it, and give the reports that it holds")]
    Archive,
    #[error("is empty. Check that the tests ran, and that this is the file they wrote")]
    Empty,
    #[error("lists tests and holds no results. Run the tests without --gtest_list_tests")]
    Listing,
    #[error("is malformed: {0}. Give the file as its tool wrote it")]
    Malformed(String),
    #[error("is past a limit: {0}")]
    Limit(#[from] Limit),
    #[error("could not be read: {0}")]
    Io(io::Error),
}

/// One of the [`limits`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("a run's files may unpack to {} MiB. Leave out the logs, or split the suite", limits::UNPACKED_BYTES >> 20)]
    Unpacked,
    #[error("a run may hold {} results. Split the suite", limits::RESULTS)]
    Results,
    #[error("a run may hold {} reports. Split the suite", limits::REPORTS)]
    Reports,
    #[error("a name may be {} bytes long. Give the test a shorter one", limits::NAME_BYTES)]
    Name,
    #[error("a run's test names may take {} MiB. Split the suite", limits::ALL_NAMES_BYTES >> 20)]
    AllNames,
    #[error("a report may nest {} levels deep. Flatten it", limits::NESTING)]
    Nesting,
    #[error("one XML tag or JSON result may take {} MiB. Shorten its messages", limits::ITEM_BYTES >> 20)]
    Item,
}

/// Why a reader stopped before the end of a document.
#[derive(Debug)]
pub(super) enum Stop {
    /// The document is cut short or damaged here. What came before still counts.
    Broken(String),
    Refused(Cause),
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::Refused(limit.into())
    }
}
