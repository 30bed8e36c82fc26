//! Tells a file's format from its content.

use std::sync::LazyLock;

use regex::Regex;

use crate::report::budget::Budget;
use crate::report::error::Stop;
use crate::report::input::{Input, WINDOW};
use crate::report::part::Part;
use crate::report::xml::Xml;
use crate::report::{CappedText, Cause, console, ctest, gtest, junit, lit, native};

/// A key that only one of the JSON formats has.
static JSON_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(gfxboard|testsuites|__version__)"\s*:"#).expect("the pattern is valid"));

/// Reads the reports in a file. Text that belongs to none goes to `other_text`.
pub fn read(mut input: Input<'_>, budget: &mut Budget, other_text: &mut CappedText) -> Result<Vec<Part>, Cause> {
    budget.count_report()?;
    let head = input.peek(WINDOW).trim_start();
    if is_archive(head) {
        return Err(Cause::Archive);
    }
    if ["<?xml", "<!--", "<!DOCTYPE", "<testsuite", "<Site"].iter().any(|start| head.starts_with(start)) {
        return read_xml(Xml::new(input), budget);
    }
    let key = head.starts_with('{').then(|| JSON_KEY.captures(head)).flatten();
    Ok(match key.as_ref().map(|captures| &captures[1]) {
        Some("gfxboard") => vec![native::read(input, budget)?],
        Some("testsuites") => vec![gtest::json::read(input, budget)?],
        Some(_) => vec![lit::json::read(input, budget)?],
        None => console::read(input, budget, other_text)?,
    })
}

/// Tar and zip can hold files as they are, so that a console among them would pass for the whole.
fn is_archive(head: &str) -> bool {
    head.starts_with("PK\x03\x04") || head[..head.floor_char_boundary(512)].contains("\0ustar")
}

/// Reads on past the first root, since reports get joined with `cat`.
fn read_xml(mut xml: Xml<'_>, budget: &mut Budget) -> Result<Vec<Part>, Cause> {
    let mut parts: Vec<Part> = Vec::new();
    while !xml.is_within_element() {
        match xml.child() {
            Ok(None) => break,
            Ok(Some(root)) if junit::is_suite(&root) => parts.extend(junit::read(&root, &mut xml, budget)?),
            Ok(Some(root)) if root.name() == "Site" => parts.push(ctest::test_xml::read(&mut xml, budget)?),
            Ok(Some(_)) if parts.is_empty() => return Err(Cause::NoReport),
            // Two ranks that write to one file leave the end of the longer report behind the shorter.
            Ok(Some(_)) => return end_early(parts, Stop::Broken("something else follows its end".into())),
            Err(stop) => return end_early(parts, stop),
        }
        if parts.len() > 1 {
            budget.count_report()?;
        }
    }
    Ok(parts)
}

fn end_early(mut parts: Vec<Part>, stop: Stop) -> Result<Vec<Part>, Cause> {
    match (parts.pop(), stop) {
        (Some(last), stop) => parts.push(last.ended(Err(stop))?),
        (None, Stop::Broken(reason)) => return Err(Cause::Malformed(reason)),
        (None, Stop::Refused(cause)) => return Err(cause),
    }
    Ok(parts)
}
