# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""One boot of each kernel serves all the tests."""
import pytest

from guest import KERNELS, Disk, Guest, add_test_programs

TAINT_WARNING = 1 << 9
RESET = """
    [ ! -e /tmp/pid ] || kill -9 $(cat /tmp/pid) || true
    rm -rf /tmp/*
    echo 1 >/sys/devices/system/cpu/cpu1/online
    echo 3 >/proc/sys/kernel/perf_event_paranoid
    echo 10000000 >/proc/sys/kernel/perf_event_max_sample_rate
    echo 516 >/proc/sys/kernel/perf_event_mlock_kb
    echo 127 >/proc/sys/kernel/perf_event_max_stack
    umount /sys/kernel/btf/vmlinux 2>/dev/null || true
    cat /proc/sys/kernel/tainted"""


@pytest.fixture(scope="session")
def disk_image(tmp_path_factory):
    disk = Disk(tmp_path_factory.mktemp("guest"))
    add_test_programs(disk)
    yield disk.finish()
    disk.image.unlink()


@pytest.fixture(scope="session", params=KERNELS)
def booted(request, disk_image):
    with Guest(request.param, disk_image) as machine:
        yield machine


@pytest.fixture
def guest(booted):
    """A running guest. Each test loads the PMU that it needs, and must not upset the kernel."""
    yield booted
    assert not int(booted.run(RESET).stdout) & TAINT_WARNING, booted.run("dmesg").stdout
