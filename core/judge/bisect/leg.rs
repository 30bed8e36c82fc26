//! One search between two commits of one repository, in terms of commits and jobs.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::search::FIRST_REPEAT;
use super::{Conclusion, Search};
use crate::api::BisectProbe;
use crate::api::fleet::{Survey, Surveyed};
use crate::model::{CommitId, JobId, JobSpec};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leg {
    /// A probe of the bad end. If it has pins, the search is in the last one's submodule.
    spec: JobSpec,
    since: CommitId,
    /// It comes with the first probe's result.
    pub survey: Option<Survey>,
    pub probes: Vec<BisectProbe>,
}

impl Leg {
    pub(super) fn new(bad: JobSpec, good: CommitId) -> Self {
        Self { spec: bad, since: good, survey: None, probes: Vec::new() }
    }

    /// What all of its probes have in common.
    pub fn spec(&self) -> &JobSpec {
        &self.spec
    }

    pub fn submodule(&self) -> Option<&str> {
        self.spec.pins.last().map(|pin| pin.path.as_str())
    }

    pub fn good(&self) -> &CommitId {
        self.survey.as_ref().map_or(&self.since, |survey| &survey.base)
    }

    pub fn bad(&self) -> &CommitId {
        self.spec.pins.last().map_or(&self.spec.commit, |pin| &pin.commit)
    }

    /// The commits that may be the first bad one. There are none until both ends are confirmed.
    pub fn suspects(&self) -> &[Surveyed] {
        let Some(search) = self.search() else { return &[] };
        match (search.conclusion(), search.suspects()) {
            (None | Some(Conclusion::Broke(_)), range) if *range.start() > 0 => self.commits_in(&range),
            _ => &[],
        }
    }

    /// The jobs that have yet to give a result, each with its commit.
    pub fn awaited(&self) -> impl Iterator<Item = (JobId, &CommitId)> {
        self.probes.iter().filter(|probe| probe.result.is_none()).filter_map(|probe| Some((probe.job?, &probe.commit)))
    }

    /// The jobs to queue, each with its commit, so that at most `width` are under way.
    pub fn next(&self, width: usize) -> Vec<(CommitId, JobSpec)> {
        let Some(search) = self.search() else {
            let first = JobSpec { repeat: FIRST_REPEAT, survey_since: Some(self.since.clone()), ..self.spec.clone() };
            return Vec::from_iter(self.probes.is_empty().then(|| (self.bad().clone(), first)));
        };
        let under_way: Vec<_> = self.awaited().filter_map(|(_, commit)| self.place_of(commit)).collect();
        let probes = search.next(&under_way, width).into_iter();
        let placed = probes.filter_map(|probe| Some((self.line().nth(probe.at)?, probe.repeat)));
        placed.map(|(commit, repeat)| (commit.clone(), JobSpec { repeat, ..self.spec_at(commit) })).collect()
    }

    pub(super) fn spec_at(&self, commit: &CommitId) -> JobSpec {
        let mut spec = self.spec.clone();
        spec.pins.last_mut().map_or(&mut spec.commit, |pin| &mut pin.commit).clone_from(commit);
        spec
    }

    pub(super) fn search(&self) -> Option<Search> {
        let mut search = Search::new(self.survey.as_ref()?.commits.len());
        for probe in &self.probes {
            match (self.place_of(&probe.commit).zip(probe.result), probe.job) {
                (Some((at, result)), Some(_)) => search.observe(at, result),
                (Some((at, result)), None) => search.reuse(at, result),
                (None, _) => {}
            }
        }
        Some(search)
    }

    pub(super) fn commits_in(&self, places: &RangeInclusive<usize>) -> &[Surveyed] {
        let commits = self.survey.as_ref().map_or_default(|survey| survey.commits.as_slice());
        commits.get(places.start().saturating_sub(1)..*places.end()).unwrap_or_default()
    }

    fn line(&self) -> impl Iterator<Item = &CommitId> {
        self.survey
            .iter()
            .flat_map(|survey| std::iter::once(&survey.base).chain(survey.commits.iter().map(|it| &it.id)))
    }

    fn place_of(&self, commit: &CommitId) -> Option<usize> {
        self.line().position(|other| other == commit)
    }
}
