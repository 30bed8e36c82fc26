use std::process::Command;

use crate::node::{GFX950, Node};

const UNREGISTERED: (&str, &str) = ("DsTransposeAccTest.RunsOnAnyGfx950", "pass");

fn command(node: &Node) -> Command {
    let mut command = node.command("rocjitsu", "rocm-systems");
    command.env("CXX", "amdclang++");
    command
}

#[test]
fn the_unregistered_test_runs_beside_ctests_until_configure_drops_them() {
    let node = Node::with(&[]);
    let run = node.run(&mut command(&node));
    assert_eq!(run.headline(), "passed on gfx950 emulator:rocjitsu");
    run.assert_results(&[UNREGISTERED, ("HipMemcpyTest.Copies", "pass")]);

    node.prepare("rm rocm/lib/libamdhip64.so");
    node.run(&mut command(&node)).assert_aborted("infra_error", "CMake left out the HIP tests");
}

#[test]
fn ctest_can_be_left_out() {
    let node = Node::with(&[]);
    node.run(command(&node).args(["--param", "CTEST="])).assert_results(&[UNREGISTERED]);
}

#[test]
fn a_real_gfx950_is_no_substitute_for_an_installed_emulator() {
    let node = Node::with(&[GFX950]);
    let run = || node.run(command(&node).args(["--param", "PRODUCT=installed"]));
    run().assert_aborted("infra_error", "The rocjitsu emulator is missing");

    node.prepare(
        "cp rocm-systems/emulation/rocjitsu/launcher.sh rocm/bin/rocjitsu
        mkdir -p rocm/share/rocjitsu/configs
        cp rocm-systems/emulation/rocjitsu/configs/gfx950_cdna4_kmd.json rocm/share/rocjitsu/configs/gfx950_mi355x_kmd.json",
    );
    let run = run();
    assert_eq!(run.headline(), "passed on gfx950 emulator:rocjitsu product:installed");
    run.assert_results(&[UNREGISTERED]);
}

#[test]
fn a_compiler_that_is_too_old_is_named_before_the_build() {
    let node = Node::with(&[]);
    node.prepare("sed -i 's/echo 22/echo 12.2/' rocm/bin/amdclang++");
    node.run(&mut command(&node)).assert_aborted("infra_error", "GCC 13 or Clang 16 is missing (amdclang++ is 12.2)");
}
