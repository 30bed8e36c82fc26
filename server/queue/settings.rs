//! Reads and changes a project's settings and plan.

use gfxboard::api::Action;
use gfxboard::model::Branch;
use gfxboard::schedule::Plan;
use gfxboard::suite::Catalog;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::submit;
use crate::error::{Error, Result};
use crate::store::projects::{self, Project, ProjectId, Settings};
use crate::store::{Store, audit, plans};

const MAX_PLAN_ENTRIES: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct Current {
    pub repo: Option<String>,
    pub github: Option<String>,
    pub default_branch: Option<Branch>,
    pub public: bool,
    pub plan: Plan,
    /// Why the last poll of the repository could not follow the plan.
    pub trouble: Option<String>,
}

/// What is left out stays as it is, and empty text clears a setting.
#[derive(Deserialize, clap::Args, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    /// The git repository.
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// The repository on GitHub.
    #[arg(long, value_name = "OWNER/REPO")]
    pub github: Option<String>,
    /// The branch that pages open on, and that is watched unless the plan names others.
    #[arg(long, value_name = "BRANCH")]
    pub default_branch: Option<String>,
    /// Whether anyone who can reach the server may read the project.
    #[arg(long, value_name = "true|false", num_args = 0..=1, default_missing_value = "true")]
    pub public: Option<bool>,
    #[arg(skip)]
    pub plan: Option<Plan>,
}

pub async fn current(store: &Store, project: ProjectId) -> Result<Current> {
    let db = &mut store.read().await?;
    let Settings { repo, github, default_branch, public, .. } = projects::get(db, project).await?.settings;
    let (plan, trouble) = plans::get(db, project).await?.map_or_default(|watch| (watch.plan, watch.trouble));
    Ok(Current { repo, github, default_branch, public, plan, trouble })
}

pub async fn change(store: &Store, suites: &Catalog, by: &str, project: ProjectId, changes: Changes) -> Result<()> {
    let mut db = store.write().await?;
    let mut project = projects::lock(&mut db, project).await?;
    let before = project.settings.clone();
    let Project { settings, .. } = &mut project;
    let address = |text: &str| {
        if text.contains(char::is_control) { Err("it is one line of text") } else { Ok(text.to_owned()) }
    };
    apply("repo", &mut settings.repo, changes.repo, address)?;
    apply("github", &mut settings.github, changes.github, projects::github_repository)?;
    apply("default_branch", &mut settings.default_branch, changes.default_branch, str::parse)?;
    settings.public = changes.public.unwrap_or(settings.public);
    projects::update(&mut db, &project).await?;
    if let Some(plan) = &changes.plan {
        check(suites, plan)?;
        if !plan.run.is_empty() && project.settings.repo.is_none() && project.settings.github.is_none() {
            return Err(submit::no_repository(&project));
        }
        plans::save(&mut db, project.id, plan, Timestamp::now()).await?;
    }
    let detail = describe(&before, &project.settings, changes.plan.as_ref());
    audit::record(&mut db, by, Some(project.id), Action::ChangeSettings, &detail).await?;
    crate::github::verdicts_changed(&mut db, &project).await?;
    Ok(db.commit().await?)
}

/// It leaves the repository's address out, since that can hold a password.
fn describe(before: &Settings, after: &Settings, plan: Option<&Plan>) -> String {
    let branch = after.default_branch.as_ref().map_or("unset", Branch::as_str);
    let changes = [
        (before.repo != after.repo).then(|| "repo".to_owned()),
        (before.github != after.github).then(|| format!("github: {}", after.github.as_deref().unwrap_or("unset"))),
        (before.default_branch != after.default_branch).then(|| format!("default branch: {branch}")),
        (before.public != after.public).then(|| after.visibility().to_owned()),
        plan.map(|plan| format!("plan: {}", serde_json::json!(plan))),
    ];
    changes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn apply<T, E: std::fmt::Display>(
    name: &str,
    setting: &mut Option<T>,
    change: Option<String>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<()> {
    if let Some(text) = change {
        let value = Some(text.trim()).filter(|text| !text.is_empty()).map(parse).transpose();
        *setting = value.map_err(|cause| Error::Invalid(format!("`{name}`: {cause}")))?;
    }
    Ok(())
}

pub(super) fn check(suites: &Catalog, plan: &Plan) -> Result<()> {
    if plan.run.len().max(plan.branches.len()) > MAX_PLAN_ENTRIES {
        return Err(Error::TooLarge(format!("a plan has at most {MAX_PLAN_ENTRIES} runs and as many branches")));
    }
    if plan.upload.len() > MAX_PLAN_ENTRIES || plan.upload.iter().any(|upload| !(1..=64).contains(&upload.archs.len()))
    {
        return Err(Error::Invalid(format!(
            "a plan has at most {MAX_PLAN_ENTRIES} uploads, each with 1 to 64 `archs`"
        )));
    }
    plan.run.iter().try_for_each(|run| submit::variants(suites, &run.suite, &run.archs, &run.tags).map(drop))
}
