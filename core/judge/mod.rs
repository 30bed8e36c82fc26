//! Pure decisions about runs.

mod change;
mod comparison;

pub use change::{Change, Namesakes};
pub use comparison::{Comparison, Difference};
