//! `gfxboard-server sign-in-link`.

use anyhow::Result;
use gfxboard::model::WebLink;

use crate::access::sign_in;
use crate::links;
use crate::store::{Location, Store};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    location: Location,
    /// The address by which your browser reaches the server.
    #[arg(long, env = "GFXBOARD_PUBLIC_URL", value_name = "URL", default_value = "http://127.0.0.1:8470")]
    public_url: WebLink,
}

pub async fn run(Arguments { location, public_url }: Arguments) -> Result<()> {
    println!("{}", issue(&Store::open(&location).await?, public_url.prefix()).await?);
    Ok(())
}

pub async fn issue(store: &Store, origin: &str) -> Result<String> {
    Ok(format!("{origin}{}", links::sign_in(sign_in::issue_link(store, &super::user()).await?.reveal())))
}
