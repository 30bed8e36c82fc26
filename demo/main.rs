//! Uploads a made-up fleet's history through the public API, for `./dev demo`.
//!
//! Usage: `simulated-fleet PROJECT`, with `GFXBOARD_URL` and `GFXBOARD_TOKEN` set.

mod fleet;
mod suites;

use std::env;

use anyhow::{Context, Result, ensure};
use gfxboard::api::Project;
use gfxboard::report::native;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let project = env::args().nth(1).context("usage: simulated-fleet PROJECT")?;
    let address = format!("{}/api/v1/projects/{project}", env::var("GFXBOARD_URL").context("GFXBOARD_URL")?);
    let token = env::var("GFXBOARD_TOKEN").context("GFXBOARD_TOKEN")?;
    let http = reqwest::Client::builder().tls_certs_only([]).build()?;

    let found: Project = http.get(&address).bearer_auth(&token).send().await?.error_for_status()?.json().await?;
    ensure!(found.simulated, "`{project}` holds real results; add a project with --simulated for made-up ones");

    let runs = fleet::history(jiff::Timestamp::now())?;
    for (query, report) in &runs {
        let mut body = Vec::new();
        native::write(report, &mut body)?;
        let upload = http.post(format!("{address}/runs?{}", serde_html_form::to_string(query)?));
        let answer = upload.bearer_auth(&token).body(body).send().await?;
        ensure!(answer.status().is_success(), "an upload was refused: {}", answer.text().await?);
    }
    println!("Uploaded {} simulated runs to {}", runs.len(), found.url);
    Ok(())
}
