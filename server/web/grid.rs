//! Lays a project's latest runs out as suites by archs.

use std::collections::{BTreeMap, BTreeSet};

use gfxboard::model::{Arch, Branch, RunState, SuiteName, Tags, Variant};

use super::look::{self, Look};
use crate::history::matrix::{Cell, Matrix};

pub struct Grid {
    pub branch: Option<Branch>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

/// An emulated arch has a column of its own, after all the real ones.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    pub emulator: Option<String>,
    /// Puts gfx90a and gfx942 before gfx1100.
    length: usize,
    pub arch: Arch,
}

/// Other tags make rows, since they differ from suite to suite and would leave columns mostly empty.
pub struct Row {
    pub suite: SuiteName,
    pub tags: Tags,
    pub cells: Vec<Option<Cell>>,
}

impl From<Matrix> for Grid {
    fn from(Matrix { branch, cells }: Matrix) -> Self {
        let mut columns = BTreeSet::new();
        let mut rows = BTreeMap::<_, BTreeMap<_, _>>::new();
        for cell in cells {
            let Variant { arch, mut tags } = cell.run.context.variant.clone();
            let column = Column { emulator: tags.remove(Variant::EMULATOR_TAG), length: arch.as_str().len(), arch };
            columns.insert(column.clone());
            rows.entry((cell.run.context.suite.clone(), tags)).or_default().insert(column, cell);
        }
        let row = |((suite, tags), mut cells): (_, BTreeMap<_, _>)| Row {
            suite,
            tags,
            cells: columns.iter().map(|column| cells.remove(column)).collect(),
        };
        Self { branch, rows: rows.into_iter().map(row).collect(), columns: columns.into_iter().collect() }
    }
}

impl Cell {
    /// An old failure is still a failure, but an old pass proves nothing about today.
    pub fn look(&self) -> Look {
        if self.stale && self.run.summary.state == RunState::Passed { look::STALE } else { look::run(&self.run) }
    }
}
