//! One test's result in a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;

/// Later attempts keep only their status and duration, so that a test repeated thousands of times stays small.
const ATTEMPTS_WITH_TEXT: usize = 64;

/// What became of one test. Most results are bare passes, so the text sits behind a box.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestResult {
    pub status: Status,
    pub duration_ms: Option<u32>,
    pub detail: Option<Box<Detail>>,
}

/// The text that goes with a result. Stored runs hold this as it serialises.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Detail {
    /// Why it failed, was skipped or did not run.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The head and tail of what it printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// A shell command that runs this test alone.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reproduce: String,
    /// Every attempt in order, or none if there was just one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

/// Where a test failed or, failing that, where it is written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// One execution of one test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    #[serde(flatten)]
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u32>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl TestResult {
    pub fn new(status: Status) -> Self {
        Self { status, duration_ms: None, detail: None }
    }

    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.detail_mut().message = message.into();
        self
    }

    pub fn message(&self) -> &str {
        self.detail.as_ref().map_or("", |detail| &detail.message)
    }

    pub fn detail_mut(&mut self) -> &mut Detail {
        self.detail.get_or_insert_default()
    }

    /// Adds a later execution of the same test. The first failure, if any, keeps speaking for the whole.
    pub fn add_retry(&mut self, mut retry: Self) {
        let mut attempts = self.take_attempts();
        for mut attempt in retry.take_attempts() {
            if attempts.len() >= ATTEMPTS_WITH_TEXT {
                (attempt.message, attempt.output) = Default::default();
            }
            attempts.push(attempt);
        }
        let status = self.status.with_retry(retry.status);
        if !matches!(self.status, Status::Fail(_) | Status::Flaky) && status != self.status {
            *self = retry;
        }
        self.status = status;
        self.detail_mut().attempts = attempts;
    }

    fn take_attempts(&mut self) -> Vec<Attempt> {
        let Self { status, duration_ms, .. } = *self;
        let detail = self.detail_mut();
        if detail.attempts.is_empty() {
            return vec![Attempt {
                status,
                duration_ms,
                message: detail.message.clone(),
                output: detail.output.clone(),
            }];
        }
        std::mem::take(&mut detail.attempts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FailureKind;

    const FAIL: Status = Status::Fail(FailureKind::Assertion);

    #[test]
    fn every_attempt_is_kept_and_the_first_failure_speaks() {
        let mut result = TestResult::new(Status::Pass);
        for retry in [TestResult::new(FAIL).with_message("first"), TestResult::new(FAIL).with_message("second")] {
            result.add_retry(retry);
        }
        assert_eq!((result.status, result.message()), (Status::Flaky, "first"));
        let attempts: Vec<_> =
            result.detail_mut().attempts.iter().map(|attempt| (attempt.status, &*attempt.message)).collect();
        assert_eq!(attempts, [(Status::Pass, ""), (FAIL, "first"), (FAIL, "second")]);
    }

    #[test]
    fn a_long_series_keeps_every_status_and_only_the_early_text() {
        let failure = TestResult::new(FAIL).with_message("why");
        let mut result = failure.clone();
        (1..1000).for_each(|_| result.add_retry(failure.clone()));
        let attempts = &result.detail_mut().attempts;
        assert_eq!(attempts.len(), 1000);
        assert_eq!(attempts.iter().filter(|attempt| attempt.message == "why").count(), ATTEMPTS_WITH_TEXT);
    }

    #[test]
    fn a_test_that_runs_at_last_loses_its_excuse() {
        let mut result = TestResult::new(Status::NotRun).with_message("the binary crashed");
        result.add_retry(TestResult::new(Status::Pass));
        assert_eq!((result.status, result.message()), (Status::Pass, ""));
    }
}
