//! Which waiting job a node gets.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Needs, Offer};
use crate::model::{Arch, JobId, NodeName, Priority};

/// A job as the queue sees it.
#[derive(Debug, Clone)]
pub struct Waiting {
    pub id: JobId,
    pub needs: Needs,
    pub priority: Priority,
    /// When it was first queued. A failed try does not cost a job its place.
    pub queued_at: Timestamp,
    pub shun: Option<Shun>,
    pub reservation: Option<Reservation>,
}

/// Nodes that failed at a job, and so do not get it again for a while.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shun {
    pub nodes: Vec<NodeName>,
    pub until: Timestamp,
}

/// A node that is letting its GPUs fall idle until a job that needs several can start.
#[derive(Debug, Clone)]
pub struct Reservation {
    pub node: NodeName,
    pub until: Timestamp,
}

impl Waiting {
    /// The least goes first. A priority is a head start, so that every job in time outranks all that arrive later.
    pub fn rank(&self) -> (Timestamp, JobId) {
        let head_start = SignedDuration::from_hours(match self.priority {
            Priority::Background => 0,
            Priority::Nightly => 8,
            Priority::Branch => 10,
            Priority::PullRequest => 11,
            Priority::MergeQueue => 12,
        });
        (self.queued_at - head_start, self.id)
    }

    pub fn reserved_by(&self, now: Timestamp) -> Option<&NodeName> {
        self.reservation.as_ref().filter(|reservation| reservation.until > now).map(|reservation| &reservation.node)
    }

    pub fn shuns(&self, node: &NodeName, now: Timestamp) -> bool {
        self.shun.as_ref().is_some_and(|shun| shun.until > now && shun.nodes.contains(node))
    }
}

/// A node that is asking for work.
#[derive(Debug, Clone, Copy)]
pub struct Claimant<'a> {
    pub name: &'a NodeName,
    pub offer: Offer<'a>,
    /// The arch of each free GPU.
    pub free: &'a [Arch],
    /// Whether it has no room for a job that leases no GPU.
    pub gpu_jobs_only: bool,
}

#[derive(Debug, Default)]
pub struct Choice<'a> {
    pub take: Option<&'a Waiting>,
    /// The jobs for which the node keeps its free GPUs, at most one for each arch.
    pub reserve: Vec<&'a Waiting>,
}

/// Picks from a queue in the order of [`Waiting::rank`].
///
/// Small jobs overtake one that needs more GPUs than are free, until it has waited for `patience`. Then one node, and
/// only one, stops giving that arch's GPUs to later jobs.
pub fn choose<'a>(
    claimant: Claimant<'_>,
    queue: impl IntoIterator<Item = &'a Waiting>,
    now: Timestamp,
    patience: SignedDuration,
) -> Choice<'a> {
    let mut choice = Choice::default();
    for job in queue {
        let Needs { arch, gpus, .. } = &job.needs;
        let free = claimant.free.iter().filter(|free| *free == arch).count();
        let is_out_of_reach = match gpus {
            0 => claimant.gpu_jobs_only,
            _ => free == 0 || choice.reserve.iter().any(|held| held.needs.arch == *arch),
        };
        if is_out_of_reach || job.shuns(claimant.name, now) || claimant.offer.check(&job.needs).is_err() {
            continue;
        }
        if free >= usize::from(*gpus) {
            choice.take = Some(job);
            break;
        }
        if now.duration_since(job.queued_at) >= patience
            && job.reserved_by(now).is_none_or(|node| node == claimant.name)
        {
            choice.reserve.push(job);
        }
    }
    choice
}
