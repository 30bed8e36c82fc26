//! `gfxboard-server serve`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gfxboard::interrupt;
use gfxboard::model::WebLink;
use gfxboard::suite::Catalog;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::sign_in_link;
use crate::access::sign_in;
use crate::app::App;
use crate::github::{self, GitHub};
use crate::http::{self, Listener};
use crate::ingest::Capacity;
use crate::operations::metrics::Metrics;
use crate::operations::retention;
use crate::outbox;
use crate::queue::{self, Fleet};
use crate::store::{Location, Store, installation};
use crate::verdict::signatures::SignatureCache;

/// How long requests in progress may delay a shutdown.
const GRACE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    location: Location,
    /// The address by which users reach the server, if a proxy stands in front of it.
    #[arg(long, env = "GFXBOARD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<WebLink>,
    /// A folder of suite definitions to know besides the built-in ones.
    #[arg(long, env = "GFXBOARD_SUITES", value_name = "DIR")]
    suites: Option<PathBuf>,
    #[command(flatten)]
    log: gfxboard::logging::Options,
    #[command(flatten)]
    network: http::Options,
    #[command(flatten)]
    retention: retention::Options,
    #[command(flatten)]
    fleet: queue::Options,
    #[command(flatten)]
    github: github::Options,
    #[command(flatten)]
    notifications: crate::notify::Options,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { location, public_url, suites: folder, log, network, retention, fleet, github, notifications } =
        arguments;
    log.start();
    // Each node holds two connections, and the usual soft limit is 1,024 files.
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).ok();
    let suites = Catalog::load(folder.as_deref())?;
    let store = Store::open_with_objects(&location).await?;
    let listener = Listener::bind(&network).await?;
    let stopping = interrupt::token()?;
    let mut db = store.write().await?;
    installation::note_suites_folder(&mut db, folder.as_deref()).await?;
    db.commit().await?;

    let address = listener.address()?;
    let origin = public_url.as_ref().map_or(address.as_str(), WebLink::prefix);
    let github = GitHub::new(github, origin)?;
    if sign_in::is_first_start(&store).await? {
        let link = sign_in_link::issue(&store, origin).await?;
        println!("Sign in with this link, which works once, within an hour:\n  {link}\n");
        println!("Next, add a project:\n  gfxboard-server project add NAME {}\n", location.as_argument());
    }
    println!("gfxboard is listening on {address}");

    let fleet = Fleet::new(fleet, &store, &suites, stopping.clone());
    let app = Arc::new(App {
        store,
        suites,
        capacity: Capacity::default(),
        signatures: SignatureCache::default(),
        fleet,
        github,
        notifications,
        retention,
        metrics: Metrics::default(),
        public_url,
        scheme: listener.scheme(),
    });
    tokio::spawn(queue::run_loops(Arc::clone(&app)));
    tokio::spawn(github::run_reconciler(Arc::clone(&app), stopping.clone()));
    tokio::spawn(crate::background::run(Arc::clone(&app), stopping.clone()));
    let courier = tokio::spawn(outbox::run_courier(Arc::clone(&app), stopping.clone()));
    let serving = async {
        listener.serve(http::router(Arc::clone(&app), network), stopping.clone()).await?;
        courier.await?;
        app.store.close().await;
        Ok(())
    };
    tokio::select! {
        served = serving => served,
        () = async { stopping.cancelled().await; tokio::time::sleep(GRACE).await } => Ok(()),
    }
}
