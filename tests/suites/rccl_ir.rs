use std::process::Command;

use crate::node::{GFX942, GFX1100, Node};

const RESULTS: [(&str, &str); 5] = [
    ("IRDeviceTest.A_Kernel", "pass"),
    ("IRDeviceTest.B3_Lanes", "pass"),
    ("IRDeviceTest.B6_Sync", "pass"),
    ("IRDeviceTest.B7a_Structural", "pass"),
    ("IRDeviceTest.B7b_Runtime", "skip"),
];

fn command(node: &Node) -> Command {
    node.command("rccl-ir", "rocm-systems")
}

#[test]
fn each_gtest_case_is_reported_for_the_arch_that_the_node_has() {
    let node = Node::with(&[GFX1100]);
    let run = node.run(&mut node.command("rccl-ir", "rocm-systems/projects/rccl"));
    assert_eq!(run.headline(), "passed on gfx1100");
    run.assert_results(&RESULTS);
    assert!(run.field("IRDeviceTest.B7b_Runtime", "message").contains("needs a communicator"));
}

#[test]
fn a_gpu_fault_costs_one_case() {
    let node = Node::with(&[GFX942]);
    let run = node.run(command(&node).env("MISHAP", "fault"));
    let mut expected = RESULTS;
    expected[1].1 = "crash";
    run.assert_results(&expected);
    assert!(run.field("IRDeviceTest.B3_Lanes", "message").starts_with("Memory access fault"));
    assert!(run.field("IRDeviceTest.B3_Lanes", "reproduce").ends_with("--arch gfx942 --test IRDeviceTest.B3_Lanes"));
}

#[test]
fn passes_that_launch_no_kernel_are_not_enough() {
    let node = Node::with(&[GFX942]);
    assert_eq!(node.run(command(&node).env("MISHAP", "skip")).headline(), "empty on gfx942");
}

#[test]
fn a_gpu_that_the_runtime_cannot_use_is_a_failure_and_not_five_skips() {
    let node = Node::with(&[GFX942]);
    let run = node.run(command(&node).env_remove("SIMULATED_ARCH"));
    assert_eq!(run.headline(), "failed on gfx942");
    run.assert_results(&RESULTS.map(|(test, _)| (test, "not_run")));
}

#[test]
fn it_runs_under_an_emulator_on_a_node_without_a_gpu() {
    let node = Node::with(&[]);
    let launcher = "EMULATED_ARCH=gfx950 env";
    let run = node.run(command(&node).args(["--arch", "gfx950", "--emulator", "rocjitsu", "--launcher", launcher]));
    assert_eq!(run.headline(), "passed on gfx950 emulator:rocjitsu");
}

#[test]
fn what_upstreams_harness_would_skip_for_is_named() {
    let node = Node::with(&[]);
    node.prepare("rm rocm/llvm/bin/llvm-dis");
    let run = node.run(&mut node.command("rccl-ir", "libhipcxx"));
    for cause in ["this node has none", "IR_test.cpp is missing", "llvm-dis"] {
        run.assert_aborted("infra_error", cause);
    }
}
