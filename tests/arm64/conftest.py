# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""One boot of each arm64 kernel serves all the tests."""
import os

import pytest

from arm64_guest import GUEST_UNITS, KERNELS, PROGRAMS, Arm64Disk, Arm64Guest

TAINT_WARNING = 1 << 9
RESET = """
    [ ! -e /tmp/pid ] || kill -9 $(cat /tmp/pid) || true
    rm -rf /tmp/*
    echo 1 >/sys/devices/system/cpu/cpu1/online
    cat /proc/sys/kernel/tainted"""


@pytest.fixture(scope="session")
def arm64_image(tmp_path_factory):
    disk = Arm64Disk(tmp_path_factory.mktemp("arm64"))
    for name in GUEST_UNITS:
        disk.add_program(PROGRAMS / "tests/unit" / name)
    if folder := os.environ.get("MEMLENS_TEST_DATA"):
        disk.add(f"{folder}/buckets.tsv", "/data/buckets.tsv")
    yield disk.finish()
    disk.image.unlink()


@pytest.fixture(scope="session", params=KERNELS)
def arm64_booted(request, arm64_image):
    with Arm64Guest(request.param, arm64_image) as machine:
        yield machine


@pytest.fixture
def guest(arm64_booted):
    """A running guest. A test unloads the modules that it loads, and must not upset the kernel."""
    yield arm64_booted
    tainted = int(arm64_booted.run(RESET).stdout)
    assert not tainted & TAINT_WARNING, arm64_booted.run("dmesg").stdout
