//! JUnit XML. Many tools write it and each means something else by it, so each suite is read in its writer's dialect.

mod case;
mod plain;
mod pytest;

use std::borrow::Cow;

pub use case::{Case, Note};

use super::budget::Budget;
use super::error::Stop;
use super::gtest::record::Recorder;
use super::part::{Medium, Part, Tool};
use super::result::tidy;
use super::xml::{Element, Xml};
use super::{Cause, Limit, ctest, lit};

pub fn is_suite(element: &Element) -> bool {
    matches!(element.name(), "testsuites" | "testsuite")
}

/// Reads what the root element holds. A file that was merged from several can hold more than one part.
pub fn read(root: &Element, xml: &mut Xml<'_>, budget: &mut Budget) -> Result<Vec<Part>, Cause> {
    let (part, recorder) = (Part::new(Tool::Other, Medium::Junit), Recorder::default());
    let mut reader = Reader { earlier: Vec::new(), part, budget, recorder, cases: 0, plain_cases: 0, failures: 0 };
    let outcome = reader.suite(root, None, xml);
    reader.earlier.push(reader.part.ended(outcome)?);
    Ok(reader.earlier)
}

struct Reader<'a> {
    earlier: Vec<Part>,
    part: Part,
    budget: &'a mut Budget,
    recorder: Recorder,
    cases: usize,
    /// The cases whose writer is taken to count one test for each.
    plain_cases: usize,
    failures: usize,
}

/// What a `testsuite` or `testsuites` element says of itself.
struct Suite<'a> {
    parent: Option<&'a Suite<'a>>,
    name: Cow<'a, str>,
    tests: Option<usize>,
    failures: Option<usize>,
    errors: Option<usize>,
}

impl Suite<'_> {
    fn writer(&self, case: &Case) -> Tool {
        let root = self.parent.map_or("", |parent| &parent.name);
        let gtest_status = matches!(&*case.status, "run" | "notrun");
        if (gtest_status && matches!(&*case.result, "completed" | "skipped" | "suppressed"))
            || (root == "AllTests" && (gtest_status || (case.time.is_empty() && case.class.is_empty())))
        {
            Tool::Gtest
        } else if case.class == case.name && matches!(&*case.status, "run" | "fail" | "notrun" | "disabled") {
            Tool::Ctest
        } else if self.name == "pytest" || root == "pytest tests" {
            Tool::Pytest
        } else if self.parent.is_some_and(|parent| parent.name.is_empty() && parent.tests.is_none())
            && (self.failures.is_some() && self.errors.is_none())
            && lit::xunit::directory(&self.name, &case.class).is_some()
        {
            Tool::Lit
        } else {
            Tool::Other
        }
    }
}

impl Reader<'_> {
    fn suite(&mut self, element: &Element, parent: Option<&Suite<'_>>, xml: &mut Xml<'_>) -> Result<(), Stop> {
        let [name, tests, failures, errors, timestamp, host, doctest] =
            element.attributes(["name", "tests", "failures", "errors", "timestamp", "hostname", "doctest_version"])?;
        // Catch2, which names no host, and doctest give the number of assertions as `tests`.
        let counts_assertions = host == "tbd" || !doctest.is_empty();
        let [tests, failures, errors] = [tests, failures, errors].map(|count| count.parse().ok());
        let suite = Suite { parent, name, tests, failures, errors };
        match parent {
            None => self.recorder.begin_launch(&timestamp),
            Some(_) => self.recorder.begin_suite(&timestamp),
        }
        let before = (self.cases, self.failures, self.plain_cases);
        while let Some(child) = xml.child()? {
            match child.name() {
                "testsuites" | "testsuite" => self.suite(&child, Some(&suite), xml)?,
                "testcase" => {
                    let case = Case::new(&child)?;
                    let writer = suite.writer(&case);
                    // A name that comes again in another pytest session is no rerun.
                    if writer != self.part.tool || (writer == Tool::Pytest && self.cases == before.0) {
                        self.begin_part(writer)?;
                    }
                    self.plain_cases += usize::from(writer == Tool::Other && !counts_assertions);
                    self.case(case, &suite, xml)?;
                }
                "failure" | "error" => {
                    let message = tidy(Note::read(&child, xml)?.gist());
                    self.part.fault(self.budget, format!("{}: outside any test", suite.name), message);
                    self.failures += 1;
                }
                _ => xml.skip()?,
            }
        }
        self.recorder.end_suite(&mut self.part);
        let listed = self.cases - before.0;
        // pytest counts a test that was collected twice, and no rerun.
        if self.part.tool == Tool::Pytest && suite.tests.is_some_and(|tests| tests < listed) {
            pytest::gather_reruns(&mut self.part);
        }
        // The dialects count in their own ways, such as pytest's subtests and GoogleTest's other shards.
        if self.plain_cases - before.2 == listed && suite.tests > Some(listed) {
            self.part.flaw("counts tests that it does not list.");
        } else if self.failures == before.1 && suite.failures.max(suite.errors) > Some(0) {
            self.part.flaw("counts failures that it does not list.");
        }
        Ok(())
    }

    fn begin_part(&mut self, writer: Tool) -> Result<(), Limit> {
        if self.cases > 0 {
            self.budget.count_report()?;
            self.recorder.end_suite(&mut self.part);
            self.earlier.push(std::mem::replace(&mut self.part, Part::new(writer, Medium::Junit)));
        }
        self.part.tool = writer;
        self.part.medium = if writer == Tool::Lit { Medium::LossyJunit } else { Medium::Junit };
        Ok(())
    }

    fn case(&mut self, mut case: Case, suite: &Suite<'_>, xml: &mut Xml<'_>) -> Result<(), Stop> {
        let Self { part, budget, recorder, cases, failures, .. } = self;
        let writer = part.tool;
        *cases += 1;
        if writer == Tool::Gtest {
            if case.status.is_empty() {
                return Err(Stop::Refused(Cause::Listing));
            }
            let record = case.read_as_gtest(&suite.name, xml)?;
            *failures += usize::from(record.failed());
            return Ok(recorder.record(record, part, budget)?);
        }
        case.read_children(xml)?;
        *failures +=
            usize::from(case.failure.is_some() || case.status.starts_with("fail") || case.status.starts_with("error"));
        match writer {
            _ if case.name.is_empty() && case.class.is_empty() => match &case.failure {
                Some(note) => part.fault(budget, "A test with no name".into(), tidy(note.gist())),
                None => part.flaw("holds a test with no name, as pytest writes when it is interrupted."),
            },
            Tool::Ctest => ctest::record_junit(&case, part, budget)?,
            Tool::Lit => lit::xunit::record(&suite.name, &case, part, budget)?,
            Tool::Pytest => pytest::record(&case, part, budget)?,
            _ => plain::record(&suite.name, &case, part, budget)?,
        }
        Ok(())
    }
}
