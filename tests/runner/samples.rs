use std::fs;
use std::path::Path;
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::bench::{Bench, Run, repository};

fn last_change(folder: &Path) -> Option<SystemTime> {
    WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()).max()
}

#[test]
fn every_sample_passes_leaves_its_source_alone_and_compiles_once() {
    let bench = Bench::plain("");
    let samples: Vec<_> = fs::read_dir(repository().join("test-suites/samples")).unwrap().flatten().collect();
    assert_eq!(samples.len(), 6, "there is one for each framework");
    for folder in samples.iter().map(fs::DirEntry::path) {
        let before = last_change(&folder);
        let run = || {
            Run::of(bench.agent().arg("run").arg(folder.join("suite.toml")).arg("--source").arg(&folder).arg("--json"))
        };
        let (first, second) = (run(), run());
        assert_eq!((first.text("/state"), second.text("/state")), ("passed", "passed"));
        assert_eq!(last_change(&folder), before);
        assert!(!second.log().contains("c++ ") && !second.log().contains("Building CXX"));
    }
}
