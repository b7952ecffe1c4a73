# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What probing says of loops with known answers, and what it takes from a workload."""
import contextlib
import functools
import os
import pathlib
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from harness import BUILD, ROOT, parse_dumps, select, total, wait_for, workload
from measure import Argv, Tool, run, show

TIMER = (BUILD / "memlens", "run", "--source", "timer")
MIB = 1024  # in KiB
SMALL, LARGE = 16, 512 * MIB
PATTERNS = {"chase": "chase", "loads": "random", "stores": "random", "scan": "sequential"}
ROUNDS = 3
# A tenth of a percent of this is 8 ms, and one drain more or less changes the sum by 1 ms.
MEASURED_SECONDS = 8
ROUND_TRIPS = 300_000


def probe(program: pathlib.Path, loop: str, kibibytes: int, seconds: int = 3) -> tuple[dict, float]:
    """The loop's row, and the nanoseconds a step that it timed itself."""
    result = subprocess.run(
        [*TIMER, "--format", "json", "-s", "sym", "--", program, loop, str(kibibytes),
         str(seconds)], capture_output=True, text=True, check=True)
    row, = select(parse_dumps(result.stdout),
                  sym="count_up" if loop in ("shared", "padded") else loop)
    if "level" not in row:
        raise SystemExit("probing does not work here; `memlens doctor` says why")
    return row, float(re.search(r"(?m)^[\d.]+$", result.stderr)[0])


def percent(row: dict, bucket: str) -> float:
    return 100 * total([row], bucket) / row["cost"]


def judge(what: str, figure: float, least: float, most: float) -> str:
    return f"{what} {figure:.4g}{'' if least <= figure <= most else ' MISSED'}"


def answers(program: pathlib.Path) -> None:
    def check(loop: str, kibibytes: int, *buckets: str, stride: int = 0) -> None:
        """A user sees one run, so the worst one counts."""
        rows = [probe(program, loop, kibibytes)[0] for _ in range(ROUNDS)]
        found = [judge(f"% {bucket}", min(percent(row, bucket) for row in rows), 90, 100)
                 for bucket in buckets]
        if stride:
            found += [judge("stride", each, stride, stride)
                      for each in {row.get("stride", 0) for row in rows}]
        print(f"  {program.name}, {loop} over {kibibytes} KiB: {', '.join(found)}", flush=True)

    for loop, pattern in PATTERNS.items():
        check(loop, SMALL, "level.cache", f"pattern.{pattern}")
        check(loop, LARGE, "level.ram", f"pattern.{pattern}")
    check("column", LARGE, "level.ram", "pattern.strided", stride=8192)
    shared, padded = (percent(probe(program, loop, SMALL, 1)[0], "level.peer")
                      for loop in ("shared", "padded"))
    print(f"  {program.name}, two threads: {judge('on one line, % peer', shared, 50, 100)}, "
          f"{judge('padded', padded, 0, 0)}", flush=True)


def sizes(program: pathlib.Path) -> None:
    for kibibytes in (16, 256, 2 * MIB, 8 * MIB, 32 * MIB, 128 * MIB, 1024 * MIB):
        row, ns = probe(program, "chase", kibibytes, 2)
        ratio = row.get("footprint", 0) / (kibibytes << 10)
        print(f"  chase over {kibibytes} KiB: {ns:.3g} ns a step, "
              f"{percent(row, 'level.ram'):.0f}% ram, {judge('footprint x', ratio, 0.5, 2)}",
              flush=True)


def off_and_on(measure: Callable[[Argv], float]) -> list[list[float]]:
    turns = [[measure((*TIMER, "--probe", choice)) for choice in ("off", "auto")]
             for _ in range(ROUNDS)]
    return [list(figures) for figures in zip(*turns)]


@contextlib.contextmanager
def sampling(tool: Argv) -> Iterator[None]:
    running = Tool(tool)
    time.sleep(0.4)
    try:
        yield
    finally:
        running.stop()


def started(tool: Tool) -> int:
    time.sleep(0.05)
    return tool.pid()


def time_taken() -> None:
    """What the workload sees of the bursts, plus the agent's own time as if no CPU were idle."""
    def measure(tool: Argv, as_command: bool) -> float:
        spin = (workload("stolen"), MEASURED_SECONDS + 1.5, 0)
        agent = Tool([*tool, "-o", os.devnull, "--", *spin]) if as_command else None
        spinner = agent or Tool(spin)
        agent = agent or Tool([*tool, "-p", started(spinner)])
        time.sleep(1)
        began, before = time.monotonic(), agent.cpu_so_far()
        time.sleep(MEASURED_SECONDS)
        own = 100 * (agent.cpu_so_far() - before) / (time.monotonic() - began)
        seen = float(spinner.wait().output)
        if not as_command:
            agent.wait()
        return own + seen

    for what, as_command, most in (("by default", False, 0.1), ("with a COMMAND", True, 1)):
        off, on = off_and_on(functools.partial(measure, as_command=as_command))
        show(f"% of a busy CPU {what}", [figure - statistics.median(off) for figure in on],
             most=most)


def context_switches() -> None:
    def measure(tool: Argv) -> float:
        with sampling(tool):
            usage = run("taskset", "-c", 1, "perf", "bench", "sched", "pipe", "-l", ROUND_TRIPS)
        return 1e9 * usage.cpu / (2 * ROUND_TRIPS)

    off, on = off_and_on(measure)
    show("CPU ns a context switch", on, off, other="--probe off")


@contextlib.contextmanager
def redis(folder: pathlib.Path) -> Iterator[int]:
    """Yields the port of a server of its own."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    log = folder / f"redis-{port}.log"
    with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                           "--dir", folder, "--logfile", log]) as server:
        try:
            wait_for(lambda: log.exists() and "Ready to accept" in log.read_text(), "Redis")
            yield port
        finally:
            server.kill()


def tail_latency(folder: pathlib.Path) -> None:
    with redis(folder) as port:
        client = ("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-r", 100_000, "-c", 8)
        run(*client, "-t", "set", "-P", 64, "-n", 300_000)

        def measure(tool: Argv) -> float:
            with sampling(tool):
                text = run(*client, "-t", "get", "-n", 200_000).output
            return 1000 * min(float(ms) for share, ms in re.findall(
                r"([\d.]+)% <= ([\d.]+) milli", text) if float(share) >= 99.9)

        off, on = off_and_on(measure)
    show("Redis GET, us at the 99.9th percentile", on, off, other="--probe off")


def probing_figures(folder: pathlib.Path) -> None:
    for compiler in ("gcc", "clang"):
        run(compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", ROOT / "tests/workloads/loops.c",
            "-o", folder / compiler)
        answers(folder / compiler)
    sizes(folder / "gcc")
    time_taken()
    context_switches()
    tail_latency(folder)
