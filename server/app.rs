//! What every request can reach.

use gfxboard::model::WebLink;
use gfxboard::suite::Catalog;

use crate::github::GitHub;
use crate::ingest::Capacity;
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
    /// The address by which users reach the server, where the `Host` header cannot tell.
    pub public_url: Option<WebLink>,
}
