//! A job's commands, written out and not run.

use gfxboard::model::Variant;
use serde::Serialize;

use super::drivers::{LaunchDir, Request};
use super::job::{Job, JobError};
use super::launch::Launcher;
use super::plan::{Checkout, Plan};
use super::shell::{Command, Shell, quote};
use super::variables;

#[derive(Serialize)]
pub struct DryRun {
    #[serde(flatten)]
    pub variant: Variant,
    pub gpus: u8,
    /// Each reason why the job could not run here.
    pub missing: Vec<String>,
    /// Lines for `sh`.
    pub commands: Vec<String>,
}

/// Only probes, checks and conditions are run, since the commands depend on them.
pub async fn dry_run(job: &Job<'_>) -> Result<DryRun, JobError> {
    let mut plan = Plan::make(job, Checkout::Present).await?;
    let build_dir = plan.build_path(job);
    // A real run has new folders for these, whose names cannot be known.
    let folder = LaunchDir(build_dir.with_added_extension("by-hand"));
    plan.shell.set(variables::BUILD_DIR, &build_dir);
    plan.shell.set(variables::TEMP_DIR, &folder.0);

    let word = |path: &std::path::Path| quote(&path.to_string_lossy()).into_owned();
    let mut commands =
        vec![format!("cd {}", word(&job.source)), format!("mkdir -p {} {}", word(&build_dir), word(&folder.results()))];
    commands.extend(assignments(&plan.shell, None).map(|assignment| format!("export {assignment}")));
    commands.extend(plan.build_steps.iter().map(|step| Command::strict(&step.run).to_string()));
    for step in &plan.test_steps {
        let launcher = Launcher::new(job, step, &plan.shell);
        let listed = match &step.list {
            Some(script) => launcher.list_by(script).await.map_err(|obstacle| plan.obstacles.push(obstacle)).ok(),
            None => None,
        };
        let (shell, command, _) = launcher.command(listed.as_deref().map_or(Request::All, Request::Only), &folder);
        let words: Vec<_> = assignments(&shell, Some(&plan.shell)).chain([command.to_string()]).collect();
        commands.push(words.join(" "));
    }
    Ok(DryRun { variant: plan.variant, gpus: plan.gpus, missing: plan.obstacles, commands })
}

/// The runner's variables in `shell`, less those that `base` has already.
fn assignments<'a>(shell: &'a Shell, base: Option<&'a Shell>) -> impl Iterator<Item = String> + 'a {
    let added = shell.own_variables().filter(move |(name, value)| base.and_then(|base| base.get(name)) != Some(value));
    added.map(|(name, value)| format!("{}={}", name.display(), quote(&value.to_string_lossy())))
}
