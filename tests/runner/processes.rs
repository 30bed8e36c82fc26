use std::fs;

use crate::bench::{Bench, PASSING_STEP, Run, eventually};

/// Leaves a process that has no parent, a session and an environment of its own, and no ear for SIGTERM.
const ESCAPE: &str = r#"
(env -i setsid sh -c 'trap "" TERM; echo $$ > escaped; while :; do sleep 1; done' &)
until [ -s escaped ]; do sleep 0.05; done
"#;

fn bench(build: &str) -> Bench {
    Bench::new(&format!("[[build]]\nrun = '''{build}\n'''\n{PASSING_STEP}"))
}

fn is_alive(pid: &str) -> bool {
    fs::exists(format!("/proc/{pid}")).unwrap()
}

#[test]
fn a_process_that_left_its_group_ends_with_its_command() {
    let bench = bench(ESCAPE);
    assert_eq!(bench.run(&[]).text("/state"), "passed");
    assert!(!is_alive(&bench.await_line("escaped")));
}

#[test]
fn no_process_outlives_an_agent_that_is_killed() {
    let bench = bench(&format!("{ESCAPE}sleep 600"));
    let mut agent = bench.command(&[]).spawn().unwrap();
    let escaped = bench.await_line("escaped");
    assert!(is_alive(&escaped));
    agent.kill().unwrap();
    agent.wait().unwrap();
    eventually(|| !is_alive(&escaped));
}

#[test]
fn a_command_that_signals_its_group_hurts_only_itself() {
    assert_eq!(bench("kill -KILL 0").run(&[]).text("/aborted/message"), "the build was killed by SIGKILL");
}

#[test]
fn a_command_gets_the_callers_variables_but_no_token_and_no_input() {
    let bench = bench("env > seen; cat >> seen");
    let mut command = bench.command(&[]);
    Run::of(command.env("GFXBOARD_TOKEN", "s3cret").env("COLOUR", "teal").stdin(fs::File::open("/dev/zero").unwrap()));
    assert!(bench.read("seen").contains("COLOUR=teal") && !bench.read("seen").contains("s3cret"));
}
