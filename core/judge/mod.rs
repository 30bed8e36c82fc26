//! Pure decisions about runs: what changed, what is flaky, and whose fault a failure is.

pub mod bisect;
mod changes;
mod comparison;
mod correlation;
mod finding;
pub mod flakiness;
pub mod incident;
mod known_issue;
mod signature;
mod slowdown;
mod spread;
mod verdict;

#[cfg(test)]
mod tests;

pub use changes::{Change, Changes};
pub use comparison::{Comparison, Difference};
use correlation::is_software;
pub use correlation::{Correlation, Shift, correlate, shifts, upgrade};
pub use finding::{Finding, FindingKind, Reason, Subject};
pub use known_issue::{KnownIssue, VariantFilter};
pub use signature::Signature;
pub use slowdown::{SLOWDOWN_LEAST_MS, SLOWDOWN_RUNS, Slowdown, slowdown};
pub use spread::{Spread, disagreements, spread};
pub use verdict::{Acceptance, Case, Conclusion, Obstacle, Side, Verdict};
