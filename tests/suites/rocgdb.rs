use std::process::Command;

use crate::node::{GFX942, Node};

fn command(node: &Node) -> Command {
    node.command("rocgdb", "ROCgdb")
}

#[test]
fn the_checkouts_debugger_is_built_and_its_waves_get_stable_names() {
    let node = Node::with(&[GFX942]);
    let run = node.run(&mut command(&node));
    assert_eq!(run.headline(), "passed on gfx942");
    run.assert_results(&[
        ("gdb.rocm/host-only.exp: compiles with g++", "pass"),
        ("gdb.rocm/simple.exp: is the built debugger", "pass"),
        ("gdb.rocm/simple.exp: compiles for the leased GPU", "pass"),
        ("gdb.rocm/simple.exp: provokes a fault", "pass"),
        ("gdb.rocm/waves.exp: wave N: switch", "pass"),
        ("gdb.rocm/waves.exp: wave N: switch <<2>>", "pass"),
    ]);
}

#[test]
fn an_installed_tree_and_another_compiler_are_variants() {
    let node = Node::with(&[GFX942]);
    node.prepare("mkdir -p rocm/tests/rocgdb/gdb && mv ROCgdb/gdb/testsuite rocm/tests/rocgdb/gdb && rm -r ROCgdb/*");
    let run = node.run(command(&node).args(["--param", "COMPILER=llvm"]));
    assert_eq!(run.headline(), "passed on gfx942 compiler:llvm product:installed");
    assert_eq!(run.field("gdb.rocm/simple.exp: is the installed debugger", "outcome"), "pass");
    assert_eq!(run.field("gdb.rocm/host-only.exp: compiles with clang++", "outcome"), "pass");
    assert_eq!(run.text("/environment/debugger"), "installed --with-amd-dbgapi");
}

#[test]
fn host_only_passes_are_empty() {
    let (bare, broken) = (Node::with(&[]), Node::with(&[GFX942]));
    for (run, headline) in [
        (bare.run(&mut command(&bare)), "empty on cpu"),
        (broken.run(command(&broken).env("BROKEN_HIP_COMPILER", "1")), "empty on gfx942"),
    ] {
        assert_eq!((run.headline().as_str(), run.text("/expected_empty")), (headline, ""));
        assert_eq!([&run.0["counts"]["pass"], &run.0["counts"]["skip"]], [1, 2]);
    }
}

#[test]
fn a_missing_gpu_script_or_gpu_support_is_named() {
    let (bare, node) = (Node::with(&[]), Node::with(&[GFX942]));
    bare.run(command(&bare).args(["--arch", "gfx942"])).assert_aborted("infra_error", "needs a GPU");
    let run = |param| node.run(command(&node).args(["--param", param]));
    run("EXTRA_TESTS=gdb.base/gone.exp").assert_aborted("infra_error", "gdb.base/gone.exp");
    node.prepare("sed -i s/--with-/--without-/ rocm/bin/rocgdb");
    run("DEBUGGER=rocgdb").assert_aborted("infra_error", "a debugger built with amd-dbgapi is missing");
}

#[test]
fn debians_testsuite_runs_against_debians_gdb() {
    let node = Node::with(&[]);
    // Only some scripts are unpacked, since the whole source is over 200 MB.
    node.prepare(
        "mkdir debian && tar xf /usr/src/gdb.tar.xz -C debian --strip-components 1 --wildcards \
            'gdb/config.*' gdb/install-sh 'gdb/gdb/*.mk' 'gdb/gdb/testsuite/[Mcl]*' 'gdb/gdb/testsuite/gdb.base/break*'",
    );
    let mut command = node.command("rocgdb", "debian");
    let run = node.run(command.args(["--param", "DEBUGGER=gdb", "--param", "EXTRA_TESTS=gdb.base/break.exp"]));
    assert_eq!(run.headline(), "empty on cpu debugger:gdb extra_tests:gdb.base/break.exp product:installed");
    assert!(run.text("/environment/debugger").starts_with("GNU gdb"));

    let summary = run.log().lines().find_map(|line| line.strip_prefix("# of expected passes")?.trim().parse().ok());
    assert!(summary > Some(100));
    assert_eq!(run.0["counts"]["pass"].as_u64(), summary);
}
