//! GoogleTest's XML, JSON and console output.

pub mod console;
pub mod json;
mod launch;
pub mod marker;
pub mod record;
mod transcript;

const DISABLED: &str = "It is disabled.";
const BLOCKED: &str = "It never started: a set-up failed or gave up, or the run was stopped early.";

/// Names a failure outside any test, alike for every format. An empty suite stands for the global environment.
fn fault_name(suite: &str) -> String {
    match suite {
        "" => "Global test environment".to_owned(),
        _ => format!("{suite}: SetUpTestSuite or TearDownTestSuite"),
    }
}
