//! What failures with one cause have in common.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{AbortKind, Facts, FailureKind, Fault};

const MOST_LINES: usize = 6;
const MOST_BYTES: usize = 400;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test builds every pattern")
}

/// What varies between two sightings of one failure. Other numbers stay, since they may be archs or error codes.
static MASKS: LazyLock<[(Regex, &str); 8]> = LazyLock::new(|| {
    [
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*Z?", "<time>"),
        (r#"(^|[\s'"`(=\[])(?:(?:~|\.\.?)?(?:/[\w.+@-]+){2,}|[\w.+/-]+\.[A-Za-z]{1,4}:\d+)(?::\d+)*"#, "$1<path>"),
        (r"\b0x[0-9a-fA-F]{5,}\b|\(nil\)", "<address>"),
        (r"\d+-byte object <[^>]*>", "<object>"),
        (r"(?i)\b(pid|tid|lwp|thread|process|rank|node|wave|iteration)([ =:#-]+)\d+\b", "$1$2<n>"),
        (r"==\d+==|\b[\w.-]+:\d+:\d+ \[\d+\]", "<pid>"),
        (r"\b\d+(?:\.\d+)? ?(?:ms|us|s|sec|seconds)\b", "<duration>"),
        (r"\s+", " "),
    ]
    .map(|(pattern, mask)| (regex(pattern), mask))
});
/// GoogleTest's operands, which differ from case to case of one bug unless they are error codes.
static OPERAND: LazyLock<Regex> = LazyLock::new(|| regex(r"(Which is:|evaluates to) -?\d[\d.e+-]*"));
static ABOUT_A_CODE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)err|success|status|code|\b(?:rc|ret|res)\b"));
/// What harnesses say of any failure at all.
static GENERIC: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^(?:|failed|failure|error|timeout|segfault|subprocess aborted|(?:error: )?command failed with .*|the process .*|it (?:ran|printed) .*)$",
    )
});
static TELLING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)error\b|fault\b|assert|what\(\)|fatal|exception|panic|could ?n[o']t|cannot|unable"));

/// A failure's text with addresses, pids and paths masked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Signature {
    pub text: String,
    /// Whether the text says anything about a cause. If not, it groups only failures of one kind in one group.
    pub telling: bool,
}

impl Signature {
    /// What a failed build is called beside tests.
    pub const BUILD: &str = "the build";

    /// The name and signature of each failure outside any test, a failed build included.
    pub fn outside_tests(facts: &Facts) -> impl Iterator<Item = (&str, Self)> {
        let build = facts.aborted.iter().filter(|abort| abort.kind == AbortKind::BuildFailed);
        let build = build
            .map(|abort| (Self::BUILD, Self::of(FailureKind::Error, Self::BUILD, "", first_error(&abort.message))));
        build.chain(facts.faults.iter().map(|fault| (fault.name.as_str(), Self::of_fault(fault))))
    }

    pub fn of_fault(fault: &Fault) -> Self {
        Self::of(FailureKind::Error, &fault.name, &fault.message, "")
    }

    pub fn of(kind: FailureKind, group: &str, message: &str, output: &str) -> Self {
        let message = message.trim();
        let telling = if GENERIC.is_match(message) {
            let mut lines = output.lines().map(|line| line.trim_start_matches(['#', '|', ' ']).trim_end());
            lines.rfind(|line| TELLING.is_match(line) && !GENERIC.is_match(line)).map(mask)
        } else {
            let paragraph = message.lines().take_while(|line| !line.trim().is_empty() && *line != "Google Test trace:");
            Some(mask(&paragraph.take(MOST_LINES).collect::<Vec<_>>().join(" ")))
        };
        let vague =
            || Self { text: format!("{kind} in {}", if group.is_empty() { "a test" } else { group }), telling: false };
        telling.map_or_else(vague, |text| Self { text, telling: true })
    }

    /// Whether it holds the text, which may be copied from a signature or from a message.
    pub fn contains(&self, text: &str) -> bool {
        self.text.contains(text.trim()) || self.text.contains(&mask(text))
    }

    /// A short stand-in for the text.
    pub fn key(&self) -> String {
        hex::encode(&Sha256::digest(&self.text)[..8])
    }
}

/// A compiler's later errors mostly follow from its first.
fn first_error(output: &str) -> &str {
    output.lines().find(|line| line.contains("error")).unwrap_or_default()
}

fn mask(text: &str) -> String {
    // Masks shorten text, but not without end, and a huge line must not cost time.
    let mut text = text[..text.floor_char_boundary(4 * MOST_BYTES)].trim().to_owned();
    let operands = (!ABOUT_A_CODE.is_match(&text)).then_some((&*OPERAND, "$1 <n>"));
    for (pattern, mask) in MASKS.iter().map(|(pattern, mask)| (pattern, *mask)).chain(operands) {
        if let Cow::Owned(masked) = pattern.replace_all(&text, mask) {
            text = masked;
        }
    }
    text.truncate(text.floor_char_boundary(MOST_BYTES));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(message: &str) -> Signature {
        Signature::of(FailureKind::Assertion, "Wave", message, "")
    }

    #[test]
    fn sightings_of_one_cause_agree() {
        let pairs = [
            (
                "Memory access fault by GPU node-2 on address 0x7f3a12000000.",
                "Memory access fault by GPU node-5 on address (nil).",
            ),
            ("/tmp/a1/src/wave.cpp:31: pid 4711 gave up after 2.5 s", "src/wave.cpp:40: pid 98 gave up after 31 s"),
            (
                "Expected equality:\n  size\n    Which is: 32\n\nsecond check",
                "Expected equality:\n  size\n    Which is: 0",
            ),
        ];
        for (first, second) in pairs {
            assert_eq!(of(first), of(second));
        }
    }

    #[test]
    fn archs_and_error_codes_tell_causes_apart() {
        let pairs = [
            ("no kernel image for gfx942", "no kernel image for gfx90a"),
            ("HIP error 719", "HIP error 101"),
            ("aborting with error code: 0x29", "aborting with error code: 0x2a"),
            ("Expected equality:\n  err\n    Which is: 100", "Expected equality:\n  err\n    Which is: 2"),
        ];
        for (first, second) in pairs {
            assert_ne!(of(first), of(second));
        }
    }

    #[test]
    fn a_harnesss_stock_phrase_gives_way_to_the_output() {
        let crash = |output| Signature::of(FailureKind::Crash, "Wave", "Failed", output);
        assert_eq!(crash("starting\n  what(): no s_trap\nbye").text, "what(): no s_trap");
        assert_eq!(crash("bye"), Signature { text: "crash in Wave".to_owned(), telling: false });
    }

    #[test]
    fn a_part_of_the_raw_message_matches() {
        assert!(of("fault on address 0x7f3a12000000: page absent").contains("address 0x7000deadbeef"));
    }
}
