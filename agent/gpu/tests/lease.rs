use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, thread};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::runtime::Builder;

use super::machine::{GFX90A, GFX942, Machine};
use super::nvidia::two_h100s;
use crate::gpu::lease::{Lease, LeaseError, lease};
use crate::gpu::{Node, lock};

/// Long enough never to run out, even on a busy machine.
const PATIENCE: Duration = Duration::from_mins(2);

async fn take(node: &Node, count: usize, wait: Duration) -> Result<Lease, LeaseError> {
    lease(node, &"gfx942".parse().unwrap(), count, wait).await
}

async fn is_busy(node: &Node, count: usize) -> bool {
    matches!(take(node, count, Duration::ZERO).await, Err(LeaseError::Busy { .. }))
}

/// The variables of a real child that started with those of the machine.
fn seen_by_child(machine: &Machine, lease: &Lease) -> Vec<String> {
    let mut command = Command::new("/usr/bin/env");
    command.env_clear().envs(&machine.host.variables).env_remove("PATH");
    for name in &lease.clear {
        command.env_remove(name);
    }
    command.envs(lease.set.clone());
    String::from_utf8(command.output().unwrap().stdout).unwrap().lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn a_child_sees_its_gpu_through_one_variable_and_with_its_real_arch() {
    let mut machine = Machine::new();
    for (location, version) in [(0x100, GFX942), (0x200, GFX90A), (0x300, GFX942)] {
        machine.add_gpu(version, location, 0);
    }
    machine.set("HIP_VISIBLE_DEVICES", "1,2");
    for variable in ["CUDA_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION", "HSA_OVERRIDE_GFX_VERSION_3"] {
        machine.set(variable, "9");
    }
    let lease = take(&machine.node().await, 1, Duration::ZERO).await.unwrap();
    assert_eq!(seen_by_child(&machine, &lease), ["ROCR_VISIBLE_DEVICES=2"]);
    assert_eq!(lease.environment["pci"], "0000:03:00");
    assert!(!lease.environment.contains_key("hsa_override_gfx_version"));
}

#[tokio::test]
async fn nvidia_gpus_are_named_by_uuid() {
    let machine = two_h100s();
    let lease = lease(&machine.node().await, &"sm_90".parse().unwrap(), 2, Duration::ZERO).await.unwrap();
    assert_eq!(seen_by_child(&machine, &lease), ["CUDA_VISIBLE_DEVICES=GPU-a0-ff,GPU-a1-ff", "ROCR_VISIBLE_DEVICES="]);
}

#[tokio::test]
async fn a_lease_of_none_hides_every_gpu() {
    let machine = Machine::with_cards(&[GFX90A]);
    let lease = take(&machine.node().await, 0, Duration::ZERO).await.unwrap();
    assert_eq!(seen_by_child(&machine, &lease), ["CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES="]);
    assert!(!lease.environment.contains_key("card"));
}

#[tokio::test]
async fn what_the_node_can_never_give_is_not_waited_for() {
    let machine = Machine::with_cards(&[GFX942, GFX90A, 0]);
    let error = take(&machine.node().await, 2, Duration::MAX).await.unwrap_err();
    std::assert_matches!(error, LeaseError::TooFew { count: 2, present: 1, .. });
}

#[tokio::test]
async fn a_waiter_holds_nothing_and_gets_all_once_they_are_free() {
    let machine = Machine::with_cards(&[GFX942, GFX942]);
    let node = machine.node().await;
    let first = take(&node, 1, Duration::ZERO).await.unwrap();
    let second = take(&node, 1, Duration::ZERO).await.unwrap();
    drop(first);

    let meanwhile = async {
        assert!(is_busy(&node, 2).await);
        drop(take(&node, 1, Duration::ZERO).await.unwrap());
        drop(second);
    };
    let (both, ()) = tokio::join!(biased; take(&node, 2, PATIENCE), meanwhile);
    assert_eq!(both.unwrap().environment["pci"], "0000:01:00, 0000:02:00");
}

#[tokio::test]
async fn a_gpu_is_one_gpu_to_containers_that_number_it_differently() {
    let machine = Machine::with_cards(&[GFX942, GFX942]);
    let outside = machine.node().await;
    fs::remove_file(machine.path("dev/dri/renderD128")).unwrap();
    let _inside = take(&machine.node().await, 1, Duration::ZERO).await.unwrap();

    assert!(is_busy(&outside, 2).await);
    assert_eq!(take(&outside, 1, Duration::ZERO).await.unwrap().environment["pci"], "0000:01:00");
}

/// The holder is this test, run again in a process of its own.
#[tokio::test]
async fn a_killed_holder_frees_its_gpu_though_its_child_lives_on() {
    const TOPOLOGY_TO_HOLD: &str = "TOPOLOGY_TO_HOLD";
    if let Some(topology) = env::var_os(TOPOLOGY_TO_HOLD) {
        let _lease = take(&Node::discover(Some(Path::new(&topology))).await, 1, PATIENCE).await.unwrap();
        Command::new("sh").args(["-c", "echo; echo held; exec cat"]).status().unwrap();
        return;
    }

    let machine = Machine::with_cards(&[GFX942]);
    let node = machine.node().await;
    let mut holder = Command::new("sh")
        .args(["-c", r#"umask 077; exec "$0" --exact "$1""#])
        .arg(env::current_exe().unwrap())
        .arg(thread::current().name().unwrap())
        .env(TOPOLOGY_TO_HOLD, machine.topology())
        .env(lock::FOLDER_VARIABLE, &node.lock_folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // The holder's child lasts until this pipe closes.
    let _child_input = holder.stdin.take();
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "held"));
    assert!(is_busy(&node, 1).await);

    holder.kill().unwrap();
    holder.wait().unwrap();
    take(&node, 1, PATIENCE).await.unwrap();
    let mode = fs::metadata(machine.path("tmp/gfxboard-renderD128.lock")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o444, "other users must be able to lock it too");
}

#[test]
fn all_users_choose_the_same_lock_folder() {
    let machine = Machine::new();
    machine.write("run/lock/other", "");
    for (mode, folder) in [(0o755, "tmp"), (0o1777, "run/lock")] {
        fs::set_permissions(machine.path("run/lock"), Permissions::from_mode(mode)).unwrap();
        assert_eq!(lock::folder(&machine.host), machine.path(folder));
    }
}

#[tokio::test]
async fn a_lock_that_cannot_be_taken_is_an_error_with_a_cure() {
    let machine = Machine::with_cards(&[GFX942]);
    symlink(machine.path("elsewhere"), machine.path("tmp/gfxboard-renderD128.lock")).unwrap();
    let error = take(&machine.node().await, 1, Duration::MAX).await.unwrap_err();
    assert!(error.to_string().contains("set GFXBOARD_LOCK_DIR"), "{error}");
    assert!(!machine.path("elsewhere").exists());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn racing_jobs_all_finish_and_never_share_a_gpu(counts in prop::collection::vec(1..=4_usize, 2..7)) {
        let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
        let machine = Machine::with_cards(&[GFX942; 4]);
        let node = runtime().block_on(machine.node());
        let in_use = Mutex::new(BTreeSet::new());
        let job = |count| {
            let lease = runtime().block_on(take(&node, count, PATIENCE)).unwrap();
            let cards: Vec<_> = lease.environment["pci"].split(", ").collect();
            assert_eq!(cards.len(), count);
            assert!(cards.iter().all(|&card| in_use.lock().unwrap().insert(card.to_owned())));
            thread::sleep(Duration::from_millis(5));
            in_use.lock().unwrap().retain(|card| !cards.contains(&card.as_str()));
        };
        thread::scope(|scope| {
            for count in counts {
                scope.spawn(move || job(count));
            }
        });
    }
}
