//! Works out what a job will do on this node, without building or testing anything.

use std::path::PathBuf;

use gfxboard::model::{Arch, Environment, InvalidLabel, Pair, Tags, Variant};
use gfxboard::suite::{BuildStep, Prerequisite, Probe, TestStep};

use super::fingerprint::Fingerprint;
use super::job::{Job, JobError};
use super::process::Ending;
use super::shell::Shell;
use super::target::{self, Demand, Target, join};
use super::variables;

/// Variables and programs that choose a compiler, whether or not a definition names them.
const TOOLCHAIN_VARIABLES: [&str; 8] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "ROCM_PATH", "CUDA_HOME"];
const TOOLCHAIN_PROGRAMS: [&str; 2] = ["cc", "c++"];

/// Whether the job's source is a checkout of the suite's project.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checkout {
    Present,
    /// Only what concerns the node is looked at.
    Absent,
}

pub struct Plan<'a> {
    pub variant: Variant,
    /// Each reason why the job cannot run here.
    pub obstacles: Vec<String>,
    /// How many of the node's GPUs the tests get.
    pub gpus: u8,
    /// What the probes recorded.
    pub(super) environment: Environment,
    pub(super) shell: Shell,
    pub(super) build_steps: Vec<&'a BuildStep>,
    pub(super) test_steps: Vec<&'a TestStep>,
    toolchain: Fingerprint,
}

impl<'a> Plan<'a> {
    pub async fn make(job: &Job<'a>, checkout: Checkout) -> Result<Self, JobError> {
        let mut plan = Self {
            variant: Variant { arch: Arch::cpu(), tags: job.options.tags.clone() },
            obstacles: Vec::new(),
            gpus: 0,
            environment: Environment::new(),
            shell: Shell::new(job),
            build_steps: Vec::new(),
            test_steps: Vec::new(),
            toolchain: Fingerprint::default(),
        };
        plan.set_variables(job)?;

        // Probes may ask about the arch, and may then show that no step needs a GPU after all.
        let needs = |step: &TestStep| step.gpus.unwrap_or(job.definition.gpus);
        let possible_needs = job.definition.test_steps.iter().map(needs);
        plan.aim(job, possible_needs.clone().max()).or_else(|_| plan.aim(job, possible_needs.clone().min()))?;
        let survey = plan.survey(job, checkout).await;
        let needed = plan.test_steps.iter().copied().map(needs).max().or_else(|| possible_needs.min());
        let obstacle = plan.aim(job, needed)?;

        plan.obstacles.splice(..0, obstacle.into_iter().chain(survey.err()));
        Ok(plan)
    }

    /// The build directory for this suite, checkout, variant and toolchain.
    pub(super) fn build_path(&self, job: &Job<'_>) -> PathBuf {
        let mut key = self.toolchain.clone();
        key.add((&job.source, &self.variant.tags, job.node.environment().get("rocm")));
        key.add(TOOLCHAIN_VARIABLES.map(|name| self.shell.get(name)));
        TOOLCHAIN_PROGRAMS.iter().filter_map(|name| self.shell.find_program(name)).for_each(|path| key.add_file(&path));
        job.workspace.build_path(&job.definition.name, &self.variant.arch, key)
    }

    fn set_variables(&mut self, job: &Job<'_>) -> Result<(), JobError> {
        let definition = job.definition;
        self.shell.set(variables::SOURCE_DIR, &job.source);
        if let Some(folder) = job.workspace.helpers(definition)? {
            self.shell.set(variables::SUITE_DIR, folder);
        }
        definition.env.iter().for_each(|(name, value)| self.shell.set(name.as_str(), value));
        self.variant.tags.extend(definition.tags.clone());
        if let Some(emulator) = job.emulator() {
            insert(&mut self.variant.tags, Variant::EMULATOR_TAG, &emulator.name)?;
        }

        if let Some(name) = job.options.params.keys().find(|name| !definition.params.contains_key(name)) {
            let known = if definition.params.is_empty() { "none".to_owned() } else { join(definition.params.keys()) };
            return Err(JobError::UnknownParam { name: name.clone(), known });
        }
        for (name, param) in &definition.params {
            let value = job.options.params.get(name).unwrap_or(&param.default);
            self.shell.set(name.as_str(), value);
            if *value == param.default {
                continue;
            }
            if !param.values.is_empty() && !param.values.contains(value) {
                let others = param.values.iter().filter(|value| **value != param.default);
                let allowed = join([&param.default].into_iter().chain(others));
                return Err(JobError::ParamValue { name: name.clone(), value: value.clone(), allowed });
            }
            if param.tag {
                insert(
                    &mut self.variant.tags,
                    name.as_str(),
                    if value.is_empty() { Variant::EMPTY_VALUE } else { value },
                )?;
            }
        }
        Ok(())
    }

