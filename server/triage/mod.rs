//! What maintainers say about failures: known issues, acceptances, and where nothing is expected to run.

mod accept;
pub mod known_issues;

pub use accept::accept;
use gfxboard::api::{Action, Declared, ExpectEmpty};
use gfxboard::judge::{KnownIssue, VariantFilter};
use gfxboard::model::{Arch, RunContext};
use gfxboard::suite::Pattern;
use jiff::{SignedDuration, Timestamp};

use crate::app::App;
use crate::error::{Error, Result};
use crate::github;
use crate::store::declarations::{self, Declaration};
use crate::store::projects::Project;
use crate::store::tokens::Grant;
use crate::store::{Connection, Store, audit};

const MOST_TEXT_BYTES: usize = 2000;
const MOST_DECLARATIONS: usize = 2000;
/// An excuse that outlasts everyone's memory of it is a disabled test by another name.
const LONGEST_ISSUE: SignedDuration = SignedDuration::from_hours(366 * 24);

/// A declaration that can tell whether it makes sense.
pub trait Checked: Declaration {
    fn check(&self, now: Timestamp) -> Result<()>;
}

impl Checked for KnownIssue {
    fn check(&self, now: Timestamp) -> Result<()> {
        check_archs(&self.archs)?;
        check_text("test", &self.test.to_string())?;
        check_text("owner", &self.owner)?;
        self.signature.iter().try_for_each(|signature| check_text("signature", signature))?;
        if !(now..now + LONGEST_ISSUE).contains(&self.expires_at) {
            return Err(Error::invalid(
                "`expires_at` must be in the future, by a year at most; file it again when it expires",
            ));
        }
        Ok(())
    }
}

impl Checked for ExpectEmpty {
    fn check(&self, _: Timestamp) -> Result<()> {
        check_archs(&self.archs)?;
        check_text("reason", &self.reason)
    }
}

fn check_archs(archs: &[Pattern]) -> Result<()> {
    if archs.is_empty() {
        return Err(Error::invalid("`archs` is empty; name some, such as gfx942 or gfx11*, or give * for all"));
    }
    // A pattern with no wildcard that is no arch, such as gfx94X, would match nothing in silence.
    let mut exact = archs.iter().map(Pattern::to_string).filter(|text| !text.contains(['*', '?']));
    exact.try_for_each(|text| text.parse::<Arch>().map(drop).map_err(Error::invalid))
}

fn check_text(field: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() || text.len() > MOST_TEXT_BYTES || text.contains('\0') {
        return Err(Error::Invalid(format!("`{field}` must be text of 1 to {MOST_TEXT_BYTES} bytes")));
    }
    Ok(())
}

pub async fn declare<T: Checked>(store: &Store, project: &Project, by: &Grant, body: &T) -> Result<Declared<T>> {
    let now = Timestamp::now();
    body.check(now)?;
    let mut db = store.write().await?;
    if declarations::standing::<T>(&mut db, project.id).await?.len() >= MOST_DECLARATIONS {
        return Err(Error::TooLarge(format!(
            "a project has at most {MOST_DECLARATIONS} of these; withdraw old ones, or use patterns"
        )));
    }
    let declared = declarations::insert(&mut db, project.id, body, &by.name, now).await?;
    audit::record(&mut db, &by.name, Some(project.id), Action::Declare, &describe(&declared)).await?;
    github::verdicts_changed(&mut db, project).await?;
    db.commit().await?;
    Ok(declared)
}

pub async fn withdraw<T: Declaration>(store: &Store, project: &Project, by: &Grant, id: i64) -> Result<Declared<T>> {
    let mut db = store.write().await?;
    let withdrawn = declarations::withdraw(&mut db, project.id, id, &by.name, Timestamp::now()).await?;
    let withdrawn = withdrawn.ok_or_else(|| {
        Error::NotFound(format!("`{}` has no entry {id} standing; list them to find its id", project.name))
    })?;
    audit::record(&mut db, &by.name, Some(project.id), Action::WithdrawDeclaration, &describe(&withdrawn)).await?;
    github::verdicts_changed(&mut db, project).await?;
    db.commit().await?;
    Ok(withdrawn)
}

fn describe<T: Declaration>(Declared { id, body, .. }: &Declared<T>) -> String {
    format!("{} {id}: {}", T::KIND, serde_json::json!(body))
}

pub async fn declared<T: Declaration>(store: &Store, project: &Project) -> Result<Vec<Declared<T>>> {
    Ok(declarations::standing(&mut store.read().await?, project.id).await?)
}

/// Why nothing need execute in such a run, if the suite or the project says so.
pub async fn expected_empty(
    app: &App,
    db: &mut Connection,
    project: &Project,
    run: &RunContext,
) -> Result<Option<String>> {
    if let Some(reason) = app.suites.get(&run.suite).and_then(|definition| definition.expects_empty(&run.variant)) {
        return Ok(Some(reason.to_owned()));
    }
    let mut declared =
        declarations::standing::<ExpectEmpty>(db, project.id).await?.into_iter().map(|declared| declared.body);
    let applies = |entry: &ExpectEmpty| {
        entry.suite == run.suite && VariantFilter { archs: &entry.archs, tags: &entry.tags }.admits(&run.variant)
    };
    Ok(declared.find(applies).map(|entry| entry.reason))
}
