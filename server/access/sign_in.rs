//! Browser sessions, started by a token, by a one-time link or through GitHub.

use gfxboard::api::Action;
use jiff::{SignedDuration, Timestamp};

use super::{Caller, Secret, live_token};
use crate::error::{Error, Result};
use crate::store::sessions::{self, Member, Session};
use crate::store::tokens::{self, Grant, Role};
use crate::store::{Connection, Store, audit};

const OPERATOR: &str = "operator";
pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Short, because rights on GitHub are read only when someone signs in.
const MEMBER_LIFETIME: SignedDuration = SignedDuration::from_hours(12);
/// Short, because a first start prints its link where logs may keep it.
const LINK_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// Makes the code for a link that signs its first visitor in as the operator.
pub async fn issue_link(store: &Store, by: &str) -> Result<Secret> {
    let code = Secret::generate("")?;
    let mut db = store.write().await?;
    sessions::insert_link(&mut db, code.hash(), Timestamp::now() + LINK_LIFETIME).await?;
    audit::record(&mut db, by, None, Action::IssueSignInLink, "").await?;
    db.commit().await?;
    Ok(code)
}

pub async fn is_first_start(store: &Store) -> Result<bool> {
    Ok(!sessions::any_link_issued(&mut store.read().await?).await?)
}

pub async fn with_link(store: &Store, code: &Secret) -> Result<Secret> {
    let mut db = store.write().await?;
    if !sessions::redeem_link(&mut db, code.hash(), Timestamp::now()).await? {
        return Err(Error::Unauthenticated(
            "this sign-in link has been used or has expired; `gfxboard-server sign-in-link` prints another",
        ));
    }
    start(db, OPERATOR, &Session::Link, SESSION_LIFETIME).await
}

pub async fn with_token(store: &Store, token: &Secret) -> Result<Secret> {
    let token = live_token(store, token).await?;
    start(store.write().await?, &token.grant.name, &Session::Token(token.id), SESSION_LIFETIME).await
}

pub async fn as_member(store: &Store, member: Member) -> Result<Secret> {
    let name = member_name(&member.login);
    start(store.write().await?, &name, &Session::GitHub(member), MEMBER_LIFETIME).await
}

pub fn member_name(login: &str) -> String {
    format!("{login} on GitHub")
}

async fn start(mut db: Connection, name: &str, session: &Session, lifetime: SignedDuration) -> Result<Secret> {
    let (secret, now) = (Secret::generate("")?, Timestamp::now());
    sessions::delete_expired(&mut db, now).await?;
    sessions::insert(&mut db, secret.hash(), session, now + lifetime).await?;
    audit::record(&mut db, name, None, Action::SignIn, "").await?;
    db.commit().await?;
    Ok(secret)
}

/// A session that has ended leaves its browser anonymous, and still able to read public projects.
pub async fn resume(store: &Store, session: &Secret) -> Result<Caller> {
    let db = &mut store.read().await?;
    let grant = |name: &str, role, project| Grant {
        name: name.to_owned(),
        role,
        project,
        pull_requests_only: false,
        workflow: None,
        token: None,
    };
    let grant = match sessions::live(db, session.hash(), Timestamp::now()).await? {
        None => None,
        Some(Session::Token(id)) => tokens::live(db, id).await?.map(|token| token.grant),
        Some(Session::Link) => Some(grant(OPERATOR, Role::Admin, None)),
        Some(Session::GitHub(Member { login, roles })) => {
            let name = member_name(&login);
            let grants = roles.into_iter().map(|(project, role)| grant(&name, role, Some(project))).collect();
            return Ok(Caller::Member { login, grants });
        }
    };
    Ok(grant.map_or(Caller::Anonymous, Caller::Holder))
}

pub async fn end(store: &Store, session: &Secret) -> Result<()> {
    let mut db = store.write().await?;
    sessions::delete(&mut db, session.hash()).await?;
    Ok(db.commit().await?)
}
