//! Adds projects.

use gfxboard::api::Action;
use gfxboard::model::ProjectName;
use schemars::JsonSchema;

use crate::error::{Error, Result};
use crate::store::projects::{self, Project, Settings};
use crate::store::{Store, audit};

/// What the API and the pages ask of a new project. The rest is set afterwards.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProject {
    pub name: ProjectName,
    #[serde(default)]
    public: bool,
}

impl NewProject {
    pub fn settings(&self) -> Settings {
        Settings { public: self.public, ..Settings::default() }
    }
}

pub async fn add(store: &Store, by: &str, name: &ProjectName, settings: &Settings) -> Result<Project> {
    let mut db = store.write().await?;
    let project = projects::insert(&mut db, name, settings).await?;
    let project =
        project.ok_or_else(|| Error::Conflict(format!("there is a project `{name}` already; choose another name")))?;
    audit::record(&mut db, by, Some(project.id), Action::AddProject, settings.visibility()).await?;
    db.commit().await?;
    Ok(project)
}
