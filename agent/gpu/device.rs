//! One GPU, as a runtime sees it: a whole card or a partition of one.

use std::path::PathBuf;
use std::{fmt, fs};

use gfxboard::model::Arch;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Amd,
    Nvidia,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gpu {
    /// Unknown when neither the kernel nor a tool names it. Such a GPU is never leased.
    pub arch: Option<Arch>,
    pub vendor: Vendor,
    /// The same in every process and container of the node, and safe as a file name.
    pub id: String,
    /// Its place in the runtime's list, before any `*_VISIBLE_DEVICES` variable applies.
    pub index: usize,
    /// Some cards have none, and the partitions of a card may share one.
    pub uuid: Option<String>,
    pub product: Option<String>,
    /// The PCI address of the card that it is, or is a part of.
    pub card: String,
    pub partition: Option<u8>,
    pub wave_size: Option<u64>,
    pub driver: Option<String>,
    pub firmware: Option<String>,
    /// How a `*_VISIBLE_DEVICES` variable names this GPU and no other.
    #[serde(skip)]
    pub(super) selector: String,
}

impl Gpu {
    /// The files that a process needs for this GPU and that open no other, if the driver tells which they are.
    pub fn device_files(&self) -> Option<Vec<PathBuf>> {
        match self.vendor {
            Vendor::Amd => {
                self.id.starts_with("renderD").then(|| vec!["/dev/kfd".into(), format!("/dev/dri/{}", self.id).into()])
            }
            Vendor::Nvidia => {
                let cards = fs::read_dir("/proc/driver/nvidia/gpus").ok()?.flatten();
                let mut cards = cards.filter_map(|card| fs::read_to_string(card.path().join("information")).ok());
                let card = cards.find(|card| card.split_whitespace().any(|word| word == self.id))?;
                let minor = card.lines().find_map(|line| line.strip_prefix("Device Minor:"))?.trim();
                Some(vec!["/dev/nvidiactl".into(), "/dev/nvidia-uvm".into(), format!("/dev/nvidia{minor}").into()])
            }
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.card)?;
        self.partition.map_or(Ok(()), |partition| write!(formatter, ".{partition}"))
    }
}

/// Where an AMD GPU sits. The kernel gives each partition of a card its own PCI function number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct PciAddress {
    pub domain: u64,
    /// Bus, device and function, in 8, 5 and 3 bits.
    pub location: u64,
}

impl PciAddress {
    pub fn card(self) -> String {
        format!("{:04x}:{:02x}:{:02x}", self.domain, (self.location >> 8) & 0xff, (self.location >> 3) & 0x1f)
    }

    pub fn function(self) -> u8 {
        (self.location & 0b111) as u8
    }
}
