//! Uploads a made-up fleet's history through the public API, for `./dev demo`.
//!
//! Usage: `simulated-fleet PROJECT`, with `GFXBOARD_URL` and an admin's `GFXBOARD_TOKEN` set.

mod console;
mod fleet;
mod suites;
mod triage;

use std::env;

use anyhow::{Context, Result, ensure};
use gfxboard::api::Project;
use gfxboard::report::native;
use reqwest::multipart::{Form, Part};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let project = env::args().nth(1).context("usage: simulated-fleet PROJECT")?;
    let address = format!("{}/api/v1/projects/{project}", env::var("GFXBOARD_URL").context("GFXBOARD_URL")?);
    let token = env::var("GFXBOARD_TOKEN").context("GFXBOARD_TOKEN")?;
    let http = reqwest::Client::builder().tls_certs_only([]).build()?;

    let found: Project = http.get(&address).bearer_auth(&token).send().await?.error_for_status()?.json().await?;
    ensure!(found.simulated, "`{project}` holds real results; add a project with --simulated for made-up ones");

    let send = async |request: reqwest::RequestBuilder| {
        let answer = request.bearer_auth(&token).send().await?;
        ensure!(answer.status().is_success(), "a request was refused: {}", answer.text().await?);
        Ok(())
    };
    let now = jiff::Timestamp::now();
    let runs = fleet::history(now)?;
    for (query, report) in &runs {
        let mut body = Vec::new();
        native::write(report, &mut body)?;
        let files = Form::new()
            .part("report", Part::bytes(body).file_name("results.json"))
            .part("attachment", Part::text(console::of(report)?).file_name("console.log"));
        send(http.post(format!("{address}/runs?{}", serde_html_form::to_string(query)?)).multipart(files)).await?;
    }
    for (path, body) in triage::declarations(now) {
        send(http.post(format!("{address}/{path}")).json(&body)).await?;
    }
    println!("Uploaded {} simulated runs to {}", runs.len(), found.url);
    Ok(())
}
