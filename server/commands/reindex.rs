//! `gfxboard-server reindex`.

use anyhow::Result;

use crate::store::{Location, Store};
use crate::verdict::index;

pub async fn run(location: &Location) -> Result<()> {
    eprintln!("Indexed {} runs.", index::rebuild(&Store::open(location).await?).await?);
    Ok(())
}
