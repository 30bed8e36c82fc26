use super::machine::{GFX942, Machine, assert_noted, indices};

async fn visible(variables: &[(&str, &str)]) -> Vec<usize> {
    let mut machine = Machine::new();
    for (bus, unique_id) in [(1, 0xaa << 56), (2, 0xab << 56), (3, 0xc0 << 56), (4, 0)] {
        machine.add_gpu(GFX942, bus << 8, unique_id);
    }
    for (name, value) in variables {
        machine.set(&format!("{name}_VISIBLE_DEVICES"), value);
    }
    indices(&machine.node().await)
}

#[tokio::test]
async fn a_list_takes_numbers_and_the_starts_of_uuids() {
    assert_eq!(visible(&[]).await, [0, 1, 2, 3]);
    assert_eq!(visible(&[("ROCR", "3, 1")]).await, [3, 1]);
    assert_eq!(visible(&[("ROCR", "GPU-C0,0,gpu-ab00000000000000")]).await, [2, 0, 1]);
}

#[tokio::test]
async fn a_list_ends_at_an_entry_that_names_no_further_gpu() {
    for entry in ["4", "-1", "", "2", "all", "GPU-a", "GPU-", "GPU-0000000000000000", "GPU-é"] {
        assert_eq!(visible(&[("ROCR", &format!("2,{entry},3"))]).await, [2], "{entry:?}");
    }
}

#[tokio::test]
async fn an_empty_list_hides_every_gpu() {
    for name in ["ROCR", "HIP", "CUDA"] {
        assert_eq!(visible(&[(name, "")]).await, [0; 0], "{name}");
    }
}

#[tokio::test]
async fn hip_counts_within_what_rocr_left_and_falls_back_on_cuda() {
    assert_eq!(visible(&[("ROCR", "3,2"), ("HIP", "1")]).await, [2]);
    assert_eq!(visible(&[("ROCR", "3"), ("HIP", "3")]).await, [0; 0]);
    assert_eq!(visible(&[("ROCR", "3,2"), ("CUDA", "0")]).await, [3]);
    assert_eq!(visible(&[("HIP", "1"), ("CUDA", "2")]).await, [1]);
}

#[tokio::test]
async fn the_variable_that_hid_gpus_is_named() {
    let mut machine = Machine::with_cards(&[GFX942, GFX942]);
    machine.set("HIP_VISIBLE_DEVICES", "1");
    assert_noted(&machine.node().await, r#"HIP_VISIBLE_DEVICES="1" leaves 1 of 2 GPUs"#);
}
