//! Puts commits in order from what clients know of them, so that the server needs no clone.
//!
//! Each commit has a position: its commit time in microseconds, or its arrival time if it came undated, moved as
//! little as it takes for every commit to come after its first parent.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::CommitId;

/// A date further ahead than this comes from a wrong clock, and would hold its commit on top of history.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub id: CommitId,
    /// Its first parent, if a client has named it.
    pub parent: Option<CommitId>,
    pub committed_at: Option<Timestamp>,
    pub position: i64,
}

/// Some of a project's commits, by id.
pub type Commits = HashMap<CommitId, Commit>;

/// What a client says about the commit that it tested.
#[derive(Debug, Clone, Copy)]
pub struct Claim<'a> {
    pub commit: &'a CommitId,
    /// First-parent ancestors, nearest first.
    pub ancestors: &'a [CommitId],
    pub committed_at: Option<Timestamp>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0} would be its own ancestor; give `parents` nearest first, as `git rev-list --first-parent HEAD~` prints them"
)]
pub struct Cycle(pub CommitId);

/// The claimed commits, newest first, joined with what is `known` of them.
///
/// A commit's parent never changes, so the chain ends where the claim departs from what is known.
pub fn chain(claim: Claim<'_>, known: &Commits, now: Timestamp) -> Vec<Commit> {
    let mut chain: Vec<Commit> = Vec::new();
    // `git rev-list` starts with the commit itself.
    let ancestors = claim.ancestors.trim_prefix(std::slice::from_ref(claim.commit));
    for id in std::iter::once(claim.commit).chain(ancestors) {
        if chain.last_mut().is_some_and(|child| child.parent.get_or_insert_with(|| id.clone()) != id) {
            break;
        }
        let unknown = || Commit { id: id.clone(), parent: None, committed_at: None, position: now.as_microsecond() };
        chain.push(known.get(id).cloned().unwrap_or_else(unknown));
    }
    let date = claim.committed_at.filter(|date| date.duration_since(now) <= CLOCK_TOLERANCE);
    if let (tested @ Commit { committed_at: None, .. }, Some(date)) = (&mut chain[0], date) {
        tested.committed_at = Some(date);
        tested.position = date.as_microsecond();
    }
    chain
}

/// Moves the commits of a chain, newest first, until each comes after its parent.
///
/// Undated ancestors give way to their descendants, and descendants to dated ancestors. The caller moves on any
/// children outside the chain. A last commit with a parent outside the chain stays put, to remain after that parent.
pub fn settle(chain: &mut [Commit]) -> Result<(), Cycle> {
    let mut seen = HashSet::new();
    if let Some(repeated) = chain.iter().find(|commit| !seen.insert(&commit.id)) {
        return Err(Cycle(repeated.id.clone()));
    }
    let movable = chain.len() - usize::from(chain.last().is_some_and(|last| last.parent.is_some()));
    for index in 1..movable {
        if chain[index].committed_at.is_none() {
            chain[index].position = chain[index].position.min(chain[index - 1].position - 1);
        }
    }
    for index in (1..chain.len()).rev() {
        chain[index - 1].position = chain[index - 1].position.max(chain[index].position + 1);
    }
    Ok(())
}

/// What a commit's place in a list rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderedBy {
    Ancestry,
    CommitTime,
    Arrival,
}

/// For each of the `listed` commits, newest first, the weakest evidence that sets it beside its neighbours.
pub fn ordered_by(listed: &[&CommitId], known: &Commits) -> Vec<OrderedBy> {
    let mut evidence = vec![OrderedBy::Ancestry; listed.len()];
    for (index, pair) in listed.windows(2).enumerate() {
        let between = match (known.get(pair[0]), known.get(pair[1])) {
            (Some(newer), Some(older)) if descends(newer, older, known) => OrderedBy::Ancestry,
            (Some(newer), Some(older)) if newer.committed_at.and(older.committed_at).is_some() => OrderedBy::CommitTime,
            _ => OrderedBy::Arrival,
        };
        for neighbour in &mut evidence[index..index + 2] {
            *neighbour = between.max(*neighbour);
        }
    }
    evidence
}

fn descends(newer: &Commit, older: &Commit, known: &Commits) -> bool {
    std::iter::successors(Some(newer), |commit| known.get(commit.parent.as_ref()?))
        .take_while(|commit| commit.position >= older.position)
        .any(|commit| commit.id == older.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

    fn id(number: u32) -> CommitId {
        format!("{number:040x}").parse().unwrap()
    }

    fn record(known: &mut Commits, commit: u32, ancestors: &[u32], second: Option<i64>) -> Result<(), Cycle> {
        let ancestors: Vec<_> = ancestors.iter().copied().map(id).collect();
        let committed_at = second.map(|second| Timestamp::constant(second, 0));
        let mut chain = chain(Claim { commit: &id(commit), ancestors: &ancestors, committed_at }, known, NOW);
        settle(&mut chain)?;
        known.extend(chain.into_iter().map(|commit| (commit.id.clone(), commit)));
        Ok(())
    }

    #[test]
    fn ancestry_beats_a_skewed_date() {
        let mut known = Commits::new();
        record(&mut known, 1, &[], Some(500)).unwrap();
        record(&mut known, 2, &[1], Some(100)).unwrap();
        assert!(known[&id(2)].position > known[&id(1)].position);
    }

    #[test]
    fn an_ancestor_takes_its_own_date_once_it_is_tested() {
        let mut known = Commits::new();
        record(&mut known, 9, &[2, 1], Some(900)).unwrap();
        record(&mut known, 5, &[], Some(500)).unwrap();
        record(&mut known, 2, &[1], Some(200)).unwrap();
        assert!([1, 2, 5, 9].map(|commit| known[&id(commit)].position).is_sorted());
    }

    #[test]
    fn a_date_from_a_wrong_clock_is_ignored() {
        let mut known = Commits::new();
        record(&mut known, 1, &[], Some(9_000_000)).unwrap();
        assert_eq!(known[&id(1)].position, NOW.as_microsecond());
    }

    #[test]
    fn a_parent_never_changes() {
        let mut known = Commits::new();
        record(&mut known, 2, &[1], None).unwrap();
        record(&mut known, 2, &[7], None).unwrap();
        assert_eq!(known[&id(2)].parent, Some(id(1)));
        assert!(!known.contains_key(&id(7)));
    }

    #[test]
    fn a_cycle_is_refused() {
        assert_eq!(record(&mut Commits::new(), 1, &[2, 1], None), Err(Cycle(id(1))));
    }

    #[test]
    fn a_gap_in_ancestry_is_labelled_with_its_fallback() {
        let mut known = Commits::new();
        record(&mut known, 9, &[8, 7], Some(900)).unwrap();
        record(&mut known, 7, &[], Some(700)).unwrap();
        record(&mut known, 3, &[], Some(300)).unwrap();
        record(&mut known, 10, &[], None).unwrap();
        assert_eq!(ordered_by(&[&id(9), &id(7), &id(3)], &known), {
            [OrderedBy::Ancestry, OrderedBy::CommitTime, OrderedBy::CommitTime]
        });
        assert_eq!(ordered_by(&[&id(10), &id(9)], &known), [OrderedBy::Arrival; 2]);
    }
}
