//! Green reports of every format, as people save them and as accidents leave them.

use std::io::{self, Read, Write};
use std::sync::LazyLock;

use gfxboard::model::RunState;
use gfxboard::report::{Cause, Merge, native};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::reading::{outcomes, parse, seeded, try_parse};
use crate::scratch::Scratch;
use crate::{ctest, dejagnu, gtest, lit, pytest};

struct Sample {
    name: String,
    text: String,
    /// The start of the last thing in the text that shows that the run ended.
    conclusion: usize,
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let gtest = Scratch::new();
    gtest::launch(&gtest, "", "--gtest_filter='Good.Adds:Mixed.Skips:Device.*'");
    let (lit, pytest) = (lit::launch("-a --filter '/pass|needs|xfail'"), pytest::launch("wraps or skips"));
    let (ctest, dejagnu) = (ctest::launch("--output-junit run.xml -R 'wraps|skips'"), dejagnu::launch("passes.exp"));
    let mut json = Vec::new();
    native::write(&parse(gtest.read("run.xml")), &mut json).expect("memory takes any write");
    gtest.write("native.json", json);
    let sample = |(scratch, file, conclusion): (&Scratch, &str, &str)| {
        let text = String::from_utf8_lossy_owned(scratch.read(file));
        let conclusion = text.rfind(conclusion).unwrap_or_else(|| panic!("{conclusion} is not in {text}"));
        Sample { name: format!("{file} ({})", text.lines().next().unwrap_or_default()), text, conclusion }
    };
    Vec::from(
        [
            (&gtest, "run.xml", ">"),
            (&gtest, "run.json", "}"),
            (&gtest, "run.log", "[  PASSED  ]"),
            (&gtest, "native.json", "}"),
            (&lit, "run.xml", ">"),
            (&lit, "run.json", "}"),
            (&lit, "run.log", "Expectedly Failed"),
            (&ctest, "run.xml", ">"),
            (&ctest, "Test.xml", ">"),
            (&ctest, "run.log", "tests passed"),
            (&pytest, "run.xml", ">"),
            (&dejagnu, "demo.sum", "# of "),
            (&dejagnu, "demo.log", "# of "),
        ]
        .map(sample),
    )
});

fn is_green(content: &[u8]) -> bool {
    try_parse(content).is_ok_and(|report| report.state() == RunState::Passed)
}

fn gzip(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for Sample { name, text, .. } in &*SAMPLES {
        let clean = parse(text);
        assert_eq!(clean.state(), RunState::Passed, "{name}");
        let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(order).collect();
        let mut variants: Vec<(&str, Vec<u8>)> = vec![
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("bare CR", text.replace('\n', "\r").into()),
            ("a byte order mark", format!("\u{feff}{text}").into()),
            ("UTF-16LE", utf16(u16::to_le_bytes)),
            ("UTF-16BE", utf16(u16::to_be_bytes)),
            ("blank lines around", format!("\n\n{text}\n\n").into()),
            ("no last newline", text.trim_end().into()),
            ("gzip", gzip(text).unwrap()),
            ("zstd", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        ];
        if !text.starts_with(['<', '{']) {
            let each_line =
                |before, after| text.lines().flat_map(|line| [before, line, after]).collect::<String>().into();
            variants.push(("time stamps", each_line("2026-03-01T10:00:00.1234567Z ", "\n")));
            variants.push(("trailing blanks", each_line("", " \n")));
            variants.push(("colours", each_line("\x1b[1;32m", "\x1b[0m\n")));
            variants.push(("a build before it", [b"{\"cc\": 1}\n[ 50%] \xff\x00 Linking\n", text.as_bytes()].concat()));
        }
        for (variant, content) in variants {
            assert_eq!(parse(content), clean, "{name} with {variant}");
        }
    }
}

#[test]
fn a_file_cut_short_keeps_the_results_that_it_holds() {
    for Sample { name, text, conclusion } in &*SAMPLES {
        let cut = parse(&text[..*conclusion]);
        assert_eq!(outcomes(&cut), outcomes(&parse(text)), "{name}");
        assert_eq!(cut.state(), RunState::Incomplete, "{name}");
    }
}

#[test]
fn a_failure_to_read_is_no_truncation_and_adds_nothing() {
    struct Unplugged;
    impl Read for Unplugged {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::ConnectionReset.into())
        }
    }
    let text = &SAMPLES[0].text;
    for start in [&b""[..], text.as_bytes(), &gzip(text).unwrap()[..40]] {
        let mut merge = Merge::default();
        std::assert_matches!(merge.add("report", start.chain(Unplugged)).unwrap_err().cause, Cause::Io(_));
        assert!(merge.finish(None).results.is_empty());
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_truncation_is_green(cut: Index) {
        for Sample { name, text, conclusion } in &*SAMPLES {
            let length = cut.index(conclusion + 1);
            prop_assert!(!is_green(&text.as_bytes()[..length]), "{name} cut to {length} bytes");
            let packed = gzip(text).unwrap();
            prop_assert!(!is_green(&packed[..cut.index(packed.len())]), "{name}, packed and cut");
        }
    }

    #[test]
    fn whatever_is_read_from_a_mangled_file_can_be_stored(from: Index, to: Index, noise in "[<>\\]\"{}:&é\n0-9]{0,3}") {
        for Sample { text, .. } in &*SAMPLES {
            let text = text.as_bytes();
            if let Ok(report) = try_parse([&text[..from.index(text.len())], noise.as_bytes(), &text[to.index(text.len())..]].concat()) {
                let mut stored = Vec::new();
                native::write(&report, &mut stored).unwrap();
                prop_assert_eq!(parse(stored), report);
            }
        }
    }
}
