use std::fmt::Write;
use std::fs;
use std::time::Duration;

use serde_json::json;

use super::machine::{GFX90A, GFX942, Machine, archs, assert_noted, indices};
use crate::gpu::Node;

/// Lists a CPU, an NPU and the given GPUs by name and PCI location.
fn rocminfo(gpus: &[(&str, u32)]) -> String {
    let mut text = "\x1b[37mROCk module is loaded\x1b[0m\nHSA Agents\nAgent 1\n  Name: Some CPU\n  Device Type: CPU\n\
                    Agent 2\n  Name: aie2\n  Device Type: DSP\n"
        .to_owned();
    for (number, (name, location)) in (3..).zip(gpus) {
        writeln!(
            text,
            "*******\nAgent {number}   \n*******\n  Name:    {name}  \n  Uuid:    GPU-XX\n  Marketing Name:  A Radeon\n  \
             Device Type:   GPU  \n  BDFID:   {location}\n  Wavefront Size:   32(0x20)\n  Packet Processor uCode:: 31\n  \
             ISA Info:\n    ISA 1\n      Name:   amdgcn-amd-amdhsa--gfx11-generic"
        )
        .unwrap();
    }
    text
}

#[tokio::test]
async fn a_machine_without_gpus_has_nothing_to_explain() {
    let node = Machine::new().node().await;
    assert_eq!((node.gpus.len(), node.notes.iter().count()), (0, 0));
    assert_eq!(node.environment().keys().collect::<Vec<_>>(), ["node"]);
}

#[tokio::test]
async fn the_kernel_describes_a_card_and_no_tool_is_asked() {
    let mut machine = Machine::new();
    machine.add_gpu(GFX90A, 0xc308, u64::MAX - 1);
    machine.write("sys/module/amdgpu/version", "6.14.14\n");
    machine.write("sys/class/drm/renderD128/device/product_name", "Instinct MI210\n");
    machine.install("bin/rocminfo", "exit 1");

    let node = serde_json::to_value(machine.node().await).unwrap();
    let expected = json!([{
        "arch": "gfx90a", "vendor": "amd", "id": "renderD128", "index": 0, "uuid": "GPU-fffffffffffffffe",
        "product": "Instinct MI210", "card": "0000:c3:01", "partition": null, "wave_size": 64,
        "driver": "6.14.14", "firmware": "MEC 92 SDMA 8",
    }]);
    assert_eq!((&node["gpus"], &node["notes"]), (&expected, &json!([])));
}

#[tokio::test]
async fn nodes_are_ordered_as_numbers() {
    let mut versions = [GFX90A; 12];
    versions[11] = GFX942;
    let node = Machine::with_cards(&versions).node().await;
    assert_eq!(archs(&node)[10..], ["gfx90a", "gfx942"]);
    assert_eq!(node.archs(), ["gfx90a", "gfx942"].map(|arch| arch.parse().unwrap()));
}

#[tokio::test]
async fn partitions_know_their_card_with_shared_ids_and_with_their_own() {
    let mut machine = Machine::new();
    for (location, unique_id) in [(0x500, 7), (0x501, 7), (0x600, 8), (0x601, 9), (0x700, 0)] {
        machine.add_gpu(GFX942, location, unique_id);
    }
    let gpus = machine.node().await.gpus;
    let places: Vec<_> = gpus.iter().map(ToString::to_string).collect();
    assert_eq!(places, ["0000:05:00.0", "0000:05:00.1", "0000:06:00.0", "0000:06:00.1", "0000:07:00"]);
    let selectors: Vec<_> = gpus.iter().map(|gpu| gpu.selector.as_str()).collect();
    assert_eq!(selectors, ["0", "1", "GPU-0000000000000008", "GPU-0000000000000009", "4"]);
}

#[tokio::test]
async fn indices_close_up_over_gpus_that_a_container_lacks() {
    let machine = Machine::with_cards(&[GFX90A, GFX90A, GFX942]);
    machine.write_node(1, "");
    fs::remove_file(machine.path("dev/dri/renderD129")).unwrap();

    let node = machine.node().await;
    assert_eq!((archs(&node), indices(&node)), (vec!["gfx942"], vec![0]));
    assert_eq!(node.gpus[0].id, "renderD130");
    assert_noted(&node, "KFD node 1 is left out");
    assert_noted(&node, "/dev/dri/renderD129");
}

#[tokio::test]
async fn without_the_kfd_device_no_gpu_is_offered() {
    let machine = Machine::with_cards(&[GFX942, GFX942]);
    fs::remove_file(machine.path("dev/kfd")).unwrap();
    let node = machine.node().await;
    assert_eq!((node.gpus.len(), node.notes.iter().count()), (0, 1));
    assert_noted(&node, "/dev/kfd");
}

#[tokio::test]
async fn an_old_kernel_leaves_the_arch_unknown_and_says_why() {
    let machine = Machine::with_cards(&[0]);
    machine.write_node(2, "simd_count 256\nlocation_id 512\n");
    let node = machine.node().await;
    assert_eq!((archs(&node), node.archs()), (vec!["unknown"; 2], vec![]));
    assert_noted(&node, "gfx_target_version");
    assert_noted(&node, "`rocminfo` is not installed");
}

