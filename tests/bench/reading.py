# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""report and diff on large logs, beside the released memlens, which is built from git."""
import datetime
import gzip
import json
import os
import pathlib
import random
import struct
import subprocess
import zlib
from collections.abc import Callable, Iterable, Iterator

from harness import BUILD, ROOT
from measure import Bench, Usage, run, show

MEMLENS = BUILD / "memlens"
RELEASE = "4f44451"
ROWS = 500
START = datetime.datetime(2026, 1, 5, tzinfo=datetime.timezone.utc)
GZIP_HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\x03\x0c\0ML\x08\0memlens\0"
TIMER = {"op": ("load", "store", "load_store", "none")}
PROBING = {**TIMER, "level": ("cache", "ram", "none", "other"),
           "pattern": ("same", "sequential", "random", "chase", "none", "other")}
PERIOD = 5_025_125

Groups = dict[str, tuple[str, ...]]


def released() -> pathlib.Path:
    folder = BUILD / "released" / RELEASE
    if not (folder / "build/memlens").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], check=True,
                       input=subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE]))
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", folder], check=True,
                       stdout=subprocess.DEVNULL)
    return folder / "build/memlens"


def tally(samples: int, groups: Groups, seeded: random.Random) -> dict:
    counts: dict = {"samples": samples, "period": samples * PERIOD, "cost": samples * PERIOD}
    for group, buckets in groups.items():
        drawn = seeded.choices(buckets, k=min(samples, 8))
        counts[group] = {bucket: samples * PERIOD * drawn.count(bucket) // len(drawn)
                         for bucket in buckets if bucket in drawn}
    if "pattern" in groups:
        counts.update(probes=samples * 3, footprint=seeded.randrange(1 << 30))
    return counts


def dump(number: int, keys: Iterable[int], groups: Groups, seeded: random.Random) -> dict:
    """A few costly rows and a long tail. With probing, it also has what a host's cgroups used."""
    rows = [{"keys": {"comm": f"service-{key % 23}", "dso": f"libpart{key % 61}.so.1",
                      "sym": f"store::Table::find_{key * 2654435761 % 2**32:x}"},
             **tally(1 + seeded.randrange(2000) // (rank + 1), groups, seeded)}
            for rank, key in enumerate(keys)]
    total = tally(sum(row["samples"] for row in rows), {}, seeded)
    made = {"version": 1, "time": f"{START + datetime.timedelta(seconds=10 * number):%FT%TZ}",
            "seconds": 10.0, "host": "web-1", "source": "timer", "event": "cpu-clock",
            "measured": list(groups), **total, "lost": 0, "weighted": False, "cpus": 64,
            "rows": rows}
    if "pattern" in groups:
        made["workloads"] = [
            {"keys": {"cgroup": f"/system.slice/service-{n}.service", "container": "[none]",
                      "pod": "[none]"}, **tally(total["samples"] // 23, groups, seeded),
             "usage": {"cpu_seconds": round(seeded.random(), 6)}} for n in range(23)]
    return made


def line(made: dict) -> bytes:
    return json.dumps(made, separators=(",", ":")).encode() + b"\n"


def member(text: bytes) -> bytes:
    """As `run -o FILE.gz` writes each dump."""
    return (GZIP_HEADER + zlib.compress(text, wbits=-zlib.MAX_WBITS)
            + struct.pack("<II", zlib.crc32(text), len(text)))


def history(count: int, groups: Groups) -> Iterator[bytes]:
    """Rows from 5,000 functions. Fifty sets of them take turns, which is quicker to make."""
    seeded = random.Random(1)
    bodies = [line(dump(0, seeded.sample(range(5000), ROWS), groups, seeded)).partition(b'Z"')[2]
              for _ in range(50)]
    for number in range(count):
        time = START + datetime.timedelta(seconds=10 * number)
        yield f'{{"version":1,"time":"{time:%FT%TZ}"'.encode() + bodies[number % len(bodies)]


def write_keys(path: pathlib.Path, count: int, first: int) -> pathlib.Path:
    """Each key is in one dump only."""
    seeded = random.Random(first)
    path.write_bytes(b"".join(
        member(line(dump(at // ROWS, range(first + at, first + at + ROWS), TIMER, seeded)))
        for at in range(0, count, ROWS)))
    return path


def cpu(usages: list[Usage], scale: float = 1) -> list[float]:
    return [usage.cpu * scale for usage in usages]


def compare_logs(bench: Bench) -> None:
    peer, path, count = released(), bench.folder / "history.json.gz", 1000
    kinds: dict[str, Callable[[], bytes]] = {
        "the timer": lambda: b"".join(map(member, history(count, TIMER))),
        "probing and workloads": lambda: b"".join(map(member, history(count, PROBING))),
        "the timer, packed later by gzip":
            lambda: gzip.compress(b"".join(history(count, TIMER)), 6)}
    for kind, make in kinds.items():
        path.write_bytes(make())
        ours, alone, theirs = bench.repeat(
            lambda: run(MEMLENS, "report", path),
            lambda: run("taskset", "-c", 0, MEMLENS, "report", path),
            lambda: run(peer, "report", path))
        if ours[0].output != alone[0].output:
            raise RuntimeError("the report depends on the number of CPUs")
        print(f"  {count} dumps of {kind}")
        show("CPU ms a dump", cpu(ours, 1000 / count), cpu(theirs, 1000 / count), 0.2, RELEASE)
        show("seconds", [usage.wall for usage in ours], [usage.wall for usage in alone],
             other="on one CPU")
        show("peak MB", [usage.memory for usage in ours], [usage.memory for usage in theirs],
             other=RELEASE)


def compare_keys(bench: Bench) -> None:
    peer = released()
    # The two sides of a diff share nine keys in ten.
    many, few = ([write_keys(bench.folder / f"{count}-{first}.json.gz", count, first)
                  for first in (0, count // 10)] for count in (200_000, 20_000))
    for command, sides in (("report", 1), ("diff", 2)):
        ours, tenth, theirs = bench.repeat(
            lambda: run(MEMLENS, command, *many[:sides]),
            lambda: run(MEMLENS, command, *few[:sides]),
            lambda: run(peer, command, *many[:sides]))
        show(f"{command}, CPU s", cpu(ours), cpu(tenth), 12, "a tenth")
        show(f"{command}, CPU s", cpu(ours), cpu(theirs), other=RELEASE)
        show(f"{command}, peak MB", [usage.memory for usage in ours],
             [usage.memory for usage in theirs], 0.5, RELEASE)
