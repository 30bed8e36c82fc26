"""Each way in which a pytest test can end."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def leaky():
    yield
    raise RuntimeError("leak")


def test_passes():
    pass


def test_fails_and_leaks(leaky):
    pytest.fail("lane <3> differs")


def test_skips():
    pytest.skip("needs two GPUs")


@pytest.mark.xfail(reason="known")
def test_xfails():
    pytest.fail("as expected")


@pytest.mark.flaky(reruns=3)
def test_passes_third_time():
    with Path("attempts").open("a") as attempts:
        attempts.write("x")
    assert Path("attempts").read_text() == "xxx"


@pytest.mark.flaky(reruns=2)
def test_never_passes():
    pytest.fail("always")


@pytest.mark.parametrize("case", ["Good.Adds"])
def test_wraps(case):
    subprocess.run([os.environ["CASES"], f"--gtest_filter={case}", "--gtest_output=xml:inner.xml"], check=True)


def test_interrupts():
    raise KeyboardInterrupt
