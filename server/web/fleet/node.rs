//! The nodes, and one node with its GPUs.

use std::collections::BTreeMap;

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Redirect;
use gfxboard::api::GpuEvent;
use gfxboard::api::fleet::{Gpu, Health};
use gfxboard::schedule::Presence;

use super::{REFRESH_SECONDS, looks};
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;
use crate::http::extract::OnNode;
use crate::links;
use crate::queue::node_view::{self, NodeView};
use crate::queue::nodes;
use crate::web::{Frame, Tab, words};

#[derive(Template, WebTemplate)]
#[template(path = "nodes.html")]
pub struct NodesPage {
    frame: Frame,
    nodes: Vec<NodeView>,
}

/// Such as `8 × gfx942`.
fn inventory(gpus: &[Gpu]) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    for gpu in gpus {
        *counts.entry(&gpu.arch).or_default() += 1;
    }
    counts.iter().map(|(arch, count)| format!("{count} × {arch}")).collect::<Vec<_>>().join(", ")
}

fn quarantined(gpus: &[Gpu]) -> usize {
    gpus.iter().filter(|gpu| gpu.health != Health::Healthy).count()
}

/// Those that need attention come first.
pub async fn list(State(app): AppState, caller: Caller) -> Result<NodesPage> {
    let mut nodes = node_view::many(&app, &caller, caller.nodes(&app.store).await?).await?;
    nodes.sort_by_key(|view| view.presence == Presence::Online && quarantined(&view.node.gpus) == 0);
    Ok(NodesPage { frame: Frame::new(caller).at(Tab::Nodes).live(REFRESH_SECONDS), nodes })
}

#[derive(Template, WebTemplate)]
#[template(path = "node.html")]
pub struct NodePage {
    frame: Frame,
    view: NodeView,
    events: Vec<GpuEvent>,
}

pub async fn page(State(app): AppState, caller: Caller, OnNode(node): OnNode) -> Result<NodePage> {
    let events = node_view::gpu_events(&app, &caller, &node).await?;
    Ok(NodePage {
        view: node_view::one(&app, &caller, node).await?,
        events,
        frame: Frame::new(caller).at(Tab::Nodes).live(REFRESH_SECONDS),
    })
}

pub async fn drain<const DRAINED: bool>(
    State(app): AppState,
    caller: Caller,
    OnNode(node): OnNode,
) -> Result<Redirect> {
    nodes::set_drained(&app, caller.operator()?, &node, DRAINED).await?;
    Ok(Redirect::to(&links::node(&node.name)))
}

pub async fn forget(State(app): AppState, caller: Caller, OnNode(node): OnNode) -> Result<Redirect> {
    nodes::forget(&app, caller.operator()?, &node).await?;
    Ok(Redirect::to("/nodes"))
}
