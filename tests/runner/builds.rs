use crate::bench::{Bench, PASSING_STEP, Run};

fn bench(definition: &str) -> Bench {
    Bench::new(&format!("{definition}\n{PASSING_STEP}"))
}

#[test]
fn a_failed_build_keeps_the_compilers_first_error() {
    let bench = bench("[[build]]\nrun = '''\nc++ -fsyntax-only gate.cpp\necho carried on\n'''");
    bench.write("gate.cpp", &format!("static_assert(false, \"too old\");\n{}", "int x = y;\n".repeat(200)));
    let run = bench.run(&[]);
    assert_eq!(run.text("/state"), "build_failed");
    assert!(run.text("/aborted/message").contains("too old"));
    run.assert_results(&[]);
}

#[test]
fn what_the_node_lacks_is_not_the_checkouts_fault() {
    for step in ["run = 'absent-compiler a.cpp'", "run = 'false'\non_failure = 'infra_error'"] {
        assert_eq!(bench(&format!("[[build]]\n{step}")).run(&[]).text("/state"), "infra_error");
    }
}

#[test]
fn every_missing_prerequisite_is_named_and_nothing_is_built() {
    let bench = bench(
        "require = [{ name = 'absent-hipcc', hint = 'install ROCm' }, { name = 'sh' },
                    { name = 'GCC 13', check = 'echo found 12; false' }, { name = 'absent-nvcc', when = 'false' }]
         build = [{ run = 'touch built' }]",
    );
    let run = bench.run(&[]);
    assert_eq!(run.text("/state"), "infra_error");
    assert_eq!(
        run.text("/aborted/message"),
        "absent-hipcc is missing (not on PATH): install ROCm\nGCC 13 is missing (found 12)"
    );
    assert!(!bench.path("built").exists());
}

#[test]
fn a_step_is_repeated_only_when_something_that_it_reads_changes() {
    let bench = bench(
        "params.MODE = { default = 'a', tag = false }
         [[build]]
         run = 'echo $LEVEL >> builds; test ! -e broken'
         inputs = ['src', '$GFXBOARD_SUITE_DIR/*.cfg']",
    );
    bench.write("src/deep/a.h", "1").write("x.cfg", "1");
    let builds = |command: &mut std::process::Command| {
        let before = bench.read("builds").len();
        Run::of(command);
        bench.read("builds").len() > before
    };
    let plain = || builds(&mut bench.command(&[]));
    assert!(plain() && !plain());
    for changed in ["src/deep/a.h", "src/new.h", "x.cfg"] {
        bench.write(changed, "2");
        assert!(plain() && !plain(), "{changed}");
    }
    assert!(builds(&mut bench.command(&["--param", "MODE=b"])) && plain());

    // A failure leaves nothing to reuse, even once the inputs are as they were.
    bench.write("broken", "");
    assert!(builds(bench.command(&[]).env("LEVEL", "3")) && plain());
}

#[test]
fn a_build_directory_is_kept_for_each_variant_and_toolchain() {
    let bench = bench(
        r#"probe = [{ name = 'VERSION', run = 'cat version', toolchain = true }]
           build = [{ run = 'echo "$GFXBOARD_BUILD_DIR" > used' }]"#,
    );
    let directory = |version, arguments| {
        bench.write("version", version).run(arguments);
        bench.read("used")
    };
    let first = directory("7.1", &[]);
    assert_ne!(directory("7.2", &[]), first);
    assert_ne!(directory("7.1", &["--tag", "xnack:on"]), first);
    assert_eq!(directory("7.1", &[]), first);
}

#[test]
fn runs_at_the_same_time_never_share_a_build_directory() {
    let bench = bench(
        r#"[[build]]
           run = 'echo "$GFXBOARD_BUILD_DIR" >> used; until [ "$(wc -l < used)" -ge 3 ]; do sleep 0.05; done'"#,
    );
    for agent in [(); 3].map(|()| bench.command(&[]).spawn().unwrap()) {
        assert_eq!(Run::finish(agent).text("/state"), "passed");
    }
    assert_eq!(bench.read("used").lines().collect::<std::collections::BTreeSet<_>>().len(), 3);
}

#[test]
fn only_recent_jobs_keep_their_files() {
    let bench = bench("");
    let logs: Vec<_> = (0..23).map(|_| bench.run(&[]).text("/log").to_owned()).collect();
    let kept: Vec<_> = logs.iter().map(|log| std::fs::exists(log).unwrap()).collect();
    assert_eq!(kept, [[false; 3].as_slice(), &[true; 20]].concat());
}
