//! Projects and the branches that they have runs on.

use anyhow::Result;
use gfxboard::model::{Branch, ProjectName};

use super::Connection;
use super::column::{FromRow, Row, row_id};
use super::sql::sql;

row_id!(ProjectId);

#[derive(Debug, Clone)]
pub struct Project {
    pub id: ProjectId,
    pub name: ProjectName,
    pub settings: Settings,
    /// The first of its [`branches`].
    likeliest_branch: Option<Branch>,
}

impl Project {
    /// The branch that pages open on, or `None` if there is none yet.
    pub fn main_branch(&self) -> Option<&Branch> {
        self.settings.default_branch.as_ref().or(self.likeliest_branch.as_ref())
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Settings {
    /// The git repository.
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// The repository on GitHub, to which commits and pull requests then link.
    #[arg(long, value_name = "OWNER/REPO", value_parser = github_repository)]
    pub github: Option<String>,
    /// The branch that pages open on. By default main, master or develop, or else the first to have a run.
    #[arg(long, value_name = "BRANCH")]
    pub default_branch: Option<Branch>,
    /// Let anyone who can reach the server read the project.
    #[arg(long)]
    pub public: bool,
    /// Mark the project's results as made up, wherever they are shown.
    #[arg(long)]
    pub simulated: bool,
}

impl Settings {
    pub fn visibility(&self) -> &'static str {
        if self.public { "public" } else { "private" }
    }
}

pub fn github_repository(text: &str) -> Result<String, &'static str> {
    let plain = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let valid = text.split_once('/').is_some_and(|(owner, repository)| plain(owner) && plain(repository));
    valid.then(|| text.to_owned()).ok_or("write it like ROCm/rocm-systems")
}

impl FromRow for Project {
    fn from_row(row: &Row) -> Result<Self> {
        let settings = Settings {
            repo: row.optional("repo")?,
            github: row.optional("github")?,
            default_branch: row.optional("default_branch")?,
            public: row.get("public")?,
            simulated: row.get("simulated")?,
        };
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            settings,
            likeliest_branch: row.optional("likeliest_branch")?,
        })
    }
}

/// Returns `None` if the name is taken.
pub async fn insert(db: &mut Connection, name: &ProjectName, settings: &Settings) -> Result<Option<Project>> {
    sql("INSERT INTO projects (name, repo, github, default_branch, public, simulated) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (name) DO NOTHING RETURNING *")
    .bind(name)
    .bind(&settings.repo)
    .bind(&settings.github)
    .bind(&settings.default_branch)
    .bind(settings.public)
    .bind(settings.simulated)
    .optional(db)
    .await
}

pub async fn update(db: &mut Connection, Project { id, settings, .. }: &Project) -> Result<()> {
    sql("UPDATE projects SET repo = $2, github = $3, default_branch = $4, public = $5 WHERE id = $1")
        .bind(id)
        .bind(&settings.repo)
        .bind(&settings.github)
        .bind(&settings.default_branch)
        .bind(settings.public)
        .execute(db)
        .await
}

pub async fn all(db: &mut Connection) -> Result<Vec<Project>> {
    sql("SELECT * FROM projects ORDER BY name").all(db).await
}

pub async fn named(db: &mut Connection, name: &ProjectName) -> Result<Option<Project>> {
    sql("SELECT * FROM projects WHERE name = $1").bind(name).optional(db).await
}

pub async fn get(db: &mut Connection, id: ProjectId) -> Result<Project> {
    sql("SELECT * FROM projects WHERE id = $1").bind(id).one(db).await
}

/// Makes other writers to the project, on any server, wait for this transaction.
pub async fn lock(db: &mut Connection, id: ProjectId) -> Result<Project> {
    sql("SELECT * FROM projects WHERE id = $1").bind(id).locking().one(db).await
}

/// The caller holds the project's lock.
pub async fn note_branch(db: &mut Connection, project: &mut Project, branch: &Branch) -> Result<()> {
    if project.likeliest_branch.as_ref() == Some(branch) {
        return Ok(());
    }
    let insert = sql("INSERT INTO branches (project_id, name)
         SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM branches WHERE project_id = $1 AND name = $2) RETURNING name");
    if insert.bind(project.id).bind(branch).optional::<Branch>(db).await?.is_some() {
        choose_branch(db, project).await?;
    }
    Ok(())
}

/// The caller holds the project's lock.
pub(super) async fn delete_branch_if_unused(db: &mut Connection, project: &mut Project, branch: &Branch) -> Result<()> {
    let delete = sql("DELETE FROM branches WHERE project_id = $1 AND name = $2 AND NOT EXISTS (
             SELECT 1 FROM suites JOIN runs ON suite_id = suites.id
             WHERE suites.project_id = $1 AND branch = $2 AND purpose = 'branch') RETURNING name");
    if delete.bind(project.id).bind(branch).optional::<Branch>(db).await?.is_some() {
        choose_branch(db, project).await?;
    }
    Ok(())
}

/// Nearly every request needs the choice, so it is kept in the project's own row.
async fn choose_branch(db: &mut Connection, project: &mut Project) -> Result<()> {
    project.likeliest_branch = branches(db, project.id, 1).await?.pop();
    let update = sql("UPDATE projects SET likeliest_branch = $2 WHERE id = $1");
    update.bind(project.id).bind(&project.likeliest_branch).execute(db).await
}

/// The likeliest main lines first, and the rest in the order of their first runs.
pub async fn branches(db: &mut Connection, project: ProjectId, limit: u32) -> Result<Vec<Branch>> {
    sql("SELECT name FROM branches WHERE project_id = $1
         ORDER BY CASE name WHEN 'main' THEN 0 WHEN 'master' THEN 1 WHEN 'develop' THEN 2 ELSE 3 END, id")
    .bind(project)
    .limit(limit)
    .all(db)
    .await
}
