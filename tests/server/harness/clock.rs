//! Programs whose clocks are wrong.
//!
//! libfaketime would leave a semaphore behind for each process that a test kills, and fail when its id came again.

use std::process::Command;
use std::sync::LazyLock;

use super::succeed;

static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let library = format!("{}/clock.so", env!("CARGO_TARGET_TMPDIR"));
    // Another run of the tests may have it loaded, so it is replaced whole.
    let built = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().into_temp_path();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/server/harness/clock.c");
    succeed(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&built));
    built.persist(&library).unwrap();
    library
});

/// The variables that set a program's clock off by so many seconds.
pub fn clock_off_by(seconds: i64) -> Vec<(String, String)> {
    vec![("LD_PRELOAD".to_owned(), LIBRARY.clone()), ("CLOCK_OFFSET".to_owned(), seconds.to_string())]
}
