"""How many waves fit on one SIMD of an imagined GPU."""

REGISTERS_PER_LANE = 512
GRANULE = 8
MOST_WAVES = 8


def waves_per_simd(registers: int) -> int:
    """Registers are handed out a granule at a time."""
    if not 0 < registers <= REGISTERS_PER_LANE:
        raise ValueError(f"a wave has 1 to {REGISTERS_PER_LANE} registers")
    granules = -(-registers // GRANULE)
    return min(MOST_WAVES, REGISTERS_PER_LANE // (granules * GRANULE))
