//! Who may see jobs and nodes, who may change them, and who may stand for a node.

use gfxboard::api::BisectId;
use gfxboard::model::{JobId, NodeName};

use super::{Caller, NEEDS_TOKEN};
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::bisects::{self, Bisect};
use crate::store::jobs::{self, Job};
use crate::store::nodes::{self, Node};
use crate::store::projects::Project;
use crate::store::tokens::{Grant, Role, TokenId};

/// A daemon's token.
pub struct Agent {
    pub token: TokenId,
}

/// Proof that a caller may decide things for a project, such as how the fleet's time is spent on it.
#[derive(Clone, Copy)]
pub struct Requester<'a> {
    pub project: &'a Project,
    pub name: &'a str,
}

impl Caller {
    pub fn agent(&self) -> Result<Agent> {
        match self {
            Self::Anonymous => Err(Error::Unauthenticated(NEEDS_TOKEN)),
            Self::Member { login, .. } => Err(super::beyond_member(login)),
            Self::Holder(Grant { role: Role::Agent | Role::Admin, token: Some(token), .. }) => {
                Ok(Agent { token: *token })
            }
            Self::Holder(Grant { name, .. }) => Err(Error::Forbidden(format!(
                "the token `{name}` may not stand for a node; make one with `gfxboard-server token create --role agent`"
            ))),
        }
    }

    pub async fn job(&self, store: &Store, id: JobId) -> Result<(Project, Job)> {
        let db = &mut store.read().await?;
        let found = jobs::get(db, id).await?.map(|job| (job.project, job));
        self.readable(db, found, format!("job {id}")).await
    }

    pub async fn bisect(&self, store: &Store, id: BisectId) -> Result<(Project, Bisect)> {
        let db = &mut store.read().await?;
        let found = bisects::get(db, id).await?.map(|bisect| (bisect.project, bisect));
        self.readable(db, found, format!("bisection {id}")).await
    }

    /// Nodes are never public, and a project's own are seen only by its readers.
    pub async fn nodes(&self, store: &Store) -> Result<Vec<Node>> {
        let grant = self.reader()?;
        let mut all = nodes::all(&mut store.read().await?).await?;
        all.retain(|node| grant.sees(node));
        Ok(all)
    }

    pub async fn node(&self, store: &Store, name: &NodeName) -> Result<Node> {
        let grant = self.reader()?;
        let node = nodes::named(&mut store.read().await?, name).await?.filter(|node| grant.sees(node));
        node.ok_or_else(|| {
            Error::NotFound(format!("there is no node `{name}` that this token may see; check its name"))
        })
    }

    pub fn requester<'a>(&'a self, project: &'a Project) -> Result<Requester<'a>> {
        Ok(Requester { project, name: &self.maintainer(project)?.name })
    }

    /// The name of a caller who may change what all projects share, such as nodes and the credentials that they use.
    pub fn operator(&self) -> Result<&str> {
        match self {
            Self::Anonymous => Err(Error::Unauthenticated(NEEDS_TOKEN)),
            Self::Member { login, .. } => Err(super::beyond_member(login)),
            Self::Holder(Grant { role: Role::Admin, project: None, name, .. }) => Ok(name),
            Self::Holder(Grant { name, .. }) => Err(Error::Forbidden(format!(
                "the token `{name}` may not do this; use one with the role `admin` and no --project"
            ))),
        }
    }

    pub fn reads_everything(&self) -> bool {
        self.check_reads_everything().is_ok()
    }

    pub fn check_reads_everything(&self) -> Result<()> {
        let Grant { name, project: Some(_), .. } = self.reader()? else { return Ok(()) };
        Err(Error::Forbidden(format!("the token `{name}` is for one project; use one made with no --project")))
    }

    fn reader(&self) -> Result<&Grant> {
        match self {
            Self::Holder(grant) if grant.role != Role::Agent => Ok(grant),
            Self::Member { login, .. } => Err(super::beyond_member(login)),
            _ => Err(self.hidden(String::new())),
        }
    }
}

impl Grant {
    fn sees(&self, node: &Node) -> bool {
        self.project.is_none() || node.project.is_none() || self.project == node.project
    }
}
