import os

import pytest
from occupancy import waves_per_simd


@pytest.mark.parametrize(("registers", "waves"), [(1, 8), (64, 8), (65, 7), (256, 2), (512, 1)])
def test_waves_per_simd(registers, waves):
    assert waves_per_simd(registers) == waves


@pytest.mark.xfail(raises=ValueError, strict=True, reason="spilling to scratch memory is not modelled")
def test_a_kernel_that_spills_gets_one_wave():
    assert waves_per_simd(600) == 1


@pytest.mark.skipif("PROFILED_WAVES" not in os.environ, reason="needs a profiler's figure in PROFILED_WAVES")
def test_agrees_with_the_profiler():
    assert waves_per_simd(128) == int(os.environ["PROFILED_WAVES"])
