# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The counters that say how good a dump is, on recordings whose samples are known."""
from harness import workload
from perfdata import L1_LOAD, Event, file_form
from programs import BASE, instructions

LOADS = Event("mem-loads", "ip tid time addr period data_src", type=4)


def counters(memlens, tmp_path, keys, records):
    (tmp_path / "perf.data").write_bytes(file_form([LOADS], records))
    dump, = memlens.dumps("report", "-s", keys, tmp_path / "perf.data")
    return dump.get("counters", {})


def load(ip=BASE, addr=0x5000):
    return LOADS.sample(ip=ip, addr=addr, data_src=L1_LOAD)


def test_samples_without_a_function_are_counted(memlens, tmp_path):
    program = workload("sessions")
    named = load(BASE + instructions(program, "find_session")[0])
    records = [LOADS.mmap(str(program), BASE, BASE), *[named] * 5, *[load(3 * BASE)] * 3]
    assert counters(memlens, tmp_path, "sym", records)["unnamed"] == 3


def test_accesses_with_a_known_address_are_counted(memlens, tmp_path):
    found = counters(memlens, tmp_path, "cacheline", [load()] * 5 + [load(addr=0)] * 2)
    assert (found["accesses"], found["addressed"]) == (7, 5)