    /// Settles the arch for a number of GPUs, and returns why the node cannot provide them, if so.
    fn aim(&mut self, job: &Job<'_>, gpus: Option<u8>) -> Result<Option<String>, JobError> {
        let (emulator, gpus) = (job.emulator(), gpus.unwrap_or_default());
        let demand = Demand { definition: job.definition, emulator, arch: job.options.arch.as_ref(), gpus };
        let archs: Vec<_> = job.node.gpus.iter().filter_map(|gpu| gpu.arch.clone()).collect();
        let Target { arch, obstacle } = target::choose(demand, &archs)?;
        self.shell.set(variables::ARCH, arch.as_str());
        self.gpus = if emulator.is_some() || arch == Arch::cpu() { 0 } else { gpus };
        self.variant.arch = arch;
        Ok(obstacle)
    }

    /// Runs the definition's probes, checks and conditions. An error is an obstacle that hides any further ones.
    async fn survey(&mut self, job: &Job<'a>, checkout: Checkout) -> Result<(), String> {
        let definition = job.definition;
        let can_see = |in_source: bool| checkout == Checkout::Present || !in_source;
        for probe in definition.probes.iter().filter(|probe| can_see(probe.in_source)) {
            self.probe(probe).await.map_err(|how| format!("the probe for {} {how}", probe.name))?;
        }
        for prerequisite in definition.prerequisites.iter().filter(|prerequisite| can_see(prerequisite.in_source)) {
            if self.shell.holds(prerequisite.when.as_ref()).await? {
                self.require(prerequisite).await;
            }
        }
        if checkout == Checkout::Absent {
            return Ok(());
        }

        for step in &definition.build_steps {
            if self.shell.holds(step.when.as_ref()).await? {
                self.build_steps.push(step);
            }
        }
        for step in &definition.test_steps {
            if self.shell.holds(step.when.as_ref()).await? {
                self.test_steps.push(step);
            }
        }
        if self.test_steps.is_empty() { Err("no test step's `when` holds here".to_owned()) } else { Ok(()) }
    }

    async fn probe(&mut self, probe: &Probe) -> Result<(), String> {
        let value = self.shell.ask(&probe.run).await?.value()?;
        for (key, pairs) in [(&probe.tag, &mut self.variant.tags), (&probe.record, &mut self.environment)] {
            if let Some(key) = key.as_ref().filter(|_| !value.is_empty()) {
                insert(pairs, key.as_str(), &value).map_err(|error| format!("gave no usable value: {error}"))?;
            }
        }
        if probe.toolchain {
            self.toolchain.add(&value);
        }
        self.shell.set(probe.name.as_str(), value);
        Ok(())
    }

    async fn require(&mut self, Prerequisite { name, check, hint, .. }: &Prerequisite) {
        let finding = match check {
            None => match self.shell.find_program(name) {
                Some(program) => return self.toolchain.add_file(&program),
                None => " (not on PATH)".to_owned(),
            },
            Some(check) => match self.shell.ask(check).await {
                Ok(answer) if answer.ending == Ending::SUCCESS => return,
                Ok(answer) => answer.last_words().map_or_default(|words| format!(" ({words})")),
                Err(how) => format!(" (its check {how})"),
            },
        };
        let hint = hint.as_ref().map_or_default(|hint| format!(": {hint}"));
        self.obstacles.push(format!("{name} is missing{finding}{hint}"));
    }
}

/// Adds a tag or a fact, if the server would accept it.
fn insert(pairs: &mut Tags, key: &str, value: &str) -> Result<(), InvalidLabel> {
    let Pair { key, value } = format!("{key}:{value}").parse()?;
    pairs.insert(key, value);
    Ok(())
}
