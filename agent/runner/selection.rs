//! From the tests that a job selects to the units that a framework has to run for them.

use gfxboard::model::{Report, Results, Status, TestResult, test_name};
use gfxboard::suite::{Pattern, TestStep};

use super::drivers::Unit;
use super::job::Job;

/// Keeps the units that hold a selected test, going by the name that the run will give it.
pub fn narrow(units: &mut Vec<String>, job: &Job<'_>, step: &TestStep, kind: Unit) {
    if job.options.tests.is_empty() {
        return;
    }
    let named = final_names(units.iter().map(|unit| (unit.as_str(), "")), job, step);
    let patterns: Vec<_> = job.options.tests.iter().map(|pattern| unit_pattern(pattern, kind)).collect();
    let mut final_names = named.iter().map(|test| test.name);
    units.retain(|_| final_names.next().is_some_and(|name| patterns.iter().any(|pattern| pattern.matches(name))));
}

/// The tests of these names and groups, in order, under the step's scope and the suite's rewrites.
pub fn final_names<'a>(tests: impl Iterator<Item = (&'a str, &'a str)>, job: &Job<'_>, step: &TestStep) -> Results {
    let mut named = Report::default();
    for (name, group) in tests {
        named.results.add(name, group, TestResult::new(Status::NotRun));
    }
    let mut named = step.scope.iter().fold(named, |named, scope| named.scoped(scope));
    job.definition.rules().rename(&mut named);
    named.results
}

/// Widens a pattern for tests to one for the units that hold them.
fn unit_pattern(pattern: &Pattern, unit: Unit) -> Pattern {
    let text = pattern.to_string();
    let name = test_name::without_ordinal(&text);
    let Ok(widened) = match unit {
        // A check is named after its script by convention only.
        Unit::Script => name.find(".exp").map_or("*", |end| &name[..end + ".exp".len()]),
        Unit::Test | Unit::Command => name,
    }
    .parse();
    widened
}
