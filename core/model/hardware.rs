//! What people call each arch.

use super::{Arch, Variant};

/// In the order in which pages show them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Family {
    Instinct,
    Radeon,
    Ryzen,
    #[strum(to_string = "NVIDIA")]
    Nvidia,
    #[strum(to_string = "No GPU")]
    Host,
    Other,
    Emulated,
}

impl Arch {
    /// Its family, and the best known of the products that have it.
    fn hardware(&self) -> (Family, &'static str) {
        use Family::{Host, Instinct, Nvidia, Other, Radeon, Ryzen};
        match self.as_str() {
            "gfx900" => (Instinct, "MI25"),
            "gfx906" => (Instinct, "MI50"),
            "gfx908" => (Instinct, "MI100"),
            "gfx90a" => (Instinct, "MI210, MI250"),
            "gfx942" => (Instinct, "MI300A/X"),
            "gfx950" => (Instinct, "MI350X/355X"),
            "gfx1250" => (Instinct, "MI450"),
            "gfx1010" => (Radeon, "RX 5700"),
            "gfx1011" => (Radeon, "Pro V520"),
            "gfx1012" => (Radeon, "RX 5500"),
            "gfx1030" => (Radeon, "RX 6800"),
            "gfx1031" => (Radeon, "RX 6700"),
            "gfx1032" => (Radeon, "RX 6600"),
            "gfx1034" => (Radeon, "RX 6500"),
            "gfx1100" => (Radeon, "RX 7900"),
            "gfx1101" => (Radeon, "RX 7800"),
            "gfx1102" => (Radeon, "RX 7700S"),
            "gfx1200" => (Radeon, "RX 9060"),
            "gfx1201" => (Radeon, "RX 9070"),
            "gfx90c" => (Ryzen, "Renoir"),
            "gfx1033" => (Ryzen, "Van Gogh"),
            "gfx1035" => (Ryzen, "680M"),
            "gfx1036" => (Ryzen, "Raphael"),
            "gfx1103" => (Ryzen, "780M"),
            "gfx1150" => (Ryzen, "Strix Point"),
            "gfx1151" => (Ryzen, "Strix Halo"),
            "gfx1152" => (Ryzen, "Krackan"),
            "gfx1153" => (Ryzen, "820M"),
            "sm_80" => (Nvidia, "A100"),
            "sm_90" => (Nvidia, "H100, H200"),
            "cpu" => (Host, ""),
            other if other.starts_with("sm_") => (Nvidia, ""),
            _ => (Other, ""),
        }
    }
}

impl Variant {
    pub fn family(&self) -> Family {
        if self.is_emulated() { Family::Emulated } else { self.arch.hardware().0 }
    }

    /// What ran the code: the emulator, or a product with this arch. It is empty if none is known.
    pub fn product(&self) -> &str {
        self.tags.get(Self::EMULATOR_TAG).map_or(self.arch.hardware().1, String::as_str)
    }

    /// Sorts by family, and then by generation: gfx942 before gfx1250.
    pub fn display_order(&self) -> (Family, usize, Self) {
        (self.family(), self.arch.as_str().len(), self.clone())
    }
}
