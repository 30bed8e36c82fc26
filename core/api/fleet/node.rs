//! What a node says about itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LeaseId;
use crate::model::{Arch, Environment, NodeLabel, NodeName};
use crate::suite::Pattern;

/// Sent when a daemon starts. It ends the session of any earlier daemon with this name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registration {
    /// The agent's version, for people.
    pub version: String,
    pub name: NodeName,
    pub abilities: Abilities,
    pub gpus: Vec<Gpu>,
    /// For people, such as the ROCm version.
    pub environment: Environment,
    /// The leases in its spool. The node's other leases are lost at once, without waiting for them to run out.
    pub holding: Vec<LeaseId>,
}

/// Which jobs a node takes. Any node can run a suite that leases no GPU.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Abilities {
    /// A job goes only to a node that has every label that it asks for.
    pub labels: Vec<NodeLabel>,
    /// With none, any.
    pub suites: Vec<Pattern>,
    /// Patterns for the addresses of repositories. With none, any.
    pub repositories: Vec<Pattern>,
    /// For variants with an `emulator` tag that the suite's own definition does not explain.
    pub emulators: Vec<EmulatorOffer>,
    /// Whether its operator opted in to untrusted work, and the node can isolate it.
    pub untrusted: bool,
    /// How jobs are isolated, or why they are not, for people.
    pub isolation: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EmulatorOffer {
    pub name: String,
    pub arch: Arch,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gpu {
    /// Unique on its node, and the same after a restart.
    pub id: String,
    pub arch: Arch,
    pub product: Option<String>,
    pub health: Health,
}

/// The agent decides this, and keeps it across restarts. The server records each change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Health {
    Healthy,
    Quarantined {
        /// What the probe saw. The server keeps the first 4,000 characters, and shows them only to readers of every
        /// project.
        evidence: String,
    },
}

/// Names one daemon's time as a node. It outlives restarts of the server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionId(pub String);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Welcome {
    pub session: SessionId,
    pub timings: Timings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timings {
    /// How long a lease lasts from its claim or its last heartbeat.
    pub lease_ms: u64,
    /// How often to send a heartbeat, busy or idle.
    pub heartbeat_ms: u64,
    /// The longest that the server holds a claim open.
    pub poll_ms: u64,
}

/// Sent on the timer, and at once when a GPU's health changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Heartbeat {
    pub session: SessionId,
    /// The leases to renew: those of running jobs, and those whose result or release is still in the spool.
    pub holding: Vec<LeaseId>,
    /// All of the node's GPUs, as they are now.
    pub gpus: Vec<Gpu>,
    /// Whether the daemon is finishing its jobs in order to exit.
    pub stopping: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Orders {
    /// Leases whose jobs should be stopped, with nothing more sent: they were cancelled, or are another node's now. A
    /// result that is already finished should still be sent. A lost lease whose job still waits is renewed instead.
    pub stop: Vec<LeaseId>,
    /// Whether an admin has drained the node. The daemon goes on claiming, and gets no work until that is undone.
    pub drained: bool,
    pub timings: Timings,
}
