//! Where tests ran: the arch, the tags that split history, and the observations that do not.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::InvalidLabel;
use super::label::{Checked, label, slug};

label!(
    /// The exact target that ran the code: `gfx942`, `sm_90` or `cpu`. A family of targets is not an arch.
    Arch,
    "an arch",
    arch
);

impl Arch {
    /// The arch of tests that use no GPU.
    pub fn cpu() -> Self {
        Self("cpu".to_owned())
    }

    /// The lanes in a wave as compilers choose by default: 64 up to gfx9, and 32 from gfx10 and on NVIDIA's GPUs.
    pub fn wave_size(&self) -> Option<u8> {
        match self.0.strip_prefix("gfx") {
            Some(version) => Some(if version.starts_with('1') { 32 } else { 64 }),
            None => self.0.starts_with("sm_").then_some(32),
        }
    }
}

fn arch(text: &str) -> Checked {
    const FAMILY_SUFFIXES: [&str; 5] = ["-all", "-dcgpu", "-dgpu", "-igpu", "-generic"];

    if text.contains(':') {
        return Err("give the target alone, such as gfx90a, and a feature such as xnack as a tag");
    }
    let name = slug(text)?.to_ascii_lowercase();
    let is_family = name.strip_prefix("gfx").is_some_and(|rest| {
        let version = rest.split('-').next().unwrap_or(rest);
        version.len() < 3 || version.contains('x') || FAMILY_SUFFIXES.iter().any(|suffix| rest.ends_with(suffix))
    });
    if is_family {
        return Err("it names a family; give the exact target that ran the tests, such as gfx942 \
                    (`gfxboard-agent doctor` shows a node's)");
    }
    Ok(name)
}

/// What changes the results expected of an arch, such as an emulator or a compiler.
pub type Tags = BTreeMap<String, String>;

/// What was observed about the node, such as its ROCm version. It never splits history.
pub type Environment = BTreeMap<String, String>;

/// An arch with its tags. History is kept for each variant apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Variant {
    pub arch: Arch,
    pub tags: Tags,
}

impl Variant {
    /// The tag that names the emulator, when no hardware ran the code.
    pub const EMULATOR_TAG: &str = "emulator";
    /// The value of the tag for a parameter that was set to nothing.
    pub const EMPTY_VALUE: &str = "(empty)";

    /// Whether a run of this variant is what a job for another asked for. A suite's probes may have added tags.
    pub fn fulfils(&self, wanted: &Self) -> bool {
        self.arch == wanted.arch
            && self.is_emulated() == wanted.is_emulated()
            && wanted.tags.iter().all(|(key, value)| self.tags.get(key) == Some(value))
    }

    /// Whether the run tested what was installed on its node, in place of the commit's code.
    pub fn tests_installed_product(&self) -> bool {
        self.tags.get("product").is_some_and(|product| product == "installed")
    }

    pub fn is_emulated(&self) -> bool {
        self.tags.contains_key(Self::EMULATOR_TAG)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.arch)?;
        self.tags.iter().try_for_each(|(key, value)| write!(formatter, " {key}:{value}"))
    }
}

/// One tag or one fact of the environment, written `KEY:VALUE`.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct Pair {
    pub key: String,
    pub value: String,
}

impl FromStr for Pair {
    type Err = InvalidLabel;

    fn from_str(text: &str) -> Result<Self, InvalidLabel> {
        let invalid = |rule| InvalidLabel::new(text, "a KEY:VALUE pair", rule);
        let (key, value) = text.split_once(':').ok_or_else(|| invalid("write it like `compiler:clang`"))?;
        if !(1..=256).contains(&value.len()) || value.contains(char::is_control) {
            return Err(invalid("the value is one line of 1 to 256 bytes"));
        }
        Ok(Self { key: slug(key).map_err(invalid)?.to_ascii_lowercase(), value: value.to_owned() })
    }
}

impl From<Pair> for (String, String) {
    fn from(Pair { key, value }: Pair) -> Self {
        (key, value)
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.key, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_targets_are_archs_even_when_unknown() {
        for name in ["gfx90a", "gfx942", "gfx1151", "gfx1250-strict", "sm_90", "cpu", "x86-64", "xe2"] {
            assert_eq!(name.parse::<Arch>().unwrap().as_str(), name);
        }
        assert_eq!("GFX90A".parse::<Arch>(), "gfx90a".parse());
    }

    #[test]
    fn families_are_not_archs() {
        for name in ["gfx94X", "gfx94X-dcgpu", "gfx950-dcgpu", "gfx110X-all", "gfx9", "gfx11", "gfx10-3-generic"] {
            assert!(name.parse::<Arch>().unwrap_err().to_string().contains("family"), "{name}");
        }
    }

    #[test]
    fn a_pair_splits_at_its_first_colon() {
        let pair: Pair = "image:ubuntu:24.04".parse().unwrap();
        assert_eq!((pair.key.as_str(), pair.value.as_str()), ("image", "ubuntu:24.04"));
    }
}
