//! Nodes, as a caller may see them.

use gfxboard::api::GpuEvent;
use gfxboard::api::fleet::Health;
use gfxboard::model::JobId;
use gfxboard::schedule::Presence;
use jiff::Timestamp;

use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::store::nodes::{self, Node};
use crate::store::{jobs, leases};

pub struct NodeView {
    pub node: Node,
    pub presence: Presence,
    /// Its running jobs that the caller may read.
    pub jobs: Vec<JobId>,
}

/// What could name a project that the caller may not read is taken out.
pub async fn many(app: &App, caller: &Caller, nodes: Vec<Node>) -> Result<Vec<NodeView>> {
    let readable: Vec<_> = caller.projects(&app.store).await?.iter().map(|project| project.id).collect();
    let db = &mut app.store.read().await?;
    let visible: std::collections::HashSet<_> = jobs::live(db, &readable).await?.iter().map(|job| job.id).collect();
    let (open, now) = (leases::open(db, None).await?, Timestamp::now());
    let view = |mut node: Node| {
        if !caller.reads_everything() {
            node.abilities.repositories.clear();
            node.abilities.suites.clear();
            node.gpus.iter_mut().for_each(|gpu| withhold(&mut gpu.health));
        }
        let own = open.iter().filter(|lease| lease.node == node.name && visible.contains(&lease.job));
        let jobs = own.map(|lease| lease.job).collect();
        NodeView { presence: super::nodes::presence(&node, &app.fleet.options, now), node, jobs }
    };
    Ok(nodes.into_iter().map(view).collect())
}

pub async fn one(app: &App, caller: &Caller, node: Node) -> Result<NodeView> {
    Ok(many(app, caller, vec![node]).await?.pop().ok_or_else(|| anyhow::anyhow!("a node has no view"))?)
}

pub async fn gpu_events(app: &App, caller: &Caller, node: &Node) -> Result<Vec<GpuEvent>> {
    let mut events = nodes::events(&mut app.store.read().await?, &node.name).await?;
    if !caller.reads_everything() {
        for event in &mut events {
            withhold(&mut event.health);
        }
    }
    Ok(events)
}

fn withhold(health: &mut Health) {
    if let Health::Quarantined { evidence } = health {
        evidence.clear();
    }
}
