//! Lays runs out as suites by archs.

use std::collections::{BTreeMap, BTreeSet};

use gfxboard::api::views::Trend;
use gfxboard::model::{Family, SuiteName, Tags, Variant};

use crate::history::matrix::Cell;

/// With no more columns than this, cells keep their own width and do not stretch across the page.
const FEW_COLUMNS: usize = 6;

pub struct Grid {
    /// Each is an arch alone, or with its emulator.
    pub columns: Vec<Variant>,
    pub rows: Vec<Row>,
}

/// Other tags make rows, since they differ from suite to suite and would leave columns mostly empty.
pub struct Row {
    pub suite: SuiteName,
    pub tags: Tags,
    pub cells: Vec<Option<(Cell, Trend)>>,
}

impl Grid {
    /// Each family, with how many columns it spans.
    pub fn families(&self) -> Vec<(Family, usize)> {
        let spans = self.columns.chunk_by(|first, second| first.family() == second.family());
        spans.map(|columns| (columns[0].family(), columns.len())).collect()
    }

    pub fn has_few_columns(&self) -> bool {
        self.columns.len() <= FEW_COLUMNS
    }
}

impl FromIterator<(Cell, Trend)> for Grid {
    fn from_iter<I: IntoIterator<Item = (Cell, Trend)>>(cells: I) -> Self {
        let mut columns = BTreeSet::new();
        let mut rows = BTreeMap::<_, BTreeMap<_, _>>::new();
        for cell in cells {
            let Variant { arch, mut tags } = cell.0.run.context.variant.clone();
            let emulator = tags.remove_entry(Variant::EMULATOR_TAG);
            let column = Variant { arch, tags: emulator.into_iter().collect() }.display_order();
            columns.insert(column.clone());
            rows.entry((cell.0.run.context.suite.clone(), tags)).or_default().insert(column, cell);
        }
        let row = |((suite, tags), mut cells): (_, BTreeMap<_, _>)| Row {
            suite,
            tags,
            cells: columns.iter().map(|column| cells.remove(column)).collect(),
        };
        Self { rows: rows.into_iter().map(row).collect(), columns: columns.into_iter().map(|order| order.2).collect() }
    }
}
