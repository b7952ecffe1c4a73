# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens and perf on one made-up SPE recording. PERF names another perf than the installed one."""
import os
import random
import re

import spe
from harness import BUILD
from measure import Bench, run, show

CPUS, PIECES, RECORDS_PER_PIECE, PLACES = 4, 40, 25_000, 5000
START, TEXT_FROM, TEXT_TO = 0x400000, 0x10000, 0x50000


def recording() -> bytes:
    """Debian 12's perf reads only the first version of the metadata."""
    chance = random.Random(1)
    result = spe.Recording([spe.NEOVERSE_N1] * CPUS, version=1)
    result.thread(7, 7, "app")
    result.records.append(result.event.mmap(str(BUILD / "memlens"), START, TEXT_TO))
    places = [START + chance.randrange(TEXT_FROM, TEXT_TO, 4) for _ in range(PLACES)]
    untimed = [spe.operation(ip=chance.choice(places), address=chance.getrandbits(40),
                             op=chance.choice((spe.LOAD, spe.LOAD, spe.STORE)),
                             events=spe.RETIRED | spe.L1_ACCESS | spe.TLB_ACCESS,
                             source=chance.choice((0, 0, 0, 8, 9, 11, 14)),
                             latency=chance.randrange(30, 500))[:-8] for _ in range(100_000)]
    for piece in range(PIECES):
        first = 2000 + piece // CPUS * RECORDS_PER_PIECE * CPUS + piece % CPUS
        result.trace(b"".join(chance.choice(untimed) + (first + n * CPUS).to_bytes(8, "little")
                              for n in range(RECORDS_PER_PIECE)), piece % CPUS)
    return result.bytes()


def compare_spe(bench: Bench) -> None:
    path, perf = bench.folder / "spe.data", os.environ.get("PERF", "perf")
    path.write_bytes(recording())
    ours, theirs = bench.repeat(
        lambda: run(BUILD / "memlens", "report", "-s", "comm,dso,sym", path),
        lambda: run(perf, "report", "-i", path, "--itrace=M", "--stdio", "-n",
                    "-s", "comm,dso,sym"))
    counts = [sum(int(count.replace(",", "")) for count in re.findall(pattern, usage.output, re.M))
              for pattern, usage in ((r"([\d,]+) samples in", ours[0]),
                                     (r"^ +[\d.]+% +(\d+) ", theirs[0]))]
    if counts != [PIECES * RECORDS_PER_PIECE] * 2:
        raise RuntimeError(f"memlens and perf did not both find every sample: {counts}")
    print(f"  {run(perf, '--version').output.strip()}, {path.stat().st_size / 1e6:.0f} MB")
    show("CPU s", [usage.cpu for usage in ours], [usage.cpu for usage in theirs], 0.2)
    show("seconds", [usage.wall for usage in ours], [usage.wall for usage in theirs], 0.2)
