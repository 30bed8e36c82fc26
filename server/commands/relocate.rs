//! `gfxboard-server move`.

use anyhow::Result;

use crate::store::objects::ObjectStoreUrl;
use crate::store::{Location, Store};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    location: Location,
    /// An empty PostgreSQL database, as in `postgres://USER@HOST/DATABASE`.
    #[arg(long, value_name = "URL", required_unless_present = "to_object_store")]
    to_database: Option<String>,
    /// A place for raw reports and logs, as in `s3://BUCKET/PREFIX` or `file:///FOLDER`.
    #[arg(long, value_name = "URL")]
    to_object_store: Option<ObjectStoreUrl>,
}

pub async fn run(Arguments { location, to_database, to_object_store }: Arguments) -> Result<()> {
    let store = Store::open_for_moving(&location).await?;
    if let Some(url) = &to_object_store
        && let Some(old) = store.move_objects(url).await?
    {
        eprintln!(
            "The files are now in {url}, which is remembered; change any --object-store to match. Delete {old} once you are content."
        );
    }
    if let Some(url) = &to_database {
        let old = store.move_database(&location, url).await?;
        eprintln!("The data is now in PostgreSQL. Delete {old} once you are content.");
    }
    Ok(())
}
