//! The record of who changed what.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::model::{ProjectName, TimeSchema};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub id: i64,
    #[schemars(with = "TimeSchema")]
    pub made_at: Timestamp,
    /// A token's name, a login on GitHub, or a user of the server's machine.
    pub made_by: String,
    pub project: Option<ProjectName>,
    pub action: Action,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    AddProject,
    ChangeSettings,
    CreateToken,
    RevokeToken,
    IssueSignInLink,
    SignIn,
    TrustWorkflows,
    Declare,
    WithdrawDeclaration,
    AcceptFindings,
    ApproveFork,
    QueueJobs,
    CancelJob,
    StartBisection,
    CancelBisection,
    DrainNode,
    ResumeNode,
    ForgetNode,
    AddDestination,
    RemoveDestination,
    TryDestination,
    RetryDelivery,
    DiscardDelivery,
    WithdrawRun,
    RereadRun,
    ExpireData,
}
