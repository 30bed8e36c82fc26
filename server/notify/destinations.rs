//! What admins do to a project's destinations. A destination's address goes in here, and never comes out.

use gfxboard::api::{self, Action, Event, Format, NewDestination, News, Route};
use jiff::Timestamp;
use url::Url;

use super::delivery::Delivery;
use super::send::KEY_PREFIX;
use crate::access::{Caller, Secret};
use crate::error::{Error, Result};
use crate::outbox;
use crate::store::destinations::{self, Destination, Settings};
use crate::store::projects::{self, Project};
use crate::store::{Connection, Store, audit};

const MOST_DESTINATIONS: usize = 50;
const MOST_PATTERNS: usize = 100;
const LONGEST_URL: usize = 2000;

fn describe(Destination { id, settings }: Destination) -> api::Destination {
    let Settings { format, url, route, made_by, made_at, .. } = settings;
    api::Destination { id, format, host: masked_host(&url), route, made_by, made_at, secret: None }
}

/// Some services put the secret in a subdomain.
fn masked_host(url: &Url) -> String {
    match url.domain().and_then(|domain| Some(&domain[domain.rmatch_indices('.').nth(1)?.0..])) {
        Some(end) => format!("…{end}"),
        None => url.host_str().unwrap_or_default().to_owned(),
    }
}

pub async fn list(store: &Store, caller: &Caller, project: &Project) -> Result<Vec<api::Destination>> {
    caller.maintainer(project)?;
    Ok(destinations::of(&mut store.read().await?, project.id).await?.into_iter().map(describe).collect())
}

/// `origin` is the address by which the caller reached the server.
pub async fn add(
    store: &Store,
    caller: &Caller,
    project: &Project,
    new: NewDestination,
    origin: String,
) -> Result<api::Destination> {
    let made_by = caller.maintainer(project)?.name.clone();
    let NewDestination { format, url, suites, archs, events } = new;
    let is_fit = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= LONGEST_URL;
    let url = Url::parse(&url).ok().filter(is_fit);
    let url =
        url.ok_or_else(|| Error::invalid("`url` is not a web address; give the whole of it, starting with https://"))?;
    // A service inside the server's network has no certificate to check, and is not a project's to reach.
    if url.scheme() == "http" && caller.operator().is_err() {
        let cure = "give an https address, or use a token with the role `admin` and no --project";
        return Err(Error::Forbidden(format!("only the operator may send to a plain http address; {cure}")));
    }
    if suites.len().max(archs.len()) > MOST_PATTERNS {
        return Err(Error::TooLarge(format!(
            "a destination has at most {MOST_PATTERNS} `suites` and `archs`; use `*`"
        )));
    }

    let mut db = store.write().await?;
    projects::lock(&mut db, project.id).await?;
    if destinations::of(&mut db, project.id).await?.len() >= MOST_DESTINATIONS {
        return Err(Error::TooLarge(format!("a project has at most {MOST_DESTINATIONS} destinations; remove one")));
    }
    // Its 48 hexadecimal digits are also the base64 that receivers expect.
    let signing_key = Secret::generate(KEY_PREFIX)?.reveal().to_owned();
    let route = Route { suites, archs, events };
    let settings = Settings { format, url, signing_key, route, origin, made_by, made_at: Timestamp::now() };
    let destination = destinations::insert(&mut db, project.id, &settings).await?;
    let detail = format!("destination {}, at {}", destination.id, masked_host(&settings.url));
    audit::record(&mut db, &settings.made_by, Some(project.id), Action::AddDestination, &detail).await?;
    db.commit().await?;
    Ok(api::Destination {
        secret: (format == Format::Webhook).then_some(settings.signing_key),
        ..describe(destination)
    })
}

/// Its waiting messages are dropped.
pub async fn remove(store: &Store, caller: &Caller, project: &Project, id: i64) -> Result<()> {
    let (mut db, _) = open(store, caller, project, id, Action::RemoveDestination).await?;
    destinations::delete(&mut db, id).await?;
    Ok(db.commit().await?)
}

pub async fn try_out(store: &Store, caller: &Caller, project: &Project, id: i64) -> Result<()> {
    let (mut db, by) = open(store, caller, project, id, Action::TryDestination).await?;
    outbox::post(&mut db, project.id, &Delivery::new(id, Event::Trial, "trial".to_owned(), News::Trial { by })).await?;
    Ok(db.commit().await?)
}

/// A transaction in which the destination exists and the action is on record, and the name of the admin.
async fn open(
    store: &Store,
    caller: &Caller,
    project: &Project,
    id: i64,
    action: Action,
) -> Result<(Connection, String)> {
    let admin = caller.maintainer(project)?.name.clone();
    let mut db = store.write().await?;
    projects::lock(&mut db, project.id).await?;
    let missing = || Error::NotFound(format!("`{}` has no destination {id}; look at the list again", project.name));
    destinations::get(&mut db, project.id, id).await?.ok_or_else(missing)?;
    audit::record(&mut db, &admin, Some(project.id), action, &format!("destination {id}")).await?;
    Ok((db, admin))
}
