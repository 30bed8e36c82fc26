//! What `run --json` printed.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command};

use serde_json::Value;

pub struct Run(pub Value);

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::finish(command.spawn().unwrap())
    }

    pub fn finish(agent: Child) -> Self {
        let output = agent.wait_with_output().unwrap();
        let run = Self(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")));
        assert_eq!(output.status.code(), Some(i32::from(run.text("/state") != "passed")));
        // This is shown if the test fails.
        println!("{}\n{:#}", run.log(), run.0);
        run
    }

    /// The string at a JSON pointer, or none.
    pub fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The state, and whether the run is complete.
    pub fn state(&self) -> (&str, bool) {
        (self.text("/state"), self.0["complete"] == true)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(self.text("/log")).unwrap())
    }

    fn results(&self) -> impl Iterator<Item = &Value> {
        self.0["results"].as_array().unwrap().iter()
    }

    pub fn field(&self, test: &str, field: &str) -> &str {
        self.results().find(|result| result["test"] == test).unwrap()[field].as_str().unwrap_or_default()
    }

    pub fn attempts(&self, test: &str) -> Vec<&str> {
        let attempts = self.results().find(|result| result["test"] == test).unwrap()["attempts"].as_array();
        attempts.into_iter().flatten().map(verdict).collect()
    }

    /// Checks every test's outcome or, for a failure, its kind.
    #[track_caller]
    pub fn assert_results(&self, expected: &[(&str, &str)]) {
        let found: BTreeMap<_, _> =
            self.results().map(|test| (test["test"].as_str().unwrap(), verdict(test))).collect();
        assert_eq!(found, expected.iter().copied().collect());
    }
}

fn verdict(result: &Value) -> &str {
    result["kind"].as_str().or(result["outcome"].as_str()).unwrap()
}
