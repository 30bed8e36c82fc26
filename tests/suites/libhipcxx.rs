use std::process::Command;
use std::{env, fs};

use crate::node::{GFX942, Node};

const GROUP: &str = "libhip++ :: cuda/pipeline/pipeline_group.pass.cpp";
const STANDARD: &str = "libhip++ :: std/standard.pass.cpp";

fn on_amd(node: &Node) -> Command {
    node.command("libhipcxx-pipeline", "libhipcxx")
}

fn on_nvidia(node: &Node) -> Command {
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths([node.path("cuda/bin")].into_iter().chain(env::split_paths(&path))).unwrap();
    let mut command = node.agent("libhipcxx-pipeline", "libhipcxx");
    command.env("PATH", path).env("ROCR_VISIBLE_DEVICES", "");
    command
}

fn add_test(node: &Node, name: &str, text: &str) -> String {
    let path = format!("cuda/pipeline/pipeline_{name}.pass.cpp");
    fs::write(node.path(&format!("libhipcxx/test/libcudacxx/{path}")), text).unwrap();
    format!("libhip++ :: {path}")
}

#[test]
fn amd_is_empty_with_the_reason_until_support_lands() {
    let node = Node::with(&[GFX942]);
    let run = node.run(&mut on_amd(&node));
    assert_eq!(run.headline(), "empty on gfx942");
    run.assert_results(&[(GROUP, "skip")]);
    assert!(run.field(GROUP, "message").ends_with("hipcc"));
    assert!(run.text("/expected_empty").contains("unsupported for HIP compilers"));

    let run = node.run(on_amd(&node).args(["--param", "HIPRTC=on"]));
    assert_eq!(run.headline(), "empty on gfx942 hiprtc:on");
    assert!(run.field(GROUP, "message").ends_with("hiprtc"));

    add_test(&node, "group", "int main() {}");
    assert_eq!(node.run(&mut on_amd(&node)).headline(), "passed on gfx942");
}

#[test]
fn a_widened_run_is_a_variant_that_is_not_expected_to_be_empty() {
    let node = Node::with(&[GFX942]);
    let run = node.run(on_amd(&node).args(["--param", "TESTS=all", "--param", "STD=c++20"]));
    assert_eq!(run.headline(), "passed on gfx942 std:c++20 tests:all");
    run.assert_results(&[(GROUP, "skip"), (STANDARD, "pass")]);

    let run = node.run(on_amd(&node).args(["--param", "TESTS=cuda"]));
    assert_eq!((run.text("/state"), run.text("/expected_empty")), ("empty", ""));
}

#[test]
fn the_older_layout_gives_the_same_names() {
    let node = Node::with(&[GFX942]);
    node.prepare(
        "cd libhipcxx && mkdir .upstream-tests && mv test/libcudacxx .upstream-tests/test
        mv test/support .upstream-tests/test && rmdir test && ln -s .upstream-tests/test test
        mv test/cuda/pipeline/* test/cuda && rmdir test/cuda/pipeline
        sed -i s,test/libcudacxx,test, CMakeLists.txt",
    );
    node.run(&mut on_amd(&node)).assert_results(&[(GROUP, "skip")]);
    node.run(on_nvidia(&node).args(["--test", GROUP])).assert_results(&[(GROUP, "pass")]);
}

#[test]
fn nvidia_runs_each_main_in_a_kernel_against_the_toolkits_headers() {
    let node = Node::with(&[]);
    let wrong = add_test(&node, "wrong", "int main(int, char **) { cuda_thread_count = 4; return in_kernel; }");
    let broken = add_test(&node, "broken", "#error it does not compile");
    let newer = add_test(&node, "newer", "// UNSUPPORTED: pre-sm-90\n#error it needs a newer GPU");

    let run = node.run(&mut on_nvidia(&node));
    assert_eq!(run.headline(), "failed on sm_80 product:installed");
    run.assert_results(&[(GROUP, "pass"), (&wrong, "assertion"), (&broken, "assertion"), (&newer, "skip")]);
    assert!(run.field(&wrong, "message").ends_with("passed in 0 of 4 threads on the GPU"));
    assert!(run.field(&broken, "message").ends_with("it does not compile"));
    assert_eq!(run.text("/environment/cuda"), "13.0.88");

    add_test(&node, "group", "int main(int, char **) { return 1; }");
    node.run(on_nvidia(&node).args(["--test", GROUP])).assert_results(&[(GROUP, "assertion")]);
    node.run(on_nvidia(&node).args(["--param", "TESTS=all"])).assert_aborted("infra_error", "an AMD GPU is missing");
}
