//! A simulated machine in a temporary folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::gpu::Node;
use crate::gpu::host::Host;

pub const GFX90A: u32 = 90_010;
pub const GFX942: u32 = 90_402;
const TOPOLOGY: &str = "sys/class/kfd/kfd/topology";

pub struct Machine {
    pub host: Host,
    kfd_nodes: u32,
    folder: TempDir,
}

impl Machine {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        let variables = BTreeMap::from([("PATH".to_owned(), folder.path().join("bin").display().to_string())]);
        let host = Host { root: folder.path().to_owned(), variables, tool_timeout: Duration::from_mins(2) };
        Self { host, kfd_nodes: 0, folder }
    }

    /// Cards on the buses 1, 2 and so on, each with its bus as its unique id.
    pub fn with_cards(versions: &[u32]) -> Self {
        let mut machine = Self::new();
        for (bus, &version) in (1..).zip(versions) {
            machine.add_gpu(version, bus << 8, bus.into());
        }
        machine
    }

    /// KFD node 0 is a CPU, and node N has the device `renderD{127 + N}`.
    pub fn add_gpu(&mut self, version: u32, location: u32, unique_id: u64) {
        self.write(&format!("{TOPOLOGY}/nodes/0/properties"), "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\n");
        self.kfd_nodes += 1;
        let minor = 127 + self.kfd_nodes;
        let properties = format!(
            "simd_count 416\nwave_front_size 64\ngfx_target_version {version}\ndevice_id 29711\n\
             location_id {location}\ndomain 0\ndrm_render_minor {minor}\nfw_version 92\nsdma_fw_version 8\n\
             unique_id {unique_id}\n"
        );
        self.write_node(self.kfd_nodes, &properties);
        self.write("dev/kfd", "");
        self.write(&format!("dev/dri/renderD{minor}"), "");
    }

    pub fn write_node(&self, number: u32, properties: &str) {
        self.write(&format!("{TOPOLOGY}/nodes/{number}/properties"), properties);
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Another process writes the program: one that this process had open could be busy when a test runs it.
    pub fn install(&self, path: &str, script: &str) {
        self.write("script", &format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        let status = Command::new("install").arg("-D").arg(self.path("script")).arg(self.path(path)).status();
        assert!(status.unwrap().success());
    }

    pub fn install_printing(&self, path: &str, output: &str) {
        self.install(path, &format!("cat <<'END'\n{output}\nEND"));
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.host.variables.insert(variable.to_owned(), value.to_owned());
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn topology(&self) -> PathBuf {
        self.path(TOPOLOGY)
    }

    pub async fn node(&self) -> Node {
        Node::from_host(&self.host).await
    }
}

pub fn archs(node: &Node) -> Vec<&str> {
    node.gpus.iter().map(|gpu| gpu.arch.as_ref().map_or("unknown", |arch| arch.as_str())).collect()
}

pub fn indices(node: &Node) -> Vec<usize> {
    node.gpus.iter().map(|gpu| gpu.index).collect()
}

#[track_caller]
pub fn assert_noted(node: &Node, text: &str) {
    assert!(node.notes.iter().any(|note| note.contains(text)), "no note has {text:?}: {:#?}", node.notes);
}
