//! Feeds every reader, and the merge of several files. Any folder of real reports serves as seeds:
//!
//! `cargo +nightly fuzz run reports fuzz/corpus/reports FOLDER -- -max_len=16384 -timeout=5`

#![no_main]

use gfxboard::report::{Merge, native, progress};

/// Parts one file of the input from the next.
const FILE_SEPARATOR: u8 = 0x1c;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut merge = Merge::default();
    for (name, file) in ["a.xml", "a.log", "b.xml"].into_iter().zip(input.split(|&byte| byte == FILE_SEPARATOR)) {
        merge.add_log(name, file).ok();
    }
    let report = merge.finish(Some(0));

    let mut stored = Vec::new();
    native::write(&report, &mut stored).expect("memory takes any write");
    let mut merge = Merge::default();
    merge.add("stored", &*stored).expect("whatever was read can be stored");
    let restored = merge.finish(None);
    assert_eq!((restored.state(), restored.results.counts()), (report.state(), report.results.counts()));

    for line in String::from_utf8_lossy(input).lines().take(8) {
        std::hint::black_box([progress::gtest, progress::lit, progress::dejagnu, progress::ctest].map(|see| see(line)));
    }
});
