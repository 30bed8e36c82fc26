//! How much one run may hold.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

// Past these, input is refused.

/// The size of all the files of a run, unpacked.
pub const UNPACKED_BYTES: u64 = 1536 * MIB as u64;
/// Results in a run, counting each attempt and each file that mentions one.
pub const RESULTS: usize = 2_500_000;
/// Reports in a run, counting each launch in a console log.
pub const REPORTS: usize = 100_000;
/// The length of one test's or group's name.
pub const NAME_BYTES: usize = 16 * KIB;
/// The length of all names together.
pub const ALL_NAMES_BYTES: usize = 512 * MIB;
/// The depth of XML elements and of JSON values.
pub const NESTING: usize = 64;
/// The size of an XML tag with its attributes, and of one result in native JSON.
pub const ITEM_BYTES: usize = 16 * MIB;

// Past these, text is shortened and every result is kept.

/// A test's message, of which the head and tail are kept.
pub const MESSAGE_BYTES: usize = 4 * KIB;
/// A test's output, of which the head and tail are kept.
pub const OUTPUT_BYTES: usize = 16 * KIB;
/// The messages and output of a run. Past half of this only short messages are kept, and past all of it no text.
pub const RUN_TEXT_BYTES: usize = 96 * MIB;
/// Gaps in a run, and likewise failures outside any test.
pub const FACTS: usize = 1000;
