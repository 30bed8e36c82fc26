//! What a suite does, in the order in which it happens: probes, prerequisites, build steps and test steps.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Limit, Script, Variable};

/// Finds something out about the checkout or the node. It changes nothing, since dry runs and `doctor` call it too.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The variable in which every later command finds what this one printed.
    pub name: Variable,
    /// If this fails, the run is `infra_error` with what it printed.
    pub run: Script,
    /// Makes a value that is not empty the variant tag of this name.
    pub tag: Option<Variable>,
    /// Records a value that is not empty in the run's environment under this name.
    pub record: Option<Variable>,
    /// Whether each value gets a build directory of its own.
    #[serde(default)]
    pub toolchain: bool,
    /// Whether it looks at the checkout, so that `doctor` can only call it when given one.
    #[serde(default)]
    pub in_source: bool,
}

/// Something without which the run is `infra_error`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prerequisite {
    /// What is needed. Without `check`, it is a program to be found on `PATH`.
    pub name: String,
    /// Succeeds if it is there.
    pub check: Option<Script>,
    /// How to get it.
    pub hint: Option<String>,
    /// It is needed only if this succeeds.
    pub when: Option<Script>,
    /// Whether it is part of the checkout, so that `doctor` can only look for it when given one.
    #[serde(default)]
    pub in_source: bool,
}

/// One command of the build.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildStep {
    /// What progress and messages call the step.
    pub name: Option<String>,
    /// The first command that fails ends the run, which keeps the first errors that were printed.
    pub run: Script,
    /// The state of the run if the step fails.
    #[serde(default)]
    pub on_failure: BuildFailure,
    /// The step is taken only if this succeeds.
    pub when: Option<Script>,
    /// Every file or folder that the step reads, as globs that are relative to the source or start with a `$VARIABLE`.
    /// While they stay unchanged the step is not repeated. Leave it out for a tool that tracks its own inputs.
    #[serde(default)]
    pub inputs: Vec<String>,
}

/// Whose fault it is when a build step fails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BuildFailure {
    /// The checkout's.
    #[default]
    BuildFailed,
    /// The node's: the step fetches something, or checks that a configure step found what it needs.
    InfraError,
}

/// One command that runs tests.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestStep {
    /// What progress and messages call the step.
    pub name: Option<String>,
    pub framework: Framework,
    /// Starts the framework. The agent's arguments go where it says `"$@"`, or else at its end.
    pub run: Script,
    /// The step is taken only if this succeeds.
    pub when: Option<Script>,
    /// Prints what to run, one on each line: DejaGnu's scripts, or the names of another framework's tests.
    pub list: Option<Script>,
    /// Goes before each test's name, as `[scope] name`, to tell it from another step's test of that name.
    pub scope: Option<String>,
    /// How many GPUs this step needs, if not the suite's number.
    pub gpus: Option<u8>,
    /// How long one test may take: for `dejagnu` one script, and for `junit` the whole command.
    pub case_timeout: Option<Limit>,
    /// How long the command may print nothing. The default is `case_timeout` and a minute, or else 30 minutes.
    pub silence_timeout: Option<Limit>,
    /// How many more attempts a failed test gets, if not the suite's number.
    pub retries: Option<u8>,
    /// Variables for this step, with literal values.
    #[serde(default)]
    pub env: BTreeMap<Variable, String>,
}

/// The tool that runs a step's tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Framework {
    Gtest,
    Lit,
    Dejagnu,
    Ctest,
    Pytest,
    /// Any command that writes reports into `$GFXBOARD_RESULTS_DIR`.
    Junit,
}
