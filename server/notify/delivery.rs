//! One message to one destination. It is written as it leaves, so that it holds all that is known by then.

use gfxboard::api::{self, Event, News, Notification};
use gfxboard::model::WebLink;
use serde::{Deserialize, Serialize};

use super::{announce, send, wording};
use crate::app::App;
use crate::error::Result;
use crate::links;
use crate::outbox::{Delivered, Message, Setback};
use crate::store::destinations::{self, Destination};
use crate::store::incidents::{self, Incident};
use crate::store::projects::{self, Project};

#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub(super) destination: i64,
    pub(super) event: Event,
    pub(super) topic: String,
    pub(super) content: Content,
    /// The same in every try, so that a receiver can drop a repeat.
    id: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Content {
    Incident(i64),
    Fixed(Box<News>),
}

impl Delivery {
    pub(super) fn new(destination: i64, event: Event, topic: String, news: News) -> Self {
        Self::with(destination, event, topic, Content::Fixed(Box::new(news)))
    }

    pub(super) fn of(destination: i64, event: Event, incident: &Incident) -> Self {
        Self::with(destination, event, format!("incident {}: {event}", incident.id), Content::Incident(incident.id))
    }

    fn with(destination: i64, event: Event, topic: String, content: Content) -> Self {
        Self { destination, event, topic, content, id: format!("msg_{}", uuid::Uuid::new_v4().simple()) }
    }

    /// Returns `None` if the destination or the incident is gone.
    async fn write(&self, app: &App, project: &Project) -> Result<Option<(Destination, Notification)>> {
        let mut db = app.store.write().await?;
        projects::lock(&mut db, project.id).await?;
        let Some(destination) = destinations::get(&mut db, project.id, self.destination).await? else {
            return Ok(None);
        };
        let (news, page) = match &self.content {
            Content::Fixed(news) => (News::clone(news), None),
            Content::Incident(id) => match incidents::get(&mut db, *id).await? {
                Some(incident) => self.describe(incident, &destination),
                None => return Ok(None),
            },
        };
        destinations::mark_written(&mut db, self.destination, &self.topic).await?;
        db.commit().await?;

        let page = match &news {
            News::Quarantine { node, .. } => links::node(node),
            _ => page.unwrap_or_else(|| links::project(&project.name)),
        };
        let origin = app.public_url.as_ref().map_or(destination.settings.origin.as_str(), WebLink::prefix);
        let mut notification = Notification {
            event: self.event,
            project: project.name.clone(),
            simulated: project.settings.simulated,
            text: String::new(),
            url: format!("{origin}{page}"),
            news,
        };
        notification.text = wording::plain(&notification);
        Ok(Some((destination, notification)))
    }

    /// The part of an incident that a destination follows, and the page that says most about it.
    fn describe(
        &self,
        Incident { id, branch, trouble }: Incident,
        destination: &Destination,
    ) -> (News, Option<String>) {
        let followed = trouble.sites.into_iter().filter(|site| announce::covers(&destination.settings.route, site));
        let sightings: Vec<_> = followed.map(|site| site.sighting).collect();
        let page = match (self.event, trouble.bisect.filter(|_| trouble.culprit.is_some())) {
            (Event::Mended, _) => sightings.iter().find_map(|it| it.mended_in.as_ref()).map(|run| links::run(run.id)),
            (Event::Stale, _) => None,
            (_, Some(bisect)) => Some(links::bisect(bisect)),
            (_, None) => sightings.first().map(|sighting| links::run(sighting.run.id)),
        };
        let (kind, signature, culprit) = (trouble.kind, trouble.signature, trouble.culprit);
        (News::Incident(api::Incident { id, kind, branch, signature, culprit, sightings }), page)
    }
}

impl Message for Delivery {
    const KIND: &'static str = "notification";

    fn subject(&self) -> String {
        format!("{} for destination {}", self.topic, self.destination)
    }

    fn lane(&self) -> String {
        format!("destination {}", self.destination)
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        if let Some((destination, notification)) = self.write(app, project).await? {
            send::send(&destination.settings, &self.id, &notification).await?;
        }
        Ok(Delivered::Done)
    }
}
