# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The cmocka programs, built for arm64."""
import subprocess

import pytest

from arm64_guest import GUEST_UNITS, PROGRAMS, SYSROOT
from harness import ROOT

X86_ONLY = (ROOT / "tests/x86-only.txt").read_text().split()
EMULATED = sorted(path.stem for path in (ROOT / "tests/unit").glob("*_test.c")
                  if path.stem not in GUEST_UNITS and f"tests/unit/{path.name}" not in X86_ONLY)
# Each takes 5 s or more under emulation.
SLOW = ("bpf_test", "hist_test", "jitmap_test", "metrics_test", "opcode_cache_test", "sampler_test")


def cases(programs):
    return [pytest.param(name, marks=() if name in SLOW else pytest.mark.brief)
            for name in programs]


def check(result):
    output = result.stdout + result.stderr
    assert not result.returncode and "[       OK ]" in output, output
    if "[  SKIPPED ]" in output:
        pytest.skip(output[output.index("[  SKIPPED ]"):])


@pytest.mark.parametrize("program", cases(EMULATED))
def test_unit(program):
    check(subprocess.run(["qemu-aarch64", "-L", SYSROOT, PROGRAMS / "tests/unit" / program],
                         cwd=ROOT, timeout=120, capture_output=True, errors="replace"))


@pytest.mark.parametrize("program", cases(GUEST_UNITS))
def test_unit_that_needs_a_kernel(guest, program):
    check(guest.run(f"[ ! -e /data ] || export MEMLENS_TEST_DATA=/data; {program}", status=None))
