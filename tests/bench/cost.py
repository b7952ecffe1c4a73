# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What it costs to leave the agent running: CPU time and memory, its children and maps included."""
import concurrent.futures
import functools
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable

from harness import BUILD, ROOT, family, parse_dumps, total, workload
from measure import MB, Argv, Bench, Tool, Usage, background, run, show
from stacks import serving

MEMLENS = BUILD / "memlens"
FREQ, DEFAULT_FREQ = 997, 199
TIMER = (MEMLENS, "run", "--source", "timer", "--max-cpu", 0)
PERF_TIMER = ("-a", "-e", "cpu-clock", "-F", FREQ)
COMPILING = (f"cd {ROOT}; while :; do for f in src/*/*.c; do taskset -c 0 gcc -O2 -D_GNU_SOURCE "
             "-Isrc -Iinclude -w -S -o /dev/null $f 2>/dev/null; done; done")
CHASING = f"taskset -c 1 {workload('patterns')} chase 100000"
BUSY = f"({COMPILING}) & {CHASING}"
SETTLE_SECONDS = 1.5
BIG_HOST_CPUS = 256


def service_settings() -> dict[str, str]:
    unit = (ROOT / "deploy/systemd/memlens.service").read_text()
    lines = " ".join(re.findall(r"(?m)^Environment=(.*)", unit))
    return dict(word.split("=", 1) for word in lines.split())


def together(*steps: Callable[[], Usage]) -> list[Usage]:
    """At the same time, so that every tool watches the very same work."""
    with concurrent.futures.ThreadPoolExecutor(len(steps)) as pool:
        return list(pool.map(lambda step: step(), steps))


def agent(*argv: object) -> Usage:
    tool = Tool(argv)
    time.sleep(SETTLE_SECONDS)
    tool.note_maps()
    return tool.wait()


def perf_report(path: pathlib.Path) -> Usage:
    return run("perf", "report", "--stdio", "-s", "comm,dso,sym", "-i", path)


def perf_top(seconds: int) -> Usage:
    tool = Tool(["perf", "top", "--stdio", *PERF_TIMER, "-d", 10, "-s", "comm,dso,sym"])
    time.sleep(seconds)
    return tool.stop()


def beside_perf(bench: Bench, most: dict[str, float], most_of_top: float | None = None) -> None:
    """`most` has the target for each value of --probe."""
    def ours(probe: str) -> Usage:
        return agent(*TIMER, "--freq", FREQ, "-d", bench.seconds, "--probe", probe,
                     "--format", "json", "-o", bench.folder / f"{probe}.json.gz")

    def once() -> dict[str, Usage]:
        steps = {probe: functools.partial(ours, probe) for probe in most}
        steps["record"] = lambda: run("perf", "record", *PERF_TIMER, "--switch-output=10s", "-o",
                                      bench.folder / "switch.data", "sleep", bench.seconds)
        if most_of_top:
            steps["top"] = lambda: perf_top(bench.seconds)
        used = dict(zip(steps, together(*steps.values())))
        used["record"].cpu += sum(perf_report(path).cpu
                                  for path in bench.folder.glob("switch.data.*")
                                  if path.stat().st_size > 0.25 * MB)
        used["record"].written = bench.written("switch.data*")
        for probe in most:
            used[probe].written = bench.written(f"{probe}.json.gz")
        return used

    rounds, = bench.repeat(once)

    def figures(tool: str, name: str = "cpu") -> list[float]:
        return [getattr(used[tool], name) for used in rounds]

    for probe, target in most.items():
        show(f"--probe {probe}: CPU s in {bench.seconds} s", figures(probe), figures("record"),
             target, "perf record + report")
        show(f"--probe {probe}: MB written", figures(probe, "written"),
             figures("record", "written"))
    if most_of_top:
        show(f"--probe off: CPU s in {bench.seconds} s", figures("off"), figures("top"),
             most_of_top, "perf top")


def continuous(bench: Bench) -> None:
    """system-wide at 997 Hz, one core compiling and one missing cache, a dump every 10 s"""
    with background(BUSY):
        beside_perf(bench, {"off": 0.1, "auto": 0.15}, 0.2)


