//! The variables through which a definition's commands learn about their job.

pub const ARCH: &str = "GFXBOARD_ARCH";
pub const BUILD_DIR: &str = "GFXBOARD_BUILD_DIR";
pub const RESULTS_DIR: &str = "GFXBOARD_RESULTS_DIR";
pub const SOURCE_DIR: &str = "GFXBOARD_SOURCE_DIR";
pub const SUITE_DIR: &str = "GFXBOARD_SUITE_DIR";
pub const TEMP_DIR: &str = "GFXBOARD_TEMP_DIR";
