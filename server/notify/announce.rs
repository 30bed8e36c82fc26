//! Decides which destinations hear of a change, and posts each its message in the transaction of that change.

use gfxboard::api::fleet::Gpu;
use gfxboard::api::{Event, News, Route};
use gfxboard::judge::incident::{Site, Trouble};
use gfxboard::model::{Branch, NodeName};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::delivery::{Content, Delivery};
use crate::app::App;
use crate::error::Result;
use crate::outbox;
use crate::store::bisects::Bisect;
use crate::store::incidents::{self, Incident};
use crate::store::projects::{self, Project, ProjectId};
use crate::store::{Connection, destinations, leases, nodes, runs};

/// For how long a project that ran a job on a node hears about that node's GPUs.
const RECENT_USE: SignedDuration = SignedDuration::from_hours(30 * 24);

pub(super) struct Sighting<'a> {
    pub branch: &'a Branch,
    pub kind: Event,
    pub signature: Option<&'a str>,
    pub site: Site,
}

pub(super) fn covers(route: &Route, site: &Site) -> bool {
    route.covers(&site.sighting.suite, &site.sighting.variant.arch)
}

/// Files a sighting under the known incident that explains it, or else under a new one.
pub(super) async fn sighted<'a>(
    app: &App,
    db: &mut Connection,
    project: &Project,
    known: &'a mut Vec<Incident>,
    Sighting { branch, kind, signature, site }: Sighting<'_>,
) -> Result<&'a mut Incident> {
    let place =
        known.iter().position(|incident| incident.trouble.explains(kind, signature, &site)).unwrap_or(known.len());
    if place == known.len() {
        known.push(incidents::insert(db, project.id, branch, &Trouble::new(kind, signature.map(str::to_owned))).await?);
    }
    let incident = &mut known[place];
    for destination in destinations::of(db, project.id).await? {
        if covers(&destination.settings.route, &site) {
            tell(app, db, project.id, &destination.settings.route, Delivery::of(destination.id, kind, incident))
                .await?;
        }
    }
    incident.trouble.join(site);
    incidents::save(db, incident, Timestamp::now()).await?;
    Ok(incident)
}

/// Stores an incident of which less is amiss. Those who heard of it hear that it is mended once all that they follow is.
pub(super) async fn settled(app: &App, db: &mut Connection, project: &Project, incident: &Incident) -> Result<()> {
    incidents::save(db, incident, Timestamp::now()).await?;
    for destination in destinations::of(db, project.id).await? {
        let route = &destination.settings.route;
        let sites: Vec<_> = incident.trouble.sites.iter().filter(|site| covers(route, site)).collect();
        let is_mended = sites.iter().all(|site| site.ended_at.is_some())
            && sites.iter().any(|site| site.sighting.mended_in.is_some());
        if is_mended && first_message(db, destination.id, incident).await?.is_some() {
            tell(app, db, project.id, route, Delivery::of(destination.id, Event::Mended, incident)).await?;
        }
    }
    Ok(())
}

/// Gives a bisection's culprit to the incident of its test. A first message that has yet to be written will name it.
pub async fn bisected(app: &App, db: &mut Connection, project: &Project, bisect: &Bisect) -> Result<()> {
    let (Some(culprit), Some(run)) = (&bisect.progress.culprit, runs::get(db, bisect.first_bad).await?) else {
        return Ok(());
    };
    let Some(branch) = &run.context.branch else { return Ok(()) };
    let has_test =
        |site: &Site| site.is_of(&run.context.suite, &run.context.variant) && site.amiss.contains(&bisect.test);
    let is_its = |Incident { trouble, .. }: &Incident| {
        trouble.kind == Event::Broken && trouble.culprit.is_none() && trouble.sites.iter().any(has_test)
    };
    let open = incidents::open_at(db, project.id, branch, i64::MAX).await?;
    let Some(mut incident) = open.into_iter().find(is_its) else { return Ok(()) };
    (incident.trouble.bisect, incident.trouble.culprit) = (Some(bisect.id), Some(culprit.clone()));
    incidents::save(db, &incident, Timestamp::now()).await?;

    for destination in destinations::of(db, project.id).await? {
        let route = &destination.settings.route;
        if first_message(db, destination.id, &incident)
            .await?
            .is_some_and(|is_written| is_written || !route.wants(Event::Broken))
        {
            tell(app, db, project.id, route, Delivery::of(destination.id, Event::CulpritFound, &incident)).await?;
        }
    }
    Ok(())
}

/// Tells the project that owns the node, and those that have lately run on its GPUs of that arch. The probe's evidence
/// is left out, since it can tell of other projects' work.
pub async fn quarantined(app: &App, db: &mut Connection, node: &NodeName, gpus: &[&Gpu], now: Timestamp) -> Result<()> {
    let owner = nodes::named(db, node).await?.and_then(|node| node.project);
    let uses = leases::needs_met_by(db, node, now - RECENT_USE).await?;
    for project in destinations::projects_with_any(db).await? {
        let project = projects::get(db, project).await?;
        let routes = destinations::of(db, project.id).await?;
        for alike in gpus.chunk_by(|first, second| first.arch == second.arch) {
            let (arch, ids): (_, Vec<_>) = (&alike[0].arch, alike.iter().map(|gpu| gpu.id.clone()).collect());
            // A GPU that keeps leaving and returning is told of once a day.
            let digest = hex::encode(&Sha256::digest(ids.join("\n"))[..4]);
            let topic = format!("quarantine {digest} on {node}, {}", now.strftime("%F"));
            let news = News::Quarantine { node: node.clone(), arch: arch.clone(), gpus: ids };
            for destination in &routes {
                let route = &destination.settings.route;
                let mut own_uses = uses.iter().filter(|needs| needs.project == project.name && needs.gpus > 0);
                if (owner.as_ref() == Some(&project.name) && route.covers_arch(arch))
                    || own_uses.any(|needs| needs.arch == *arch && route.covers(&needs.suite, arch))
                {
                    let delivery = Delivery::new(destination.id, Event::GpuQuarantined, topic.clone(), news.clone());
                    tell(app, db, project.id, route, delivery).await?;
                }
            }
        }
    }
    Ok(())
}

/// Whether the message that began an incident has been written, or `None` if the destination was to get none.
async fn first_message(db: &mut Connection, destination: i64, incident: &Incident) -> Result<Option<bool>> {
    let topic = Delivery::of(destination, incident.trouble.kind, incident).topic;
    Ok(destinations::is_written(db, destination, &topic).await?)
}

/// Posts a message, unless the destination has had one on this topic.
pub(super) async fn tell(
    app: &App,
    db: &mut Connection,
    project: ProjectId,
    route: &Route,
    delivery: Delivery,
) -> Result<()> {
    let incident = if let Content::Incident(id) = delivery.content { Some(id) } else { None };
    let now = Timestamp::now();
    if destinations::note(db, delivery.destination, &delivery.topic, incident, now).await?
        && route.wants(delivery.event)
    {
        outbox::post_at(db, project, &delivery, now + app.notifications.notify_delay.duration()).await?;
    }
    Ok(())
}
