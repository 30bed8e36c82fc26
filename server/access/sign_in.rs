//! Browser sessions, started by a token or by a one-time link.

use jiff::{SignedDuration, Timestamp};

use super::{Caller, Secret, live_token};
use crate::error::{Error, Result};
use crate::store::sessions::{self, Session};
use crate::store::tokens::{self, Grant, Role};
use crate::store::{Connection, Store};

pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Short, because a first start prints its link where logs may keep it.
const LINK_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// Makes the code for a link that signs its first visitor in as the operator.
pub async fn issue_link(store: &Store) -> Result<Secret> {
    let code = Secret::generate("")?;
    let mut db = store.write().await?;
    sessions::insert_link(&mut db, code.hash(), Timestamp::now() + LINK_LIFETIME).await?;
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
    start(db, &Session { token: None }).await
}

pub async fn with_token(store: &Store, token: &Secret) -> Result<Secret> {
    let token = live_token(store, token).await?;
    start(store.write().await?, &Session { token: Some(token.id) }).await
}

async fn start(mut db: Connection, session: &Session) -> Result<Secret> {
    let (secret, now) = (Secret::generate("")?, Timestamp::now());
    sessions::delete_expired(&mut db, now).await?;
    sessions::insert(&mut db, secret.hash(), session, now + SESSION_LIFETIME).await?;
    db.commit().await?;
    Ok(secret)
}

/// A session that has ended leaves its browser anonymous, and still able to read public projects.
pub async fn resume(store: &Store, session: &Secret) -> Result<Caller> {
    let db = &mut store.read().await?;
    let grant = match sessions::live(db, session.hash(), Timestamp::now()).await? {
        None => None,
        Some(Session { token: Some(id) }) => tokens::live(db, id).await?.map(|token| token.grant),
        Some(Session { token: None }) => {
            Some(Grant { name: "operator".to_owned(), role: Role::Admin, project: None, pull_requests_only: false })
        }
    };
    Ok(grant.map_or(Caller::Anonymous, Caller::Holder))
}

pub async fn end(store: &Store, session: &Secret) -> Result<()> {
    let mut db = store.write().await?;
    sessions::delete(&mut db, session.hash()).await?;
    Ok(db.commit().await?)
}
