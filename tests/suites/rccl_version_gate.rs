use crate::node::{GFX942, GFX1100, Node};
use crate::run::Run;

const RESULTS: [(&str, &str); 2] =
    [("VersionGateTests.IsShutBefore", "pass"), ("VersionGateTests.OpensAtTheMilestone", "pass")];
const LEAVE_THE_HOST_BINARY: &str =
    "sed -i 's/^add_executable/# &/' rocm-systems/projects/rccl/test/host/CMakeLists.txt";

fn run(node: &Node) -> Run {
    node.run(&mut node.command("rccl-version-gate", "rocm-systems"))
}

#[test]
fn the_host_binary_takes_no_gpu_and_a_static_assert_is_its_build_failure() {
    let node = Node::with(&[GFX942, GFX1100]);
    let first = run(&node);
    assert_eq!(first.headline(), "passed on cpu");
    first.assert_results(&RESULTS);

    node.prepare("sed -i s/712/713/ rocm-systems/projects/rccl/src/include/rocmwrap.h");
    let second = node.run(&mut node.agent("rccl-version-gate", "rocm-systems"));
    second.assert_aborted("build_failed", "the milestone moved");
    let recorded = ["binary", "rocm", "hip"].map(|key| second.0["environment"][key].clone());
    assert_eq!(recorded, ["rccl-HostUnitTests", "7.2.4", "7.2.51831"]);
}

#[test]
fn the_gpu_binary_gives_the_same_names() {
    let node = Node::with(&[GFX942]);
    node.prepare(LEAVE_THE_HOST_BINARY);
    let run = run(&node);
    assert_eq!(run.headline(), "passed on gfx942");
    run.assert_results(&RESULTS);
}

#[test]
fn a_node_or_a_checkout_that_cannot_run_them_says_why() {
    let node = Node::with(&[]);
    node.prepare(LEAVE_THE_HOST_BINARY);
    run(&node).assert_aborted("infra_error", "needs a GPU");
    node.prepare("rm rocm-systems/projects/rccl/test/CMakeLists.txt");
    run(&node).assert_aborted("infra_error", "builds VersionGateTests.cpp");
}
