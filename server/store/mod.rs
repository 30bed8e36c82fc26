//! All SQL and blob storage, with a module for each aggregate.
//!
//! Functions take a [`Connection`], so that a use case decides what happens in one transaction.

pub mod acceptances;
pub mod audit;
pub mod backup;
pub mod bisects;
mod column;
pub mod commits;
mod database;
pub mod declarations;
pub mod derived;
pub mod destinations;
pub mod dictionary;
pub mod expiry;
pub mod github;
pub mod incidents;
pub mod installation;
pub mod jobs;
mod keyframes;
pub mod leases;
pub mod lineage;
mod location;
pub mod logs;
pub mod marks;
mod name_chunk;
pub mod nodes;
pub mod objects;
mod outage;
pub mod outbox;
pub mod outcomes;
mod packed;
pub mod pages;
pub mod plans;
pub mod projects;
mod relocation;
pub mod results;
pub mod runs;
pub mod sessions;
pub mod shards;
pub mod sightings;
mod sql;
pub mod steps;
pub mod suites;
pub mod tokens;
pub mod uploads;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
pub use database::Connection;
use futures_util::{Stream, TryStreamExt};
use gfxboard::model::Dictionary;
pub use location::Location;
use objects::ObjectKey;
pub use outage::Outage;
use outcomes::Outcomes;

pub struct Store {
    folder: PathBuf,
    database: database::Database,
    identity: String,
    pub objects: objects::Objects,
    pub dictionaries: dictionary::Dictionaries,
    pub outcomes: outcomes::OutcomeCache,
    pub derived: derived::Derived,
}

impl Store {
    /// Opens the store, creating it and running its migrations as needed.
    pub async fn open(location: &Location) -> Result<Self> {
        let database = location.open_database().await?;
        let installation = installation::get(&mut database.read().await?).await?;
        let object_store = location.object_store.as_ref().or(installation.object_store.as_ref());
        Ok(Self {
            folder: location.data.clone(),
            objects: objects::Objects::open(&location.data, object_store, &installation.id)?,
            identity: database.identity().await?,
            database,
            dictionaries: dictionary::Dictionaries::default(),
            outcomes: outcomes::OutcomeCache::default(),
            derived: derived::Derived::default(),
        })
    }

    /// Opens the store for work on its objects. Servers that each kept them apart would each show only their own.
    pub async fn open_with_objects(location: &Location) -> Result<Self> {
        let store = Self::open(location).await?;
        let mut db = store.write().await?;
        let installation = installation::lock(&mut db).await?;
        if installation.has_objects {
            store.objects.check_marked().await?;
        } else {
            store.objects.mark().await?;
        }
        installation::place_objects(&mut db, location.object_store.as_ref().or(installation.object_store.as_ref()))
            .await?;
        db.commit().await?;
        Ok(store)
    }

    pub fn new_object_key(&self) -> ObjectKey {
        ObjectKey::random(&self.identity)
    }

    /// Leaves out those of any other copy of the database, which may share the object store and still need them.
    pub fn own_objects_written_before(&self, time: SystemTime) -> impl Stream<Item = Result<ObjectKey>> {
        self.objects.written_before(time).try_filter(|key| std::future::ready(key.is_from(&self.identity)))
    }

    /// A run's outcomes, and a dictionary that holds every name that they use.
    pub async fn tests_of(&self, db: &mut Connection, run: &runs::Run) -> Result<(Arc<Outcomes>, Arc<Dictionary>)> {
        let outcomes = self.outcomes.one(db, run.at_revision()).await?;
        let dictionary = self.dictionaries.enough(db, run.filing.suite, |names| outcomes.are_named_by(names)).await?;
        Ok((outcomes, dictionary))
    }

    /// Whether no newer server has migrated the database since this one did.
    pub async fn is_current(&self) -> Result<bool> {
        self.database.is_current().await
    }

    /// The data folder, which unlike `/tmp` is on a disk that the operator sized for reports.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A connection for reading. Hold one at a time, or a busy pool can deadlock.
    pub async fn read(&self) -> Result<Connection> {
        self.database.read().await
    }

    /// Starts a transaction, which is rolled back unless it is committed.
    pub async fn write(&self) -> Result<Connection> {
        self.database.write().await
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}
