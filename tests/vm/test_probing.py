# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Probing leaves devices alone, and knows that an emulator has no caches."""
HITS, LOADS = 32, 64
# The registers of the AHCI controller, which no driver of the guest uses.
REGISTERS = "$(dirname $(grep -l 0x010601 /sys/bus/pci/devices/*/class))/resource5"


def test_device_memory_is_never_read(guest):
    before = guest.device_reads()
    assert guest.run(f"probe_mapping {REGISTERS}").stdout.split() == [str(HITS), "0"]
    assert guest.device_reads() - before == LOADS


def test_ordinary_memory_is(guest):
    hits, reads = guest.run("head -c 4096 /bin/busybox >/tmp/page; probe_mapping /tmp/page"
                            ).stdout.split()
    assert int(hits) == HITS < int(reads)


def test_doctor_says_why_levels_are_not_measured(guest):
    line, = (line for line in guest.run("load-pmu none; memlens doctor").stdout.splitlines()
             if " probing " in line)
    assert line.startswith("no ") and "emulation" in line
