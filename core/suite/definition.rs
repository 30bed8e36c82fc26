//! The top level of a `suite.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    BuildStep, CheckoutRules, Limit, Pattern, Prerequisite, Probe, Rewrite, Rules, Script, TestStep, Variable, values,
};
use crate::model::{Arch, SuiteName, Tags, Variant};

/// How a suite is built and run, and how its results are read.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "gfxboard suite definition")]
pub struct Definition {
    /// The name under which results are kept.
    pub name: SuiteName,
    /// One line on what the suite tests.
    #[serde(default)]
    pub description: String,
    /// How many GPUs to lease. With none, the tests see no GPU and their arch is `cpu`.
    #[serde(default)]
    pub gpus: u8,
    /// Whether the tests run anyway, as `cpu`, on a node that has no GPU for them and was asked for none.
    #[serde(default)]
    pub gpu_optional: bool,
    /// The archs that the suite can run on, such as `gfx9*`. The default is all.
    #[serde(default)]
    pub archs: Vec<Pattern>,
    /// The run is `empty` unless each pattern matches a test, and all that it matches executed.
    #[serde(default)]
    pub must_run: Vec<Pattern>,
    /// Where nothing is expected to execute, and why.
    #[serde(default)]
    pub expect_empty: Vec<ExpectEmpty>,
    /// The paths that a change must touch for the suite to matter, such as `projects/rccl/*`. The default is all.
    #[serde(default)]
    pub paths: Vec<Pattern>,
    /// How long the build and the tests may take together. The default is 4 hours.
    #[serde(default = "default_timeout")]
    pub timeout: Limit,
    /// How many more attempts a failed test gets.
    #[serde(default)]
    pub retries: u8,
    /// Variant tags that every run carries.
    #[serde(default, deserialize_with = "values::tags")]
    pub tags: Tags,
    /// Variables for every command, with literal values.
    #[serde(default)]
    pub env: BTreeMap<Variable, String>,
    /// Variables that `run --param` can set.
    #[serde(default)]
    pub params: BTreeMap<Variable, Param>,
    #[serde(default)]
    pub checkout: CheckoutRules,
    /// Makes every run an emulated one.
    pub emulator: Option<Emulator>,
    #[serde(default, rename = "rewrite")]
    pub rewrites: Vec<Rewrite>,
    #[serde(default, rename = "probe")]
    pub probes: Vec<Probe>,
    #[serde(default, rename = "require")]
    pub prerequisites: Vec<Prerequisite>,
    #[serde(default, rename = "build")]
    pub build_steps: Vec<BuildStep>,
    #[serde(rename = "test", deserialize_with = "values::non_empty")]
    #[schemars(length(min = 1))]
    pub test_steps: Vec<TestStep>,

    /// The file as its author wrote it.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub origin: Origin,
}

fn default_timeout() -> Limit {
    Limit::minutes(4 * 60)
}

/// Archs on which an `empty` run is no surprise.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectEmpty {
    #[serde(deserialize_with = "values::non_empty")]
    pub archs: Vec<Pattern>,
    /// Leaves out variants that have any of these tags, such as that of a parameter that widens the suite.
    #[serde(default)]
    pub unless_tagged: Vec<String>,
    pub reason: String,
}

/// A variable that whoever starts a run can set.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Param {
    pub default: String,
    #[serde(default)]
    pub description: String,
    /// The values that it can take besides the default. Without this, any.
    #[serde(default)]
    pub values: Vec<String>,
    /// Whether a value other than the default is a variant tag, and so has a history of its own. Turn this off only
    /// where the value cannot change which tests run or how they end.
    #[serde(default = "tagged_by_default")]
    pub tag: bool,
}

fn tagged_by_default() -> bool {
    true
}

/// What stands in for a GPU.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Emulator {
    /// The value of the run's `emulator` tag.
    pub name: String,
    /// The target that it emulates.
    pub arch: Arch,
    /// The start of a command that runs the rest of its arguments under the emulator. Every test step goes through
    /// it. Leave it out if the steps start the emulator themselves.
    pub launcher: Option<Script>,
    /// Multiplies each step's `case_timeout` and `silence_timeout`.
    pub slowdown: Option<NonZeroU8>,
}

/// Where a definition, and the helper files beside it, came from.
#[derive(Debug, Clone, Default)]
pub enum Origin {
    #[default]
    Text,
    BuiltIn(&'static include_dir::Dir<'static>),
    /// An absolute path.
    File(PathBuf),
}

impl std::str::FromStr for Definition {
    type Err = toml::de::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self { text: text.to_owned(), ..toml::from_str(text)? })
    }
}

impl Definition {
    pub fn rules(&self) -> Rules<'_> {
        Rules { rewrites: &self.rewrites, must_run: &self.must_run }
    }

    pub fn supports(&self, arch: &Arch) -> bool {
        self.archs.is_empty() || names(&self.archs, arch)
    }

    /// Whether a tag's value is found on the node.
    pub fn probes_tag(&self, key: &str) -> bool {
        self.probes.iter().filter_map(|probe| probe.tag.as_ref()).any(|tag| tag.as_str().eq_ignore_ascii_case(key))
    }

    /// Why an `empty` run is expected of this variant, if it is.
    pub fn expects_empty(&self, Variant { arch, tags }: &Variant) -> Option<&str> {
        let covers = |entry: &&ExpectEmpty| {
            names(&entry.archs, arch) && !entry.unless_tagged.iter().any(|key| tags.contains_key(key))
        };
        self.expect_empty.iter().find(covers).map(|entry| entry.reason.as_str())
    }
}

fn names(patterns: &[Pattern], arch: &Arch) -> bool {
    patterns.iter().any(|pattern| pattern.matches(arch.as_str()))
}
