//! Where else a failing test fails.

use std::collections::BTreeSet;

use roaring::RoaringBitmap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::model::{Arch, Outcome, OutcomeSets, Status, Variant};

/// How a failure is spread over the variants that executed its test and that differ only in arch or emulator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Spread {
    /// No other arch executed the test.
    Unknown,
    ThisArchAlone,
    /// It fails on several archs: all those with this one's wave size, and no other.
    ThisWaveSize,
    SomeArchs,
    EveryArch,
    /// It fails on this emulator, and not on the hardware that it emulates.
    EmulatorAlone,
}

/// Takes the latest run of each of one suite's variants.
pub fn spread(test: u32, here: &Variant, latest: &[(&Variant, &OutcomeSets)]) -> Spread {
    let (mut failing, mut passing) = (BTreeSet::from([&here.arch]), BTreeSet::new());
    for (there, sets) in latest.iter().filter(|(there, _)| !there.is_emulated() && are_alike(here, there)) {
        match sets.status(test).map(Status::outcome) {
            Some(Outcome::Fail) => failing.insert(&there.arch),
            Some(outcome) if outcome.executed() => passing.insert(&there.arch),
            _ => false,
        };
    }
    let shares_wave_size = |arch: &&Arch| arch.wave_size() == here.arch.wave_size();
    match (failing.len(), passing.len()) {
        _ if passing.contains(&here.arch) => Spread::EmulatorAlone,
        (1, 0) => Spread::Unknown,
        (1, _) => Spread::ThisArchAlone,
        (_, 0) => Spread::EveryArch,
        _ if here.arch.wave_size().is_some()
            && failing.iter().all(shares_wave_size)
            && !passing.iter().any(shares_wave_size) =>
        {
            Spread::ThisWaveSize
        }
        _ => Spread::SomeArchs,
    }
}

/// The tests that both executed and only one fails, if `emulated` emulates `hardware`.
pub fn disagreements(emulated: (&Variant, &OutcomeSets), hardware: (&Variant, &OutcomeSets)) -> RoaringBitmap {
    let ((emulator, imitation), (gpu, real)) = (emulated, hardware);
    if !emulator.is_emulated() || gpu.is_emulated() || emulator.arch != gpu.arch || !are_alike(emulator, gpu) {
        return RoaringBitmap::new();
    }
    (imitation.failing() ^ real.failing()) & imitation.executed() & real.executed()
}

fn are_alike(first: &Variant, second: &Variant) -> bool {
    let [first, second] =
        [first, second].map(|variant| variant.tags.iter().filter(|(key, _)| *key != Variant::EMULATOR_TAG));
    first.eq(second)
}

#[cfg(test)]
mod tests {
    use super::super::tests::sets_of;
    use super::*;

    fn variant(arch: &str, tags: &[(&str, &str)]) -> Variant {
        Variant {
            arch: arch.parse().unwrap(),
            tags: tags.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
        }
    }

    /// The letters are the test's outcomes on gfx90a, gfx942, gfx1100 and gfx1201.
    fn seen_from(here: &Variant, letters: &str) -> Spread {
        let variants = ["gfx90a", "gfx942", "gfx1100", "gfx1201"].map(|arch| variant(arch, &[]));
        let sets: Vec<_> = letters.chars().map(|letter| sets_of(&letter.to_string())).collect();
        spread(0, here, &variants.iter().zip(&sets).collect::<Vec<_>>())
    }

    #[test]
    fn only_archs_that_executed_the_test_count() {
        let cases = [
            ("F...", Spread::ThisArchAlone),
            ("Fss_", Spread::Unknown),
            ("FF.s", Spread::ThisWaveSize),
            ("FFF.", Spread::SomeArchs),
            ("FsFF", Spread::EveryArch),
        ];
        for (letters, expected) in cases {
            assert_eq!(seen_from(&variant("gfx90a", &[]), letters), expected, "{letters}");
        }
        assert_eq!(seen_from(&variant("gfx90a", &[("compiler", "gcc")]), "...."), Spread::Unknown);
    }

    #[test]
    fn an_emulator_is_held_to_its_hardware() {
        let (emulated, real) = (variant("gfx942", &[("emulator", "rocjitsu")]), variant("gfx942", &[]));
        assert_eq!(seen_from(&emulated, "...."), Spread::EmulatorAlone);
        assert_eq!(disagreements((&emulated, &sets_of("FF.F")), (&real, &sets_of(".FFs"))), [0, 2].into());
    }
}
