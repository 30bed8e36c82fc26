use serde_json::json;

use super::machine::{Machine, archs, assert_noted, indices};

const H100: &str = "9.0, 00000000:0A:00.0, 580.1, 96.00.01, Disabled, NVIDIA H100";
const SPLIT_H100: &str = "9.0, 00000000:0B:00.0, 580.1, 96.00.01, Enabled, NVIDIA H100";
const RTX: &str = "12.0, 00000000:0C:00.0, 580.1, [N/A], [N/A], NVIDIA RTX, Laptop";

/// The UUIDs are `GPU-a0-ff`, `GPU-a1-ff` and so on.
fn machine_with(cards: &[&str]) -> Machine {
    let machine = Machine::new();
    let rows = cards.iter().enumerate().map(|(index, card)| format!("{index}, GPU-a{index}-ff, {card}"));
    machine.install_printing("bin/nvidia-smi", &rows.collect::<Vec<_>>().join("\n"));
    machine
}

pub fn two_h100s() -> Machine {
    machine_with(&[H100, H100])
}

#[tokio::test]
async fn the_compute_capability_is_the_arch() {
    let node = machine_with(&[H100, RTX]).node().await;
    let expected = json!({
        "arch": "sm_90", "vendor": "nvidia", "id": "GPU-a0-ff", "index": 0, "uuid": "GPU-a0-ff",
        "product": "NVIDIA H100", "card": "0000:0a:00", "partition": null, "wave_size": 32,
        "driver": "580.1", "firmware": "VBIOS 96.00.01",
    });
    assert_eq!(json!(node.gpus[0]), expected);
    assert_eq!(archs(&node), ["sm_90", "sm_120"]);
    assert_eq!((node.gpus[1].product.as_deref(), &node.gpus[1].firmware), (Some("NVIDIA RTX, Laptop"), &None));
}

#[tokio::test]
async fn a_missing_capability_is_not_guessed_from_the_name() {
    let node = machine_with(&[&H100.replace("9.0", "[N/A]")]).node().await;
    assert_eq!(archs(&node), ["unknown"]);
    assert_noted(&node, "no compute capability");
}

#[tokio::test]
async fn a_failure_is_passed_on_in_the_words_of_the_tool() {
    let machine = Machine::new();
    machine.install("bin/nvidia-smi", "echo 'The driver is not loaded.'; echo; exit 9");
    let node = machine.node().await;
    std::assert_matches!(node.gpus[..], []);
    assert_noted(&node, "`nvidia-smi` failed: The driver is not loaded. (exit status: 9)");
}

#[tokio::test]
async fn lines_that_are_no_gpu_are_passed_over() {
    let machine = Machine::new();
    machine.install_printing("bin/nvidia-smi", &format!("0, GPU-a0, {H100}\nWARNING: infoROM\n1, GPU-/../x, {H100}"));
    let node = machine.node().await;
    assert_eq!(indices(&node), [0]);
    assert_noted(&node, "WARNING: infoROM");
}

#[tokio::test]
async fn a_card_in_mig_mode_is_counted_but_not_offered() {
    let mut machine = machine_with(&[SPLIT_H100, H100, H100]);
    machine.set("CUDA_VISIBLE_DEVICES", "0,1");
    let node = machine.node().await;
    assert_eq!(indices(&node), [1]);
    assert_noted(&node, "MIG");
}

#[tokio::test]
async fn numbers_pick_among_unlike_cards_only_in_bus_order() {
    let mut machine = machine_with(&[RTX, H100]);
    machine.set("CUDA_VISIBLE_DEVICES", "GPU-a1");
    assert_eq!(archs(&machine.node().await), ["sm_90"]);

    machine.set("CUDA_VISIBLE_DEVICES", "0");
    let node = machine.node().await;
    std::assert_matches!(node.gpus[..], []);
    assert_noted(&node, "CUDA_DEVICE_ORDER=PCI_BUS_ID");

    machine.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    assert_eq!(archs(&machine.node().await), ["sm_120"]);
}
