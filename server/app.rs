//! What every request can reach.

use gfxboard::model::WebLink;
use gfxboard::suite::Catalog;

use crate::github::GitHub;
use crate::ingest::Capacity;
use crate::operations::metrics::Metrics;
use crate::operations::retention;
use crate::queue::Fleet;
use crate::store::Store;
use crate::verdict::signatures::SignatureCache;

pub struct App {
    pub store: Store,
    pub suites: Catalog,
    pub capacity: Capacity,
    pub signatures: SignatureCache,
    pub fleet: Fleet,
    pub github: GitHub,
    pub notifications: crate::notify::Options,
    pub retention: retention::Options,
    pub metrics: Metrics,
    /// The address by which users reach the server, where the `Host` header cannot tell.
    pub public_url: Option<WebLink>,
    /// That of the server's own listener.
    pub scheme: &'static str,
}
