//! Sorts the lines of a console into launches: one after another, one within another's test, or one for each rank.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::LazyLock;

use regex::Regex;

use super::launch::Launch;
use super::marker::{self, Marker};
use super::transcript::Note;
use crate::model::{Results, Status};
use crate::report::Limit;
use crate::report::budget::Budget;
use crate::report::console::Console;
use crate::report::part::Part;

const REPEATING: &str = "Repeating all tests (iteration ";
const SHARDED: &str = "Note: This is test shard ";

/// How far back a test is looked for when its end follows launches that it may have started.
const MOST_NESTED: usize = 16;
/// Ranks past this many are read as if their lines were untagged, or came from launches of their own.
const MOST_RANKS: usize = 1024;

/// How Open MPI, MPICH and Slurm label a rank's lines.
static RANK_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\[[^\] ]{0,80},([0-9]{1,6})\]<std(?:out|err)>: ?|\[([0-9]{1,6})\] | {0,5}([0-9]{1,6}): ?)")
        .expect("the pattern is valid")
});

pub fn opens(line: &str) -> bool {
    line.contains(REPEATING) || line.contains(SHARDED) || Note::parse(line).is_some() || marker::find(line).is_some()
}

#[derive(Default)]
pub struct Reader {
    untagged: Lane,
    ranks: BTreeMap<u32, Lane>,
}

/// The launches of one process's console.
#[derive(Default)]
struct Lane {
    launches: Vec<Launch>,
    /// Those whose test was running when another launch began. Either the test started that one, or it crashed.
    interrupted: Vec<usize>,
    repeating: bool,
    sharded: bool,
}

impl Console for Reader {
    fn line(&mut self, line: &str, budget: &mut Budget) -> Result<(), Limit> {
        // A test's own lines can look tagged, so a rank exists only once it has announced its tests.
        let announces = || line.contains("[==========] ");
        match (!self.ranks.is_empty() || announces()).then(|| split_rank(line)).flatten() {
            Some((rank, line)) if self.ranks.contains_key(&rank) || (announces() && self.ranks.len() < MOST_RANKS) => {
                self.ranks.entry(rank).or_default().line(line, budget)
            }
            _ => self.untagged.line(line, budget),
        }
    }

    fn concluded(&self) -> bool {
        let lane = self.ranks.values().next_back().unwrap_or(&self.untagged);
        lane.launches
            .last()
            .is_none_or(|launch| launch.concluded() || (launch.announced.is_none() && !launch.is_busy()))
    }

    fn finish(self: Box<Self>, budget: &mut Budget) -> Result<Vec<Part>, Limit> {
        let mut parts = self.untagged.finish(budget)?;
        // The ranks of one launch have the same place in their lanes and start with the same test.
        let mut launches: BTreeMap<_, Part> = BTreeMap::new();
        for lane in self.ranks.into_values() {
            for (place, rank) in lane.finish(budget)?.into_iter().enumerate() {
                let key = (place, rank.results.iter().next().map(|test| test.name.to_owned()));
                match launches.get_mut(&key) {
                    Some(launch) => launch.absorb(rank, Results::add_rank),
                    None => drop(launches.insert(key, rank)),
                }
            }
        }
        parts.extend(launches.into_values());
        Ok(parts)
    }
}

fn split_rank(line: &str) -> Option<(u32, &str)> {
    let captures = RANK_TAG.captures(line)?;
    let rank = captures.iter().skip(1).flatten().next()?.as_str().parse().ok()?;
    Some((rank, &line[captures.get(0)?.end()..]))
}

impl Lane {
    fn line(&mut self, line: &str, budget: &mut Budget) -> Result<(), Limit> {
        let Some((before, marker)) = marker::find(line) else {
            self.sharded |= line.starts_with(SHARDED);
            match line.strip_prefix(REPEATING) {
                Some(iteration) => self.repeating = !iteration.starts_with("1)"),
                None => self.current(budget)?.transcript.line(line),
            }
            return Ok(());
        };
        // Any shard may mention a disabled test, whichever shard it belongs to.
        if self.sharded && matches!(marker, Marker::Disabled(_)) {
            return Ok(());
        }
        let current = self.current(budget)?;
        if !before.is_empty() {
            current.transcript.line(before);
        }
        let nested = current.is_busy() && current.ranks == 1;
        match marker {
            Marker::Running(tests)
                if !current.concluded() && current.announced == Some(tests) && current.ranks < MOST_RANKS =>
            {
                current.ranks += 1;
                self.repeating = false;
            }
            Marker::Running(_) if current.announced.is_some() || current.concluded() || nested => self.begin(budget)?,
            Marker::Run(_) if current.concluded() || nested => self.begin(budget)?,
            Marker::End { name, duration_ms, .. } if !current.is_running(name) => {
                let concluded = current.concluded();
                if !self.resume(name) && concluded && duration_ms.is_some() {
                    self.begin_brief(budget)?;
                }
            }
            Marker::Ran(_) if current.concluded() => self.begin_brief(budget)?,
            _ => {}
        }
        self.current(budget)?.mark(marker, budget)
    }

    fn current(&mut self, budget: &mut Budget) -> Result<&mut Launch, Limit> {
        if self.launches.is_empty() {
            self.begin(budget)?;
        }
        Ok(self.launches.last_mut().expect("one has begun"))
    }

    fn begin(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        budget.count_report()?;
        match self.launches.last_mut() {
            Some(last) if last.is_busy() => self.interrupted.push(self.launches.len() - 1),
            Some(last) => last.close(budget)?,
            None => {}
        }
        if self.interrupted.len() > MOST_NESTED {
            self.launches[self.interrupted.remove(0)].close(budget)?;
        }
        self.launches.push(Launch::new(take(&mut self.repeating)));
        Ok(())
    }

    /// With `--gtest_brief` nothing announces a launch, and its first messages have already gone by.
    fn begin_brief(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        let transcript = take(&mut self.current(budget)?.transcript);
        self.begin(budget)?;
        self.current(budget)?.transcript = transcript;
        Ok(())
    }

    /// If `name` is an interrupted test, then the launches since were its children and become part of its output.
    fn resume(&mut self, name: &str) -> bool {
        let mut recent = self.interrupted.iter().rev();
        let Some(&parent) = recent.find(|&&index| self.launches[index].is_running(name)) else { return false };
        self.interrupted.truncate(self.interrupted.partition_point(|&index| index < parent));
        for child in self.launches.split_off(parent + 1) {
            let transcript = &mut self.launches[parent].transcript;
            for test in child.part.results.iter().filter(|test| test.result.status != Status::Pass) {
                transcript.line(&format!("{}: {} {}", test.name, test.result.status.outcome(), test.result.message()));
            }
            child.transcript.into_output().lines().for_each(|line| transcript.line(line));
        }
        true
    }

    fn finish(self, budget: &mut Budget) -> Result<Vec<Part>, Limit> {
        let mut parts: Vec<Part> = Vec::new();
        for launch in self.launches {
            let repeats = launch.repeats;
            match (launch.finish(budget)?, parts.last_mut()) {
                (Some(iteration), Some(earlier)) if repeats => earlier.absorb(iteration, Results::add_attempt),
                (part, _) => parts.extend(part),
            }
        }
        if let Some(last) = parts.last_mut().filter(|_| self.repeating) {
            last.flaw("ends as a repetition begins, so the run was cut short.");
        }
        Ok(parts)
    }
}
