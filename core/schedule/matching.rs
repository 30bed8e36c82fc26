//! Whether a node can run a job, and if not, why.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::fleet::{Abilities, Gpu, Health};
use crate::model::{Arch, NodeLabel, ProjectName, SuiteName, Trust};
use crate::suite::Pattern;

/// What a job asks of a node.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Needs {
    pub project: ProjectName,
    pub repository: String,
    pub suite: SuiteName,
    pub arch: Arch,
    pub gpus: u8,
    pub emulator: Option<String>,
    pub labels: BTreeSet<NodeLabel>,
    pub trust: Trust,
}

/// What a node has for jobs.
#[derive(Debug, Clone, Copy)]
pub struct Offer<'a> {
    /// The one project that its token is good for, or `None` for all.
    pub project: Option<&'a ProjectName>,
    pub abilities: &'a Abilities,
    pub gpus: &'a [Gpu],
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Presence {
    Online,
    /// An admin has told it to take no more work.
    Drained,
    /// Its daemon is finishing its jobs in order to exit.
    Stopping,
    Offline,
}

/// What keeps a job from a node, from the furthest miss to the nearest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Project,
    Arch,
    Emulator,
    Suite,
    Labels,
    Trust,
    TooFewGpus,
    Offline,
    Drained,
    Quarantined,
}

impl Obstacle {
    /// Whether it takes another node, or other options, to remove it.
    pub fn is_lasting(self) -> bool {
        self < Self::Offline
    }

    /// Says why a job waits, given that no node comes closer than this.
    pub fn explain(self, needs: &Needs) -> String {
        let Needs { suite, arch, gpus, .. } = needs;
        match self {
            Self::Project => "no node takes this project's jobs; start `gfxboard-agent daemon` on one".to_owned(),
            Self::Arch => format!("no node has a {arch} GPU"),
            Self::Emulator => {
                format!("no node has the emulator {} for {arch}", needs.emulator.as_deref().unwrap_or_default())
            }
            Self::Suite => format!("no node for {arch} takes the suite {suite}"),
            Self::Labels => {
                let labels: Vec<_> = needs.labels.iter().map(NodeLabel::as_str).collect();
                format!("no node for {arch} has the labels {}", labels.join(", "))
            }
            Self::Trust => format!("the commit is untrusted, and no node for {arch} takes untrusted work"),
            Self::TooFewGpus => format!("no node has {gpus} {arch} GPUs"),
            Self::Offline => "every node that could run it is offline".to_owned(),
            Self::Drained => "the nodes that could run it are drained or stopping".to_owned(),
            Self::Quarantined => format!("the {arch} GPUs that could run it are quarantined"),
        }
    }
}

impl Offer<'_> {
    /// Whether the node could run the job once its GPUs are free.
    pub fn check(&self, needs: &Needs) -> Result<(), Obstacle> {
        let Abilities { labels, suites, repositories, emulators, untrusted, .. } = self.abilities;
        let require = |holds: bool, obstacle| if holds { Ok(()) } else { Err(obstacle) };
        let of_arch = || self.gpus.iter().filter(|gpu| gpu.arch == needs.arch);

        require(self.project.is_none_or(|only| *only == needs.project), Obstacle::Project)?;
        require(Pattern::admit(repositories, &needs.repository), Obstacle::Project)?;
        require(needs.gpus == 0 || of_arch().next().is_some(), Obstacle::Arch)?;
        let has_emulator = |name: &String| emulators.iter().any(|own| own.name == *name && own.arch == needs.arch);
        require(needs.emulator.as_ref().is_none_or(has_emulator), Obstacle::Emulator)?;
        require(Pattern::admit(suites, needs.suite.as_str()), Obstacle::Suite)?;
        require(needs.labels.iter().all(|label| labels.contains(label)), Obstacle::Labels)?;
        require(needs.trust == Trust::Trusted || *untrusted, Obstacle::Trust)?;
        require(of_arch().count() >= needs.gpus.into(), Obstacle::TooFewGpus)?;
        require(self.presence != Presence::Offline, Obstacle::Offline)?;
        require(self.presence == Presence::Online, Obstacle::Drained)?;
        let healthy = of_arch().filter(|gpu| gpu.health == Health::Healthy);
        require(healthy.count() >= needs.gpus.into(), Obstacle::Quarantined)
    }
}

/// Whether any of the nodes could run the job, or else what stops the one that comes closest.
pub fn closest<'a>(needs: &Needs, offers: impl IntoIterator<Item = Offer<'a>>) -> Result<(), Obstacle> {
    let mut nearest = Obstacle::Project;
    for offer in offers {
        match offer.check(needs) {
            Ok(()) => return Ok(()),
            Err(obstacle) => nearest = nearest.max(obstacle),
        }
    }
    Err(nearest)
}
