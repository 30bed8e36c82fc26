//! Lets a maintainer accept findings for one commit.

use gfxboard::api::{Accept, Action};
use gfxboard::judge::{Acceptance, Subject};
use jiff::Timestamp;

use crate::app::App;
use crate::error::{Error, Result};
use crate::github;
use crate::store::acceptances::{self, Accepted};
use crate::store::audit;
use crate::store::projects::{self, Project};
use crate::store::runs::Run;
use crate::verdict::{self, Judgement};

/// It covers only findings that the run has now, so a rerun that breaks more still blocks. Returns the new verdict.
pub async fn accept(app: &App, project: &Project, run: Run, by: &str, request: Accept) -> Result<Judgement> {
    let Accept { kind, test, reason } = request;
    super::check_text("reason", &reason)?;
    if !kind.blocks() {
        return Err(Error::invalid("only a `new_failure` or `lost_coverage` blocks, and so needs accepting"));
    }
    let mut db = app.store.write().await?;
    projects::lock(&mut db, project.id).await?;
    let before = verdict::judge(app, &mut db, project, run).await?;
    // It would outlive the run, and excuse the tests of a missing shard whatever they then did.
    if before.verdict.obstacle.is_some() {
        return Err(Error::Unprocessable(format!(
            "run {} is not a complete one in which tests executed, so its findings cannot be accepted; run it again",
            before.run.id
        )));
    }
    let findings =
        before.verdict.findings.iter().filter(|finding| finding.kind() == kind && finding.subject != Subject::Build);
    let names = findings
        .map(|finding| before.name(finding.subject))
        .filter(|name| test.as_deref().is_none_or(|test| test == *name));
    let acceptance = Acceptance { kind, names: names.map(str::to_owned).collect() };
    if acceptance.names.is_empty() {
        return Err(Error::Unprocessable(format!(
            "run {} has no such `{kind}` to accept; see its findings, and note that a broken build cannot be accepted",
            before.run.id
        )));
    }
    let detail = format!("{} {kind} in run {}: {reason}", acceptance.names.len(), before.run.id);
    audit::record(&mut db, by, Some(project.id), Action::AcceptFindings, &detail).await?;
    acceptances::insert(
        &mut db,
        &before.run,
        &Accepted { acceptance, reason, made_by: by.to_owned() },
        Timestamp::now(),
    )
    .await?;
    github::run_changed(&mut db, project, &before.run.context).await?;
    let after = verdict::judge(app, &mut db, project, before.run).await?;
    db.commit().await?;
    Ok(after)
}
