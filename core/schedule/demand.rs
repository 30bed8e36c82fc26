//! What it takes for a definition to give a run of one variant.

use std::collections::BTreeMap;

use crate::model::{Arch, InvalidLabel, JobSpec, Pair, Purpose, Trust, Variant};
use crate::suite::Definition;

const MAX_TAGS: usize = 8;
const MAX_LABELS: usize = 16;
const MAX_TESTS: usize = 1000;
const MAX_TEST_BYTES: usize = 4096;
const MAX_REPEAT: u16 = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Demand {
    /// The variant as asked for, with the tags that the definition adds.
    pub variant: Variant,
    pub params: BTreeMap<String, String>,
    pub gpus: u8,
    /// An emulator that the node has to provide.
    pub emulator: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidJob {
    #[error("the suite always runs on {only}, so it cannot run on {wanted}; ask for {only}")]
    OnlyArch { only: Arch, wanted: Arch },
    #[error("the suite does not run on {0}; choose another arch, or change `gpus` or `archs` in its definition")]
    Unsupported(Arch),
    #[error("the suite's tag `{key}` can be {allowed}, not {value:?}")]
    TagValue { key: String, value: String, allowed: String },
    #[error(transparent)]
    Tag(#[from] InvalidLabel),
    #[error("`{0}` has more than {1} values; give fewer")]
    TooMany(&'static str, usize),
    #[error("each of `tests` must be one line of 1 to {MAX_TEST_BYTES} bytes")]
    TestName,
    #[error("`repeat` must be from 1 to {MAX_REPEAT}")]
    Repeat,
    #[error("an agent cannot fetch an abbreviated commit; give the whole id, as `git rev-parse` prints it")]
    ShortCommit,
    #[error("untrusted code never makes a branch run; give `pr`, or the purpose `probe`")]
    UntrustedBranch,
}

/// The one arch that a suite can run on, if it leaves no choice.
pub fn natural_arch(definition: &Definition) -> Option<Arch> {
    let emulated = definition.emulator.as_ref().map(|emulator| emulator.arch.clone());
    emulated.or_else(|| step_gpus(definition).all(|gpus| gpus == 0).then(Arch::cpu))
}

/// Which steps are taken is known only on the node, so a job leases enough for any of them.
fn step_gpus(definition: &Definition) -> impl Iterator<Item = u8> {
    definition.test_steps.iter().map(|step| step.gpus.unwrap_or(definition.gpus))
}

impl Demand {
    /// Any run's variant can be asked for again: the tags that came from parameters set those parameters.
    pub fn new(definition: &Definition, wanted: &Variant) -> Result<Self, InvalidJob> {
        let mut variant = Variant { arch: wanted.arch.clone(), tags: BTreeMap::new() };
        for (key, value) in &wanted.tags {
            let Pair { key, value } = format!("{key}:{value}").parse()?;
            variant.tags.insert(key, value);
        }
        let own = definition.emulator.as_ref().map(|emulator| &emulator.name);
        let emulator = variant.tags.get(Variant::EMULATOR_TAG).filter(|name| Some(*name) != own).cloned();
        if emulator.is_none() {
            variant.tags.extend(own.map(|name| (Variant::EMULATOR_TAG.to_owned(), name.clone())));
        }
        check_arch(definition, &variant.arch, emulator.is_some())?;

        for (key, fixed) in &definition.tags {
            let value = variant.tags.entry(key.clone()).or_insert_with(|| fixed.clone());
            if value != fixed {
                return Err(InvalidJob::TagValue { key: key.clone(), value: value.clone(), allowed: fixed.clone() });
            }
        }
        let params = params(definition, &mut variant)?;
        if variant.tags.len() > MAX_TAGS {
            return Err(InvalidJob::TooMany("tags", MAX_TAGS));
        }
        let is_on_gpus = !variant.is_emulated() && variant.arch != Arch::cpu();
        let gpus = step_gpus(definition).max().filter(|_| is_on_gpus).unwrap_or(0);
        Ok(Self { variant, params, gpus, emulator })
    }
}

fn check_arch(definition: &Definition, wanted: &Arch, node_emulates: bool) -> Result<(), InvalidJob> {
    let can_do_without = definition.gpu_optional || step_gpus(definition).any(|gpus| gpus == 0);
    match natural_arch(definition).filter(|_| !node_emulates) {
        Some(only) if only == *wanted => Ok(()),
        Some(only) => Err(InvalidJob::OnlyArch { only, wanted: wanted.clone() }),
        None if *wanted == Arch::cpu() && can_do_without && !node_emulates => Ok(()),
        None if *wanted != Arch::cpu() && definition.supports(wanted) => Ok(()),
        None => Err(InvalidJob::Unsupported(wanted.clone())),
    }
}

/// A parameter at its default gives no tag, so such a tag is dropped.
fn params(definition: &Definition, variant: &mut Variant) -> Result<BTreeMap<String, String>, InvalidJob> {
    let mut params = BTreeMap::new();
    for (name, param) in definition.params.iter().filter(|(_, param)| param.tag) {
        let key = name.as_str().to_ascii_lowercase();
        let Some(tag) = variant.tags.get(&key) else { continue };
        let value = if tag == Variant::EMPTY_VALUE { String::new() } else { tag.clone() };
        if value == param.default {
            variant.tags.remove(&key);
        } else if param.values.is_empty() || param.values.contains(&value) {
            params.insert(name.to_string(), value);
        } else {
            return Err(InvalidJob::TagValue { key, value, allowed: param.values.join(" or ") });
        }
    }
    Ok(params)
}

impl JobSpec {
    /// Checks what does not depend on the definition.
    pub fn check(&self) -> Result<(), InvalidJob> {
        let is_line = |test: &String| (1..=MAX_TEST_BYTES).contains(&test.len()) && !test.contains(['\0', '\n']);
        let rules = [
            (matches!(self.commit.as_str().len(), 40 | 64), InvalidJob::ShortCommit),
            (self.trust == Trust::Trusted || self.purpose != Purpose::Branch, InvalidJob::UntrustedBranch),
            (self.tests.len() <= MAX_TESTS, InvalidJob::TooMany("tests", MAX_TESTS)),
            (self.labels.len() <= MAX_LABELS, InvalidJob::TooMany("labels", MAX_LABELS)),
            (self.tests.iter().all(is_line), InvalidJob::TestName),
            ((1..=MAX_REPEAT).contains(&self.repeat), InvalidJob::Repeat),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, broken)| Err(broken))
    }
}
