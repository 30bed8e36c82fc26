//! Issues and revokes tokens.

use gfxboard::api::Action;
use gfxboard::api::views::Token;
use gfxboard::model::ProjectName;
use jiff::Timestamp;

use super::Secret;
use crate::error::{Error, Result};
use crate::store::tokens::{self, Grant, Role};
use crate::store::{Store, audit, projects};

pub async fn list(store: &Store) -> Result<Vec<Token>> {
    let show = |tokens::Token { id, grant, created_at, revoked_at }| Token {
        id: id.to_string(),
        name: grant.name,
        role: grant.role.to_string(),
        project: grant.project,
        pull_requests_only: grant.pull_requests_only,
        created_at,
        revoked_at,
    };
    Ok(tokens::all(&mut store.read().await?).await?.into_iter().map(show).collect())
}

pub async fn create(store: &Store, by: &str, grant: &Grant) -> Result<Secret> {
    let name = &grant.name;
    if !(1..=100).contains(&name.len()) || name.contains(char::is_control) {
        return Err(Error::invalid("a token's name is one line of 1 to 100 bytes"));
    }
    if grant.pull_requests_only && grant.role != Role::Upload {
        return Err(Error::invalid("only a token with the role `upload` can be limited to pull requests"));
    }
    let mut db = store.write().await?;
    if let Some(project) = &grant.project
        && projects::named(&mut db, project).await?.is_none()
    {
        return Err(Error::NotFound(format!(
            "there is no project `{project}`; add it first with `gfxboard-server project add {project}`"
        )));
    }
    let secret = Secret::generate("gfxb_")?;
    tokens::insert(&mut db, secret.hash(), grant, Timestamp::now()).await?;
    audit::record(&mut db, by, None, Action::CreateToken, &describe(grant)).await?;
    db.commit().await?;
    Ok(secret)
}

/// Takes a token's id, or a name that only one live token has. Sessions that it started end with it.
pub async fn revoke(store: &Store, by: &str, id_or_name: &str) -> Result<Grant> {
    let mut db = store.write().await?;
    let mut matching = tokens::all(&mut db).await?;
    matching.retain(|token| {
        token.revoked_at.is_none() && (token.id.to_string() == id_or_name || token.grant.name == id_or_name)
    });
    let Some(token) = matching.pop() else {
        return Err(Error::NotFound(format!(
            "no live token is {id_or_name:?}; `gfxboard-server token list` shows them"
        )));
    };
    if !matching.is_empty() {
        return Err(Error::Invalid(format!(
            "several live tokens match {id_or_name:?}; give an id from `gfxboard-server token list`"
        )));
    }
    tokens::revoke(&mut db, token.id, Timestamp::now()).await?;
    audit::record(&mut db, by, None, Action::RevokeToken, &describe(&token.grant)).await?;
    db.commit().await?;
    Ok(token.grant)
}

fn describe(Grant { name, role, project, .. }: &Grant) -> String {
    format!("{name}, with the role {role} for {}", project.as_ref().map_or("all projects", ProjectName::as_str))
}
