use serde_json::{Value, json};

use crate::bench::{Bench, PASSING_STEP, Run, printed, refusal};

const GFX942: u32 = 90402;
const GFX90A: u32 = 90010;
const TOPOLOGY: [&str; 2] = ["--kfd-topology", "topology"];

/// A suite that notes what its tests see, on a simulated node.
fn bench(keys: &str, gpus: &[u32]) -> Bench {
    let note = r#"run = '''echo "$GFXBOARD_ARCH [$ROCR_VISIBLE_DEVICES] $HSA_OVERRIDE_GFX_VERSION" >> seen; "#;
    let bench = Bench::new(&format!("{keys}\n{}", PASSING_STEP.replace("run = '''", note)));
    bench.write("topology/nodes/0/properties", "simd_count 0\n");
    for (node, version) in (1..).zip(gpus) {
        let properties = format!("simd_count 4\ngfx_target_version {version}\nlocation_id {}\ndomain 0\n", node << 8);
        bench.write(&format!("topology/nodes/{node}/properties"), &properties);
    }
    bench
}

fn with_arch(arch: &str) -> Vec<&str> {
    [TOPOLOGY, ["--arch", arch]].concat()
}

#[test]
fn tests_see_their_own_gpu_under_its_real_arch() {
    let bench = bench("gpus = 1", &[GFX90A, GFX942]);
    let run = Run::of(bench.command(&with_arch("gfx942")).env("HSA_OVERRIDE_GFX_VERSION", "9.5.0"));
    assert_eq!((run.text("/state"), run.text("/arch")), ("passed", "gfx942"));
    assert_eq!(bench.read("seen"), "gfx942 [1] \n");
    assert!(refusal(&mut bench.command(&TOPOLOGY)).contains("several archs (gfx90a, gfx942)"));
}

#[test]
fn nothing_runs_without_the_gpu_that_was_asked_for() {
    for gpus in [&[][..], &[GFX942]] {
        let bench = bench("gpus = 1", gpus);
        assert_eq!(bench.run(&with_arch("gfx950")).text("/state"), "infra_error");
        assert_eq!(bench.read("seen"), "");
    }
}

#[test]
fn a_suite_that_takes_no_gpu_sees_none_and_is_cpu() {
    let bench = bench("gpus = 0", &[GFX942]);
    assert_eq!(bench.run(&with_arch("gfx942")).text("/arch"), "cpu");
    assert_eq!(bench.read("seen"), "cpu [] \n");
}

#[test]
fn the_checkout_can_decide_whether_a_gpu_is_needed() {
    let steps = format!("{PASSING_STEP}when = 'test -e host'\ngpus = 0\n{PASSING_STEP}when = 'test ! -e host'");
    let bench = Bench::new(&format!("gpus = 1\n{steps}"));
    bench.write("topology/nodes/0/properties", "simd_count 0\n");
    assert_eq!(bench.run(&TOPOLOGY).text("/aborted/message"), "the suite needs a GPU, and this node has none");
    bench.write("host", "").run(&TOPOLOGY).assert_results(&[("ok", "pass")]);
}

#[test]
fn doctor_says_what_each_arch_lacks() {
    let keys =
        "gpus = 1\narchs = ['gfx94?']\nrequire = [{ name = 'a header', check = 'test -e a.h', in_source = true }]";
    let bench = bench(keys, &[GFX90A, GFX942]);
    let doctor =
        |arguments: &[&str]| printed(bench.agent().args(["doctor", "suite.toml"]).args(TOPOLOGY).args(arguments));

    let findings: Value = serde_json::from_str(&doctor(&["--json"])).unwrap();
    assert_eq!((&findings["gpus"][0]["arch"], &findings["gpus"][1]["arch"]), (&json!("gfx90a"), &json!("gfx942")));
    let expected = json!([
        { "name": "example", "arch": "gfx90a", "ready": false, "missing": ["the suite runs on gfx94?, not gfx90a"] },
        { "name": "example", "arch": "gfx942", "ready": true, "missing": [] },
    ]);
    assert_eq!(findings["suites"], expected);
    assert!(doctor(&["--source", "."]).ends_with("example cannot run on gfx942\n      a header is missing\n"));
}
