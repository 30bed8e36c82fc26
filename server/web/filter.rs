//! The lists that narrow a page to a suite, an arch or a branch.

use std::collections::BTreeSet;

use gfxboard::model::{Arch, Branch, SuiteName};

use crate::error::Result;
use crate::history::matrix;
use crate::store::Store;
use crate::store::projects::Project;

pub struct Select {
    pub name: &'static str,
    /// What choosing nothing means.
    pub unset: &'static str,
    pub options: Vec<String>,
    pub chosen: Option<String>,
}

impl Select {
    pub fn new<T: ToString>(
        name: &'static str,
        unset: &'static str,
        options: impl IntoIterator<Item = T>,
        chosen: Option<T>,
    ) -> Self {
        let (mut options, chosen): (Vec<_>, _) =
            (options.into_iter().map(|option| option.to_string()).collect(), chosen.map(|chosen| chosen.to_string()));
        options.extend(chosen.clone().filter(|chosen| !options.contains(chosen)));
        Self { name, unset, options, chosen }
    }

    pub fn has_chosen(&self, option: &str) -> bool {
        self.chosen.as_deref() == Some(option)
    }
}

/// None if there is only one branch to choose from.
pub async fn branch(store: &Store, project: &Project, chosen: Option<&Branch>) -> Result<Option<Select>> {
    let select = Select::new("branch", "Default branch", &matrix::branches(store, project).await?, chosen);
    Ok((select.options.len() > 1).then_some(select))
}

pub async fn all(
    store: &Store,
    project: &Project,
    (suite, arch, on): (Option<&SuiteName>, Option<&Arch>, Option<&Branch>),
) -> Result<Vec<Select>> {
    let cells = matrix::latest(store, project, &matrix::Query { branch: on.cloned() }).await?.cells;
    let suites: BTreeSet<_> = cells.iter().map(|cell| &cell.run.context.suite).collect();
    let archs: BTreeSet<_> =
        cells.iter().map(|cell| &cell.run.context.variant.arch).map(|arch| (arch.as_str().len(), arch)).collect();
    let mut selects = vec![
        Select::new("suite", "All suites", suites, suite),
        Select::new("arch", "All archs", archs.into_iter().map(|(_, arch)| arch), arch),
    ];
    selects.extend(branch(store, project, on).await?);
    Ok(selects)
}
