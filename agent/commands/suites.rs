//! `suites`: lists, shows and checks definitions.

use std::path::PathBuf;
use std::process::ExitCode;

use gfxboard::model::SuiteName;
use gfxboard::suite::{Definition, Pattern};
use serde::Serialize;

use super::local::Suites;
use crate::summary::{self, inert};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    suites: Suites,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the suites that this agent knows (the default)
    List,
    /// Print a suite's definition
    Show { suite: PathBuf },
    /// Check definitions, without running anything
    Check {
        #[arg(required = true, value_name = "FILE.toml")]
        files: Vec<PathBuf>,
    },
    /// Print the JSON Schema of a definition, for editors
    Schema,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a SuiteName,
    description: &'a str,
    gpus: u8,
    archs: &'a [Pattern],
    paths: &'a [Pattern],
}

impl<'a> From<&'a Definition> for Entry<'a> {
    fn from(Definition { name, description, gpus, archs, paths, .. }: &'a Definition) -> Self {
        Self { name, description, gpus: *gpus, archs, paths }
    }
}

pub fn run(Arguments { action, json, suites }: Arguments) -> anyhow::Result<ExitCode> {
    match action.unwrap_or(Action::List) {
        Action::List => list(&suites.catalog()?.iter().map(Entry::from).collect::<Vec<_>>(), json)?,
        Action::Show { suite } => {
            let definition = suites.find(&suite)?;
            summary::to_stdout(|output| output.write_all(definition.text.as_bytes()))?;
        }
        Action::Check { files } => {
            for file in files {
                let name = suites.find(&file)?.name;
                summary::to_stdout(|output| writeln!(output, "{} is a valid definition of {name}", file.display()))?;
            }
        }
        Action::Schema => {
            summary::to_stdout(|output| writeln!(output, "{:#}", schemars::schema_for!(Definition).as_value()))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(entries: &[Entry<'_>], json: bool) -> std::io::Result<()> {
    if json {
        return summary::print_value(&entries);
    }
    let width = entries.iter().map(|entry| entry.name.as_str().len()).max().unwrap_or_default();
    summary::to_stdout(|output| {
        entries.iter().try_for_each(|entry| writeln!(output, "{:width$}  {}", entry.name, inert(entry.description)))
    })
}
