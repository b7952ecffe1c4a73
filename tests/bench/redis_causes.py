# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Four things that make Redis cost more, told apart from logs alone."""
import contextlib
import ctypes
import json
import os
import pathlib
import random
import re
import socket
import subprocess
import time
from collections.abc import Iterator

from harness import BUILD, total, wait_for
from measure import MB, Argv, run

MEMLENS = BUILD / "memlens"
FEW_KEYS, MANY_KEYS, VALUE_BYTES = 15_000, 5_000_000, 64
RATE, BATCH, BATCHES, DUMPS, SETTLING_DUMPS = 200_000, 1000, 1500, 3, 2
REPLY_BYTES = len(f"${VALUE_BYTES}\r\n\r\n") + VALUE_BYTES
ROOMY_BYTES, BACKUP_BYTES = 2 << 30, 32 << 20
PR_SET_THP_DISABLE = 41
CGROUPS = pathlib.Path("/sys/fs/cgroup")
# Without swap a limit can take only file pages, so the cgroup also has a job that reads a file.
BACKUP = (f"dd if=/dev/zero of=backup bs={BACKUP_BYTES} count=1 conv=fsync status=none; "
          "while cat backup >/dev/null; do sleep 1; done")


class Service:
    """Redis on loopback and its backup job, in a memory cgroup of their own."""

    def __init__(self, stack: contextlib.ExitStack, folder: pathlib.Path, huge: bool) -> None:
        self.stack, self.folder, self.huge = stack, folder, huge
        self.v1 = re.search(r"(?m)^\d+:memory:/(.*)", pathlib.Path("/proc/self/cgroup").read_text())
        self.cgroup = (CGROUPS / "memory" / self.v1[1] if self.v1 else CGROUPS
                       ) / f"memlens-bench-{os.getpid()}"
        self.cgroup.mkdir()
        stack.callback(self.remove_cgroup)
        self.limit(ROOMY_BYTES)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        log = folder / f"redis-{port}.log"
        self.dumps = folder / f"redis-{port}.json"
        # As a COMMAND, Redis is probed ten times as often, which keeps this part short.
        self.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile",
                   log, "--enable-debug-command", "local", "--disable-thp", "no",
                   under=(MEMLENS, "run", "--source", "timer", "--max-cpu", 0, "--interval", 2,
                          "--top", 0, "--format", "json", "-o", self.dumps, "--"))
        self.start("sh", "-c", BACKUP)
        wait_for(lambda: log.exists() and "Ready to accept" in log.read_text(), "Redis")
        self.client = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
        self.replies = stack.enter_context(self.client.makefile("rb"))
        self.batches: list[bytes] = []

    def start(self, *argv: object, under: Argv = ()) -> None:
        enter = ("sh", "-c", 'echo 0 >"$0" && exec "$@"', self.cgroup / "cgroup.procs")
        prctl = ctypes.CDLL(None).prctl
        process = self.stack.enter_context(subprocess.Popen(
            [str(word) for word in ("timeout", 300, *under, *enter, *argv)], cwd=self.folder,
            preexec_fn=lambda: prctl(PR_SET_THP_DISABLE, int(not self.huge), 0, 0, 0),
            env={**os.environ, "MALLOC_CONF": "thp:always"}))
        self.stack.callback(process.terminate)

    def remove_cgroup(self) -> None:
        wait_for(lambda: not (self.cgroup / "cgroup.procs").read_text(), "an empty cgroup")
        self.cgroup.rmdir()

    def limit(self, size: int) -> None:
        (self.cgroup / ("memory.limit_in_bytes" if self.v1 else "memory.max")).write_text(str(size))

    def squeeze(self) -> None:
        """Leaves room for half of the backup."""
        used = self.cgroup / ("memory.usage_in_bytes" if self.v1 else "memory.current")
        self.limit(int(used.read_text()) - BACKUP_BYTES // 2)

    def fill(self, keys: int) -> None:
        self.client.sendall(b"DEBUG POPULATE %d key %d\r\n" % (keys, VALUE_BYTES))
        if self.replies.readline() != b"+OK\r\n":
            raise RuntimeError("Redis took no keys")
        names = random.Random(1).choices(range(keys), k=BATCH * BATCHES)
        self.batches = [b"GET key:%d\r\n" * BATCH % tuple(names[at:at + BATCH])
                        for at in range(0, len(names), BATCH)]

    def record(self, name: str, rate: int = RATE) -> pathlib.Path:
        """Asks at a steady rate, so that the same traffic is the same work."""
        log, sent, began = self.folder / f"{name}.json", 0, time.monotonic()
        first = self.dumps.read_bytes().count(b"\n") + SETTLING_DUMPS
        while sent % 50 or self.dumps.read_bytes().count(b"\n") < first + DUMPS:
            self.client.sendall(self.batches[sent % BATCHES])
            self.replies.read(BATCH * REPLY_BYTES)
            sent += 1
            time.sleep(max(began + sent * BATCH / rate - time.monotonic(), 0))
        print(f"  {name}: {sent * BATCH / (time.monotonic() - began):.0f} GETs a second")
        log.write_bytes(b"".join(self.dumps.read_bytes().splitlines(True)[first:first + DUMPS]))
        return log


@contextlib.contextmanager
def service(folder: pathlib.Path, huge: bool) -> Iterator[Service]:
    with contextlib.ExitStack() as stack:
        yield Service(stack, folder, huge)


def read_figures(log: pathlib.Path) -> dict[str, float]:
    dump = json.loads(run(MEMLENS, "report", "--format", "json", "-s", "sym", "--top", 0,
                          log).output)
    find = [row for row in dump["rows"] if row["keys"]["sym"] == "dictFind"]
    usage, cost = dump["workloads"][0]["usage"], total(find, "cost")
    return {"% of a CPU": dump["cost"] / dump["seconds"] / 1e7,
            "dictFind % RAM": 100 * total(find, "level.ram") / cost,
            "dictFind % unknown": 100 * total(find, "level.other") / cost,
            "anon MB": usage["anon_bytes"] / MB,
            "% huge": 100 * usage["huge_share"],
            "refaults/s": usage["refaults"] / dump["seconds"]}


def signs(before: dict[str, float], after: dict[str, float]) -> list[str]:
    change = {name: after[name] - before[name] for name in before}
    found = {"more RAM": change["dictFind % RAM"] > 30,
             "more memory": after["anon MB"] > 2 * before["anon MB"],
             "fewer huge pages": change["% huge"] < -50,
             "refaults": change["refaults/s"] > 1000}
    return [sign for sign in found if found[sign]] or [
        "only more CPU" if after["% of a CPU"] > 1.5 * before["% of a CPU"] else "nothing"]


def tell_causes_apart(folder: pathlib.Path) -> None:
    with service(folder, huge=True) as redis:
        redis.fill(FEW_KEYS)
        small, traffic = redis.record("small"), redis.record("more traffic", 3 * RATE)
        redis.fill(MANY_KEYS)
        large = redis.record("large")
        redis.squeeze()
        tight = redis.record("tight limit")
    with service(folder, huge=False) as redis:
        redis.fill(MANY_KEYS)
        no_huge = redis.record("no huge pages")
    figures = {log: read_figures(log) for log in (small, traffic, large, no_huge, tight)}
    for log, own in figures.items():
        print(f"  {log.stem}: " + ", ".join(f"{name} {value:.0f}" for name, value in own.items()))
    for before, after, expected in ((small, traffic, ["only more CPU"]),
                                    (small, large, ["more RAM", "more memory"]),
                                    (large, no_huge, ["fewer huge pages"]),
                                    (large, tight, ["refaults"])):
        found = signs(figures[before], figures[after])
        print(f"  {before.stem} to {after.stem}: {', '.join(found)}: "
              f"{'met' if found == expected else 'MISSED'}")
    for after in (traffic, large):
        print(run(MEMLENS, "diff", "-s", "sym", "--top", 4, small, after).output)
