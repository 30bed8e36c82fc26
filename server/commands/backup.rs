//! `gfxboard-server backup` and `restore`.

use std::path::PathBuf;

use anyhow::Result;

use crate::store::backup;

#[derive(clap::Args)]
pub struct Arguments {
    /// The backup's folder.
    #[arg(value_name = "BACKUP")]
    folder: PathBuf,
    /// The server's data folder.
    #[arg(long, env = "GFXBOARD_DATA", value_name = "DIR")]
    data: PathBuf,
}

pub async fn backup(Arguments { folder, data }: Arguments) -> Result<()> {
    backup::copy(&data, &folder).await?;
    eprintln!("Backed {} up to {}.", data.display(), folder.display());
    Ok(())
}

pub async fn restore(Arguments { folder, data }: Arguments) -> Result<()> {
    backup::copy(&folder, &data).await?;
    eprintln!("Restored {} to {}.", folder.display(), data.display());
    Ok(())
}