def servers(bench: Bench) -> None:
    """the same on Redis and PostgreSQL under load"""
    # Installing them would also start them, so that is left to the user.
    if subprocess.run([ROOT / "deploy/packages.sh", "check", "servers"]).returncode:
        print("  not measured")
        return
    for name in ("redis-server", "postgres"):
        with tempfile.TemporaryDirectory() as path:
            shutil.chown(path, "nobody")
            print(f"  {name}", flush=True)
            with serving(name, pathlib.Path(path)):
                beside_perf(bench, {"auto": 0.1})


def shipped(bench: Bench) -> None:
    """all that the service's settings take from two busy CPUs, as a program there sees it"""
    settings = service_settings() | {"MEMLENS_OUTPUT": str(bench.folder / "service.json.gz")}
    freq = int(settings["MEMLENS_FREQ"])

    def taken(seconds: float, *kind: object) -> float:
        return float(run("taskset", "-c", 1, workload("stolen"), seconds, *kind).output)

    def added() -> tuple[float, float, float]:
        """By kind, since the hypervisor's own gaps vary by more than all three together."""
        bursts = taken(bench.seconds / 12, 0)
        tool = Tool(["taskset", "-c", 1, "env", *map("=".join, settings.items()), MEMLENS, "run"])
        time.sleep(2 * SETTLE_SECONDS)
        parts = (taken(bench.seconds, "by", *family(tool.pid()).values()),
                 taken(bench.seconds / 4, 0) - bursts,
                 taken(bench.seconds / 12, 10**9 // freq) * freq / 1e7)
        tool.stop()
        return parts

    # Or our own watching of the workload would count as another program's time.
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {0})
    with background(COMPILING):
        rounds, = bench.repeat(added)
    os.sched_setaffinity(0, allowed)
    for what, figures in zip(("the agent", "probes", "timer interrupts"), zip(*rounds)):
        show(f"% of that CPU for {what}", figures)
    show("% of that CPU in all, while the other compiles", list(map(sum, rounds)))
    # Each CPU has its interrupts and probes, but the agent works for both and ran on this one.
    show("% of the two CPUs", [sum(parts) - parts[0] / 2 for parts in rounds], most=0.3)
    bench.written("service.json.gz")


def memory(bench: Bench) -> None:
    """default settings on a busy machine"""
    def with_options(*options: object) -> Callable[[], Usage]:
        return lambda: agent(MEMLENS, "run", "-d", bench.seconds / 2, "-o", os.devnull, *options)

    with background(BUSY):
        rounds, = bench.repeat(lambda: together(with_options(), with_options("-g")))
    for what, most, usages in zip(("by default", "with -g"), (24, 64), zip(*rounds)):
        show(f"peak MB {what}", [usage.memory for usage in usages], most=most)


def big_host(bench: Bench) -> None:
    """as many samples as 256 busy CPUs make, with -g and probing"""
    seconds = bench.seconds / 6

    def measure(what: str, freq: int) -> None:
        options: Argv = ("-g", "-d", seconds, "-s", "cgroup,comm,dso,sym", "--format", "json")
        rounds, = bench.repeat(lambda: agent(
            *TIMER, "--freq", freq * BIG_HOST_CPUS // (os.cpu_count() or 1), *options))
        dumps = [parse_dumps(usage.output) for usage in rounds]
        show(f"{what}, {freq} Hz: samples a second", [total(each) / seconds for each in dumps])
        show(f"{what}, {freq} Hz: headroom on one CPU", [seconds / usage.cpu for usage in rounds])
        show(f"{what}, {freq} Hz: % of samples without their row or stack",
             [100 * sum(dump.get("counters", {}).get(name, 0) for dump in each
                        for name in ("overflow", "stack_lost")) / total(each) for each in dumps])

    stacks = f"{workload('burden')} stacks >/dev/null"
    for what, load in (("compiling", BUSY), ("every stack new", f"{stacks} & {stacks}")):
        with background(load):
            for freq in (int(service_settings()["MEMLENS_FREQ"]), DEFAULT_FREQ):
                measure(what, freq)