#[tokio::test]
async fn rocminfo_names_what_an_old_kernel_does_not_and_is_not_misled() {
    let mut machine = Machine::with_cards(&[0, 0]);
    machine.set("HSA_OVERRIDE_GFX_VERSION", "10.3.0");
    machine.set("ROCR_VISIBLE_DEVICES", "1");
    let truth = rocminfo(&[("gfx1100", 0x100), ("gfx1031", 0x200)]);
    machine.install("opt/rocm/bin/rocminfo", &format!("env | grep -E 'HSA_|ROCR_' || echo '{truth}'"));

    let node = machine.node().await;
    assert_eq!(archs(&node), ["gfx1031"]);
    assert_noted(&node, "HSA_OVERRIDE_GFX_VERSION is set");
    assert_eq!(node.environment()["hsa_override_gfx_version"], "10.3.0");
}

#[tokio::test]
async fn rocminfo_is_not_believed_about_other_gpus() {
    let machine = Machine::with_cards(&[0, 0]);
    machine.install_printing("bin/rocminfo", &rocminfo(&[("gfx906", 0x200), ("gfx908", 0x100)]));
    let node = machine.node().await;
    assert_eq!(archs(&node), ["unknown"; 2]);
    assert_noted(&node, "different GPUs");
}

#[tokio::test]
async fn rocminfo_stands_in_for_a_missing_topology() {
    let machine = Machine::new();
    machine.install_printing("bin/rocminfo", &rocminfo(&[("gfx1151", 0xc300), ("gfx11-generic", 0xc300)]));
    let node = machine.node().await;
    assert_eq!(archs(&node), ["gfx1151", "unknown"]);
    let gpu = &node.gpus[0];
    assert_eq!((gpu.wave_size, gpu.firmware.as_deref(), gpu.uuid.as_deref()), (Some(32), Some("MEC 31"), None));
    assert_ne!(gpu.id, node.gpus[1].id);
}

#[tokio::test]
async fn a_hung_rocminfo_is_given_up() {
    let mut machine = Machine::with_cards(&[0]);
    machine.host.tool_timeout = Duration::from_millis(50);
    machine.install("bin/rocminfo", "exec sleep 600");
    let node = machine.node().await;
    assert_eq!(archs(&node), ["unknown"]);
    assert_noted(&node, "`rocminfo` failed: no answer");
}

#[tokio::test]
async fn a_tool_that_never_stops_printing_is_cut_off() {
    let machine = Machine::new();
    machine.install("bin/rocminfo", "exec yes 'more and more'");
    assert_noted(&machine.node().await, "`rocminfo` failed");
}

#[test]
fn a_given_topology_is_all_that_is_read() {
    let copied = Machine::with_cards(&[GFX942, 0]);
    let mut machine = Machine::with_cards(&[GFX90A]);
    machine.set("ROCR_VISIBLE_DEVICES", "");
    machine.write("opt/rocm/.info/version", "7.2.4");

    let node = Node::from_topology(&machine.host, &copied.topology());
    assert_eq!(archs(&node), ["gfx942", "unknown"]);
    assert!(node.rocm.is_none());
    assert_noted(&Node::from_topology(&machine.host, &copied.path("dev")), "cannot list");
}

#[tokio::test]
async fn the_environment_has_versions_and_component_revisions() {
    let mut machine = Machine::with_cards(&[GFX942, GFX942]);
    machine.set("ROCM_PATH", &machine.path("nightly").display().to_string());
    machine.write("sys/module/amdgpu/version", "6.16.6\n");
    machine.write("nightly/.info/version", "10.0.1\n");
    let manifest = json!({"the_rock_commit": "aaaa", "submodules": [
        {"submodule_name": "rocm-systems", "pin_sha": "bbbb", "patches": []},
        {"submodule_name": "compiler/amd-llvm", "pin_sha": "cccc"},
        {"submodule_name": "unpinned", "pin_sha": null},
    ]});
    machine.write("nightly/share/therock/therock_manifest.json", &manifest.to_string());

    let node = machine.node().await;
    let expected = json!({
        "node": node.name, "card": "AMD device 0x740f", "pci": "0000:01:00, 0000:02:00", "driver": "6.16.6",
        "firmware": "MEC 92 SDMA 8", "rocm": "10.0.1",
        "rev.therock": "aaaa", "rev.rocm-systems": "bbbb", "rev.compiler.amd-llvm": "cccc",
    });
    assert_eq!(json!(node.environment()), expected);
}

#[tokio::test]
async fn a_broken_manifest_costs_only_the_revisions() {
    let machine = Machine::new();
    machine.write("opt/rocm/.info/version", "7.2.4\n");
    machine.write("opt/rocm/share/therock/therock_manifest.json", "{");
    let node = machine.node().await;
    assert_eq!(node.environment()["rocm"], "7.2.4");
    assert_noted(&node, "therock_manifest.json");
}
