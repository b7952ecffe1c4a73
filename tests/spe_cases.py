# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Seeded SPE recordings for each family of CPUs, and what perf makes of them.

As a program, `spe_cases.py PERF` has that perf read them all. It checks each sample's thread, CPU,
time, addresses and latency, and rewrites the fixture that holds each sample's data_src.
"""
import json
import pathlib
import random
import subprocess
import sys
import tempfile

import spe

FIXTURE = pathlib.Path(__file__).parent / "fixtures/spe-perf.json"
EVENTS = (spe.L1_ACCESS, spe.L1_REFILL, spe.TLB_ACCESS, spe.TLB_WALK, spe.LLC_ACCESS, spe.LLC_MISS,
          spe.REMOTE, spe.L2_ACCESS, spe.L2_MISS, spe.MODIFIED, spe.FETCHED, spe.SNOOPED)
OPERATIONS = (spe.LOAD, spe.LOAD, spe.STORE, 0x04, 0x05, spe.ATOMIC, spe.EXCLUSIVE, spe.ACQUIRE,
              0x08)
OTHER_PARTS = (0xd40, 0xd44, 0xd46, 0xd49, 0xd4b, 0xd4c, 0xd4d, 0xd4e, 0xd81, 0xd82, 0xd84, 0xd85,
               0xd87, 0xd89)
# The CPUs' models, the version of the metadata, and the number of samples.
MACHINES = {
    "neoverse-n1": ([spe.NEOVERSE_N1] * 2, 1, 400),
    "neoverse-v2": ([spe.NEOVERSE_V2] * 2, 2, 400),
    "ampere-one": ([spe.AMPERE_ONE] * 2, 2, 400),
    "hip12": ([spe.HIP12] * 2, 2, 400),
    "unknown": ([spe.UNKNOWN_CPU] * 2, 2, 600),
    "mixed": ([0x410f0000 | part << 4 for part in OTHER_PARTS] + [0x4e0f0100, 0xc00fac30], 2, 640),
}
PROGRAM = 0x400000
TICKS_APART = 25_000  # a millisecond


def cases(machine):
    """One dict for each sample: the arguments of spe.operation(), and its CPU."""
    midrs, _, count = MACHINES[machine]
    chance = random.Random(machine)
    for n in range(count):
        kernel, density = chance.random() < 0.2, chance.choice((0.1, 0.4))
        yield n % len(midrs), dict(
            ip=(0xffff800008000000 if kernel else PROGRAM) + 4 * n, level=2 * kernel,
            address=(0xffff000000000000 if kernel else 0x5a00000000000000) | chance.getrandbits(40),
            op=chance.choice(OPERATIONS), source=n // len(midrs) % 20,
            events=spe.RETIRED | sum(bit for bit in EVENTS if chance.random() < density),
            latency=chance.randrange(1, 4096), tid=chance.choice((7, 8, 20)),
            ticks=(n + 1) * TICKS_APART)


def untagged(case):
    return case["address"] if case["level"] else case["address"] & spe.MASK


def recording(machine):
    midrs, version, _ = MACHINES[machine]
    result = spe.Recording(midrs, version)
    for pid, tid in ((7, 7), (7, 8), (20, 20)):
        result.thread(pid, tid, f"thread-{tid}")
        result.records.append(result.event.mmap("/app", PROGRAM, pid=pid))
    for cpu in range(len(midrs)):
        own = (spe.operation(**case) for on, case in cases(machine) if on == cpu)
        result.trace(b"".join(own), cpu)
    return result


def ask_perf(perf, machine):
    with tempfile.NamedTemporaryFile() as file:
        file.write(recording(machine).bytes())
        file.flush()
        lines = subprocess.check_output(
            [perf, "script", "-i", file.name, "--itrace=M", "--ns", "-F",
             "tid,cpu,time,addr,data_src,weight,ip"], text=True).splitlines()
    assert len(lines) == MACHINES[machine][2]
    for line, (cpu, case) in zip(lines, cases(machine)):
        tid, on, time, address, word, *_, weight, ip = line.split()
        assert (int(tid), int(on.strip("[]")), int(time.strip(":").replace(".", "")),
                int(address, 16), int(weight), int(ip, 16)) == (
            case["tid"], cpu, spe.nanoseconds(case["ticks"]), untagged(case), case["latency"],
            case["ip"]), (line, case)
        yield word


if __name__ == "__main__":
    answers = {machine: " ".join(ask_perf(sys.argv[1], machine)) for machine in MACHINES}
    version = subprocess.check_output([sys.argv[1], "--version"], text=True).strip()
    FIXTURE.write_text(json.dumps({"by": version, **answers}, indent=0) + "\n")
