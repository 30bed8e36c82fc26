//! CTest's `Test.xml`, from `-T Test`.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashSet;

use crate::model::{Results, Status, test_name};
use crate::report::budget::Budget;
use crate::report::error::Stop;
use crate::report::part::{Medium, Part, Tool};
use crate::report::result::{Draft, parse_seconds};
use crate::report::xml::Xml;
use crate::report::{CappedText, Cause, hollow, limits};

/// CTest keeps 300 KiB of a test's output unless told otherwise. Of more than this, only the start is unpacked.
const PACKED_OUTPUT_BYTES: usize = 1 << 20;

/// Reads what the root element `Site` holds.
pub fn read(xml: &mut Xml<'_>, budget: &mut Budget) -> Result<Part, Cause> {
    let mut reader = Reader { part: Part::new(Tool::Ctest, Medium::Own), budget, listed: None };
    let outcome = reader.site(xml);
    let Reader { mut part, listed, .. } = reader;
    match listed {
        // CTest's Build.xml and Configure.xml have the same root.
        None if outcome.is_ok() => return Err(Cause::NoReport),
        Some(listed) if outcome.is_ok() && listed > part.results.len() => {
            part.flaw(format!("lists {listed} tests but holds {} results.", part.results.len()));
        }
        _ => {}
    }
    part.results = scope_namesakes(part.results);
    part.ended(outcome)
}

/// Tests of one name in different directories are told apart by the directory, unless it is the top one.
fn scope_namesakes(results: Results) -> Results {
    let shared = |name| Some(test_name::without_ordinal(name)).filter(|shared| shared.len() < str::len(name));
    let repeated: HashSet<String> = results.iter().filter_map(|test| shared(test.name)).map(str::to_owned).collect();
    if repeated.is_empty() {
        return results;
    }
    let mut scoped = Results::default();
    results.drain(|name, directory, result| match test_name::without_ordinal(name) {
        name if repeated.contains(name) && !directory.is_empty() => {
            scoped.add(&test_name::scoped(directory, name), directory, result);
        }
        name => scoped.add(name, directory, result),
    });
    scoped
}

struct Reader<'a> {
    part: Part,
    budget: &'a mut Budget,
    listed: Option<usize>,
}

#[derive(Default)]
struct Test {
    name: String,
    path: String,
    command: String,
    exit: String,
    completion: String,
    reason: String,
    time: String,
    output: String,
}

impl Reader<'_> {
    fn site(&mut self, xml: &mut Xml<'_>) -> Result<(), Stop> {
        while let Some(element) = xml.child()? {
            match element.name() {
                "Testing" => {
                    self.listed.get_or_insert(0);
                    self.site(xml)?;
                }
                "TestList" => {
                    while xml.child()?.is_some() {
                        *self.listed.get_or_insert(0) += 1;
                        xml.skip()?;
                    }
                }
                "Test" => {
                    let [status] = element.attributes(["Status"])?;
                    let mut test = Test::default();
                    test.read(xml, status != "passed")?;
                    self.record(&status, test)?;
                }
                _ => xml.skip()?,
            }
        }
        Ok(())
    }

    fn record(&mut self, status: &str, test: Test) -> Result<(), Stop> {
        let (status, reason) = match status {
            "passed" => (Status::Pass, ""),
            "failed" => (super::failed(&test.exit), if test.reason.is_empty() { &*test.exit } else { &test.reason }),
            _ => (super::unrun(&test.completion), &*test.completion),
        };
        let message = super::message(status, reason, &test.output);
        let draft = Draft { duration_ms: parse_seconds(&test.time), message, output: &test.output, location: None };
        let mut result = hollow::mark(draft.finish_process(status), &test.output);
        self.part.note_mentions(&test.output, &test.command);
        if status.failure_kind().is_some() {
            result.detail_mut().reproduce = test.command;
        }
        let directory = test.path.strip_prefix("./").unwrap_or(if test.path == "." { "" } else { &test.path });
        Ok(self.budget.add(&mut self.part.results, &test.name, directory, result)?)
    }
}

impl Test {
    fn read(&mut self, xml: &mut Xml<'_>, keeps_output: bool) -> Result<(), Stop> {
        while let Some(element) = xml.child()? {
            let field = match (element.name(), &*element.attributes(["name"])?[0]) {
                ("Results", _) => {
                    self.read(xml, keeps_output)?;
                    continue;
                }
                ("Measurement", _) => {
                    self.output = output(xml, keeps_output)?;
                    continue;
                }
                ("Name", _) => &mut self.name,
                ("Path", _) => &mut self.path,
                ("FullCommandLine", _) => &mut self.command,
                ("NamedMeasurement", "Exit Code") => &mut self.exit,
                ("NamedMeasurement", "Completion Status") => &mut self.completion,
                ("NamedMeasurement", "Fail Reason") => &mut self.reason,
                ("NamedMeasurement", "Execution Time") => &mut self.time,
                _ => &mut String::new(),
            };
            // Twice the limit, so that a name past it is refused and not shortened.
            xml.text(2 * limits::NAME_BYTES)?.trim().clone_into(field);
        }
        Ok(())
    }
}

/// Reads a `Measurement`. Of a test that passed, the start is enough to see whether it wraps GoogleTest.
fn output(xml: &mut Xml<'_>, whole: bool) -> Result<String, Stop> {
    let mut output = String::new();
    while let Some(value) = xml.child()? {
        if value.attributes(["compression"])?[0].is_empty() {
            output = xml.text(limits::OUTPUT_BYTES)?;
            continue;
        }
        let text = xml.text(PACKED_OUTPUT_BYTES)?;
        let encoded = text.split_whitespace().next().unwrap_or_default().as_bytes();
        // CTest pads with a group too many when no padding is due.
        let encoded = encoded.trim_suffix(b"====");
        let packed = BASE64_STANDARD.decode(&encoded[..encoded.len() / 4 * 4]).unwrap_or_default();
        // CTest calls it gzip, and writes zlib. Whatever unpacks before an error is still worth showing.
        let wanted = if whole { PACKED_OUTPUT_BYTES } else { limits::OUTPUT_BYTES };
        let mut bytes = Vec::new();
        flate2::read::ZlibDecoder::new(&*packed).take(wanted as u64).read_to_end(&mut bytes).ok();
        output = CappedText::shorten(String::from_utf8_lossy_owned(bytes), limits::OUTPUT_BYTES);
    }
    Ok(output)
}
