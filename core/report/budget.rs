//! Holds one run to its limits.

use super::{CappedText, Limit, limits};
use crate::model::{Detail, Facts, Results, TestResult};

/// What a message shrinks to once half of the run's text is spent.
const SHORT_MESSAGE_BYTES: usize = 200;

/// What a run has used so far.
#[derive(Debug, Default)]
pub struct Budget {
    results: usize,
    reports: usize,
    name_bytes: usize,
    text_bytes: usize,
}

impl Budget {
    pub fn count_report(&mut self) -> Result<(), Limit> {
        self.reports += 1;
        if self.reports > limits::REPORTS { Err(Limit::Reports) } else { Ok(()) }
    }

    /// Adds a further test to `results`.
    pub fn add(&mut self, results: &mut Results, name: &str, group: &str, result: TestResult) -> Result<(), Limit> {
        self.add_with(Results::add, results, name, group, result)
    }

    /// Adds a result in the way that `insert` does, which says what a repeated name means.
    pub fn add_with(
        &mut self,
        insert: impl FnOnce(&mut Results, &str, &str, TestResult),
        results: &mut Results,
        name: &str,
        group: &str,
        mut result: TestResult,
    ) -> Result<(), Limit> {
        if name.len().max(group.len()) > limits::NAME_BYTES {
            return Err(Limit::Name);
        }
        self.results += 1;
        if let Some(detail) = &mut result.detail {
            self.results += detail.attempts.len().saturating_sub(1);
            self.fit_detail(detail);
            result.detail.take_if(|detail| **detail == Detail::default());
        }
        if self.results > limits::RESULTS {
            return Err(Limit::Results);
        }
        let before = results.text_len();
        insert(results, name, group, result);
        self.name_bytes += results.text_len() - before;
        if self.name_bytes > limits::ALL_NAMES_BYTES { Err(Limit::AllNames) } else { Ok(()) }
    }

    pub fn fit_message(&mut self, message: &mut String) {
        self.fit(message, limits::MESSAGE_BYTES, SHORT_MESSAGE_BYTES);
    }

    pub fn fit_facts(&mut self, Facts { aborted, faults, gaps, unmet }: &mut Facts) {
        let faults = faults.iter_mut().flat_map(|fault| [&mut fault.name, &mut fault.message]);
        for text in faults.chain(gaps).chain(unmet).chain(aborted.as_mut().map(|abort| &mut abort.message)) {
            self.fit(text, limits::OUTPUT_BYTES, SHORT_MESSAGE_BYTES);
        }
    }

    fn fit_detail(&mut self, detail: &mut Detail) {
        self.fit_message(&mut detail.message);
        self.fit(&mut detail.output, limits::OUTPUT_BYTES, 0);
        self.fit(&mut detail.reproduce, limits::OUTPUT_BYTES, 0);
        if let Some(location) = &mut detail.location {
            self.fit_message(&mut location.file);
        }
        detail.location.take_if(|location| location.file.is_empty());
        for attempt in &mut detail.attempts {
            self.fit_message(&mut attempt.message);
            self.fit(&mut attempt.output, limits::OUTPUT_BYTES, 0);
        }
    }

    fn fit(&mut self, text: &mut String, ample: usize, scarce: usize) {
        let limit = match self.text_bytes {
            spent if spent < limits::RUN_TEXT_BYTES / 2 => ample,
            spent if spent < limits::RUN_TEXT_BYTES => scarce,
            _ => 0,
        };
        *text = if limit == 0 { String::new() } else { CappedText::shorten(std::mem::take(text), limit) };
        text.shrink_to_fit();
        self.text_bytes += text.len();
    }
}
