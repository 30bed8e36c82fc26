//! Tries the configuration against GitHub, and writes nothing there.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use gfxboard::gate::roll_up_name;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::GitHub;
use super::client::{Client, Identified};
use crate::store::projects::{self, Project};
use crate::store::{Store, github};

const NO_CREDENTIALS: &str =
    "there are no credentials; give --github-app-id and --github-app-key, or GFXBOARD_GITHUB_TOKEN";
/// Each permission, and whether it must allow writing.
const PERMISSIONS: [(&str, bool); 4] =
    [("checks", true), ("contents", false), ("pull_requests", false), ("merge_queues", false)];
const EVENTS: [&str; 3] = ["pull_request", "merge_group", "push"];

/// Each finding says what is right, or what is wrong and its cure.
pub async fn diagnose(settings: &GitHub, store: &Store) -> Result<Vec<Result<String>>> {
    let all = projects::all(&mut store.read().await?).await?;
    let mut findings = Vec::new();
    for project in &all {
        if let Some(id) = github::trusted_repository(&mut store.read().await?, &project.name).await? {
            let keys = settings.issuer.fetch().await.context("the keys for OIDC tokens cannot be fetched");
            findings.push(keys.map(|_| format!("{}: the workflows of repository {id} may upload", project.name)));
        }
    }
    let Some(client) = &settings.client else {
        findings.push(Err(anyhow!(NO_CREDENTIALS)));
        return Ok(findings);
    };
    findings.push(webhook(settings, client).await);
    let linked: Vec<_> = all.iter().filter_map(|project| Some((project, project.settings.github.as_ref()?))).collect();
    if linked.is_empty() {
        findings
            .push(Err(anyhow!("no project has a repository; give one with `project set NAME --github OWNER/REPO`")));
    }
    for (project, name) in linked {
        let finding = rights(client, name).await.with_context(|| format!("{}: {name}", project.name));
        let required = roll_up_name(&project.name);
        findings.push(finding.map(|()| format!("{}: {name} can have checks; require `{required}`", project.name)));
    }
    Ok(findings)
}

async fn webhook(settings: &GitHub, client: &Client) -> Result<String> {
    #[derive(Deserialize)]
    struct Hook {
        url: Option<String>,
    }
    let (address, has_secret) = (format!("{}/webhooks/github", settings.origin), settings.webhook_secret.is_some());
    if !client.is_app() {
        let secretless = "no webhook is taken without GFXBOARD_GITHUB_WEBHOOK_SECRET, so GitHub is polled";
        return Ok(if has_secret { format!("webhooks are taken at {address}") } else { secretless.to_owned() });
    }
    ensure!(has_secret, "buttons need webhooks; set GFXBOARD_GITHUB_WEBHOOK_SECRET to the App's webhook secret");
    let Hook { url } = client.get(&["app", "hook", "config"]).await.context("cannot read the App's webhook")?;
    ensure!(url.as_ref() == Some(&address), "the App's webhook is not {address}; change it, or give --public-url");
    Ok(format!("the App sends webhooks to {address}"))
}

async fn rights(client: &Client, name: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Installation {
        permissions: BTreeMap<String, String>,
        events: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Seen {
        permissions: BTreeMap<String, bool>,
    }
    if !client.is_app() {
        let repository = client.repository(name).await?;
        let Seen { permissions } = repository.get(&[], &[]).await?;
        ensure!(permissions.get("push") == Some(&true), "the token's owner has no write access, which statuses need");
        let pulls = repository.get::<IgnoredAny>(&["pulls"], &[("per_page", "1")]).await;
        return pulls.map(drop).context("the token cannot read pull requests; give it that permission");
    }
    let path: Vec<_> = ["repos"].into_iter().chain(name.split('/')).chain(["installation"]).collect();
    let Installation { permissions, events } = client.get(&path).await.context("install the App on it")?;
    let lacks = |&(name, writes): &(&str, bool)| permissions.get(name).is_none_or(|level| writes && level == "read");
    let permissions = PERMISSIONS.into_iter().filter(lacks);
    let permissions = permissions.map(|(name, writes)| format!("{name}: {}", if writes { "write" } else { "read" }));
    let events = EVENTS.into_iter().filter(|event| !events.iter().any(|other| other == event));
    let lacking: Vec<_> = permissions.chain(events.map(|event| format!("the event {event}"))).collect();
    ensure!(
        lacking.is_empty(),
        "the App lacks {}; add that in its settings, and accept the change",
        lacking.join(", ")
    );
    Ok(())
}

pub async fn repository_id(settings: &GitHub, project: &Project) -> Result<i64> {
    let client = settings.client.as_ref().context(NO_CREDENTIALS)?;
    let name = project.settings.github.as_ref().context("the project has no --github repository")?;
    Ok(client.repository(name).await?.get::<Identified>(&[], &[]).await?.id)
}
