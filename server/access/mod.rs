//! Who is calling, and what they may do.

mod fleet;
pub mod projects;
mod secret;
pub mod sign_in;
pub mod tokens;

pub use fleet::{Agent, Requester};
use gfxboard::model::{ProjectName, Purpose, RunContext, RunId};
pub use secret::Secret;

use crate::error::{Error, Result};
use crate::store::projects::{Project, ProjectId};
use crate::store::runs::{self, Run};
use crate::store::tokens::{Grant, Role};
use crate::store::{self, Connection, Store};

const NEEDS_TOKEN: &str = "this needs a token; send `Authorization: Bearer TOKEN` (the agent reads GFXBOARD_TOKEN), \
                           with one from `gfxboard-server token create`";

/// Whoever sent a request. Projects and runs are reached only through it, so that no handler can forget to ask.
#[derive(Debug, Clone)]
pub enum Caller {
    Anonymous,
    Holder(Grant),
    /// Someone who signed in with GitHub, with a grant for each project that they have a part in.
    Member {
        login: String,
        grants: Vec<Grant>,
    },
}

impl Caller {
    pub async fn with_token(store: &Store, token: &Secret) -> Result<Self> {
        Ok(Self::Holder(live_token(store, token).await?.grant))
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Anonymous => None,
            Self::Holder(Grant { name, .. }) | Self::Member { login: name, .. } => Some(name),
        }
    }

    /// The projects that the caller may read.
    pub async fn projects(&self, store: &Store) -> Result<Vec<Project>> {
        let all = store::projects::all(&mut store.read().await?).await?;
        Ok(all.into_iter().filter(|project| self.may_read(project)).collect())
    }

    pub async fn project(&self, store: &Store, name: &ProjectName) -> Result<Project> {
        let project = store::projects::named(&mut store.read().await?, name).await?;
        project.filter(|project| self.may_read(project)).ok_or_else(|| {
            self.hidden(format!(
                "there is no project `{name}` that this token may see; check the name and the token's project, \
                 or add it with `gfxboard-server project add {name}`"
            ))
        })
    }

    pub async fn run(&self, store: &Store, id: RunId) -> Result<(Project, Run)> {
        let db = &mut store.read().await?;
        let found = runs::get(db, id).await?.map(|run| (run.filing.project, run));
        self.readable(db, found, format!("run {id}")).await
    }

    /// A numbered thing with its project, if it exists and the caller may read that.
    async fn readable<T>(
        &self,
        db: &mut Connection,
        found: Option<(ProjectId, T)>,
        name: String,
    ) -> Result<(Project, T)> {
        if let Some((project, thing)) = found {
            let project = store::projects::get(db, project).await?;
            if self.may_read(&project) {
                return Ok((project, thing));
            }
        }
        Err(self
            .hidden(format!("there is no {name} that this token may see; check the number and the token's project")))
    }

    /// The grant of a caller who may upload to the project.
    pub fn uploader(&self, project: &Project) -> Result<&Grant> {
        self.holder(project, &[Role::Upload, Role::Admin], "upload to")
    }

    /// The grant of a caller who may decide things for the project.
    pub fn maintainer(&self, project: &Project) -> Result<&Grant> {
        self.holder(project, &[Role::Admin], "decide this for")
    }

    /// The first of the roles is the least that will do.
    fn holder(&self, project: &Project, roles: &[Role], action: &str) -> Result<&Grant> {
        if let Some(grant) = self.grants().iter().find(|grant| roles.contains(&grant.role) && grant.covers(project)) {
            return Ok(grant);
        }
        let grant = match self {
            Self::Anonymous => return Err(Error::Unauthenticated(NEEDS_TOKEN)),
            Self::Member { login, .. } => return Err(beyond_member(login)),
            Self::Holder(grant) => grant,
        };
        let (token, project, role) = (&grant.name, &project.name, roles[0]);
        Err(Error::Forbidden(format!(
            "the token `{token}` may not {action} `{project}`; make one that may with \
             `gfxboard-server token create --role {role} --project {project}`"
        )))
    }

    fn may_read(&self, project: &Project) -> bool {
        project.settings.public || self.grants().iter().any(|grant| grant.role != Role::Agent && grant.covers(project))
    }

    fn grants(&self) -> &[Grant] {
        match self {
            Self::Anonymous => &[],
            Self::Holder(grant) => std::slice::from_ref(grant),
            Self::Member { grants, .. } => grants,
        }
    }

    /// What is private gets the same answer as what does not exist, so that names do not leak.
    fn hidden(&self, message: String) -> Error {
        match self {
            Self::Anonymous => Error::Unauthenticated(NEEDS_TOKEN),
            Self::Holder(Grant { role: Role::Agent, name, .. }) => Error::Forbidden(format!(
                "the token `{name}` has the role `agent`, which neither reads nor uploads; \
                 use one made with `--role upload` or `--role read`"
            )),
            Self::Holder(_) | Self::Member { .. } => Error::NotFound(message),
        }
    }
}

impl Grant {
    pub fn check_run(&self, run: &RunContext) -> Result<()> {
        self.workflow.iter().try_for_each(|workflow| workflow.check(run)).map_err(Error::Forbidden)?;
        if self.pull_requests_only && run.purpose != Purpose::PullRequest {
            let name = &self.name;
            return Err(Error::Forbidden(format!(
                "the token `{name}` may upload only pull-request runs; give `pr`, or use another token"
            )));
        }
        Ok(())
    }

    fn covers(&self, project: &Project) -> bool {
        self.project.as_ref().is_none_or(|only| *only == project.name)
    }
}

fn beyond_member(login: &str) -> Error {
    Error::Forbidden(format!("the rights of `{login}` on GitHub do not reach to this; sign in with a token that does"))
}

async fn live_token(store: &Store, token: &Secret) -> Result<store::tokens::Token> {
    store::tokens::live_with_hash(&mut store.read().await?, token.hash()).await?.ok_or(Error::Unauthenticated(
        "the token is unknown or has been revoked; check that it was copied whole, \
         or make another with `gfxboard-server token create`",
    ))
}
