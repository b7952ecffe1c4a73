# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs memlens and the installed perf in turn on the same work. Needs root and two quiet CPUs."""
import argparse
import os
import pathlib
import random
import tempfile
import time
from collections.abc import Callable

from cost import (BUSY, COMPILING, DEFAULT_FREQ, FREQ, MEMLENS, SETTLE_SECONDS, TIMER, big_host,
                  continuous, memory, perf_report, servers, shipped)
from harness import BUILD, workload
from limits import measure_costly_programs
from measure import Argv, Bench, Tool, Usage, background, run, show
from page import measure_pages
from perfdata import Event, file_form
from spe_reading import compare_spe
from stacks import compare_servers
from probing import probing_figures
from reading import compare_keys, compare_logs
from redis_causes import tell_causes_apart


def beside(tool_argv: Argv | None, *argv: object) -> Usage:
    """What a workload on CPU 1 uses while the tool samples the machine from CPU 0."""
    tool = Tool(["taskset", "-c", 0, *tool_argv]) if tool_argv else None
    time.sleep(SETTLE_SECONDS if tool else 0)
    usage = run("taskset", "-c", 1, *argv)
    if tool:
        tool.stop()
    return usage


def interrupt_ns(bench: Bench, freq: int) -> list[list[float]]:
    """What a timer sample takes from a workload, the interrupt included: ours, then perf's."""
    def stolen(*tool: object) -> Callable[[], float]:
        return lambda: float(beside(tool, workload("stolen"), 1, 10**9 // freq).output)

    return bench.repeat(stolen(*TIMER, "--freq", freq),
                        stolen("perf", "record", "-a", "-e", "cpu-clock", "-F", freq, "-B", "-N",
                               "-o", bench.folder / "tick"))


def interrupts(bench: Bench) -> None:
    """time that the timer takes from a workload"""
    show(f"ns per sample at {FREQ} Hz", *interrupt_ns(bench, FREQ))
    show(f"ns per sample at {DEFAULT_FREQ} Hz", *interrupt_ns(bench, DEFAULT_FREQ))


def faults(bench: Bench) -> None:
    """time added to each sample, with every page fault sampled"""
    pages = 200_000

    def per_fault(kind: str, tool: Argv | None) -> float:
        return beside(tool, workload("touch_pages"), pages, kind).cpu / pages * 1e9

    def added(kind: str, *tool: object) -> Callable[[], float]:
        """Over the runs just before and after, as a shared machine's speed drifts."""
        def measure() -> float:
            before, sampled, after = (per_fault(kind, argv) for argv in (None, tool, None))
            return sampled - (before + after) / 2
        return measure

    # A read maps the zero page. A write allocates one, which takes longer and varies more.
    for kind in ("read", "write"):
        show(f"ns added to a {kind} fault", *bench.repeat(
            added(kind, MEMLENS, "run", "--source", "faults", "--period", 1),
            added(kind, "perf", "record", "-a", "-e", "page-faults", "-c", 1, "-d", "-B", "-N",
                  "-o", bench.folder / "faults.data"), times=4), 0.6)
    bench.written("faults.data*")


def report(bench: Bench) -> None:
    """report of 1.3 million samples by comm, dso and sym"""
    large, small = bench.folder / "large.data", bench.folder / "small.data"
    with background(BUSY):
        for path, seconds in ((large, 32.5), (small, 3.25)):
            run("perf", "record", "-a", "-e", "cpu-clock", "-F", 20000, "-o", path,
                "sleep", seconds)
    ours, perf, tenth = bench.repeat(lambda: run(MEMLENS, "report", large),
                                     lambda: perf_report(large),
                                     lambda: run(MEMLENS, "report", small), times=2)
    print("  " + ours[0].output.splitlines()[0])
    show("seconds", [usage.wall for usage in ours], [usage.wall for usage in perf], 0.1)
    show("CPU s", [usage.cpu for usage in ours], [usage.cpu for usage in perf])
    show("peak MB", [usage.memory for usage in ours], [usage.memory for usage in perf], 0.25)
    show("CPU s for ten times the file", [usage.cpu for usage in ours],
         [usage.cpu for usage in tenth], 10, "a tenth")


def spe(bench: Bench) -> None:
    """report of a million Arm SPE records"""
    compare_spe(bench)


def logs(bench: Bench) -> None:
    """report of gzipped logs of 500-row dumps, against the released memlens"""
    compare_logs(bench)


def keys(bench: Bench) -> None:
    """report and diff of logs with 200,000 distinct keys, against a tenth of them"""
    compare_keys(bench)


def growth(bench: Bench) -> None:
    """ten times the input, and a 256-CPU host"""
    def agent(freq: int, *argv: object, filters: Argv = ()) -> Callable[[], float]:
        def measure() -> float:
            tool = Tool([*TIMER, "--freq", freq, *filters])
            time.sleep(SETTLE_SECONDS)
            before = tool.cpu_so_far()
            run(*argv)
            time.sleep(SETTLE_SECONDS)
            used = tool.cpu_so_far() - before
            tool.stop()
            return used
        return measure

    def injected(samples: int, keys: int) -> Callable[[], float]:
        return lambda: float(run(BUILD / "tests/bench/big_host", samples, keys).output.split()[0])

    with background(f"{workload('patterns')} arithmetic 100000"):
        show("agent CPU s, ten times the samples of one loop",
             *bench.repeat(agent(10 * FREQ, "sleep", 9, filters=["--user"]),
                           agent(FREQ, "sleep", 9, filters=["--user"])), other="a tenth")
    show("agent CPU s, ten times the processes",
         *bench.repeat(*(agent(FREQ, "sh", "-c", f"for i in $(seq {count}); do /bin/true; done")
                         for count in (5000, 500))), 10, "a tenth")
    show("drain to output CPU s, ten times the samples on 5,000 keys",
         *bench.repeat(injected(500_000, 5000), injected(50_000, 5000)), 10, "a tenth")
    interval = 256 * DEFAULT_FREQ * 10
    full, tenth = bench.repeat(injected(interval, interval),
                               injected(interval // 10, interval // 10))
    show("drain to output CPU s, ten times the keys", full, tenth, 10, "a tenth")
    show(f"256 CPUs, {interval:,} distinct keys in 10 s: headroom on one CPU",
         [10 / seconds for seconds in full])


def decoding(bench: Bench) -> None:
    """naming and decoding 60,000 samples of a compiler, with and without each cache"""
    data, listed = bench.folder / "compiler.data", bench.folder / "addresses"
    compiler = run("gcc", "-print-prog-name=cc1").output.strip()
    run("perf", "record", "-e", "cpu-clock:u", "-F", 10000, "-B", "-N", "-o", data, "--",
        "sh", "-c", f"timeout 20 sh -c '{COMPILING}'; true")
    samples = [int(line.split()[0], 16) for line
               in run("perf", "script", "-F", "ip,dso", "-i", data).output.splitlines()
               if compiler in line][:60_000]
    # As the agent asks: each address once, and in order within a drain.
    seen: set[int] = set()
    with listed.open("w") as file:
        for at in range(0, len(samples), 10_000):
            fresh = set(samples[at:at + 10_000]) - seen
            file.writelines(f"{address:x}\n" for address in sorted(fresh))
            seen |= fresh

    def cpu_ms(mode: str) -> Callable[[], float]:
        command = f"{BUILD}/tests/bench/decoding {compiler} {mode} <{listed}"
        return lambda: float(run("sh", "-c", command).output)

    both, no_cache, no_readahead = bench.repeat(
        *map(cpu_ms, ("all", "no-opcode-cache", "no-readahead")), times=5)
    print(f"  {len(samples)} samples at {len(seen)} addresses")
    show("CPU ms", both, no_cache, other="without the opcode cache")
    show("CPU ms", both, no_readahead, other="without read-ahead")


def mappings(bench: Bench) -> None:
    """report of 260,000 mappings against 26,000"""
    def seconds(count: int, order: Callable[[list[int]], object]) -> Callable[[], float]:
        event, pages, path = Event(), list(range(1, count + 1)), bench.folder / f"{count}.data"
        order(pages)
        records = [event.mmap("/a", page << 13, time=n) for n, page in enumerate(pages)]
        path.write_bytes(file_form([event], [*records, event.sample(time=count)]))
        return lambda: run(MEMLENS, "report", path).cpu

    orders: dict[str, Callable[[list[int]], object]] = {
        "ascending": list.sort, "descending": list.reverse, "random": random.Random(1).shuffle}
    for name, order in orders.items():
        show(f"CPU s in {name} order",
             *bench.repeat(seconds(260_000, order), seconds(26_000, order)), 15, "a tenth")


def limits(bench: Bench) -> None:
    """large perf maps, many forks and deep stacks; the agent and its children together"""
    measure_costly_programs(bench.folder)


def probing(bench: Bench) -> None:
    """levels and patterns of loops with known answers, and what probing costs"""
    probing_figures(bench.folder)


def stacks(bench: Bench) -> None:
    """-g on servers without frame pointers, against --call-graph dwarf"""
    compare_servers()


def redis(bench: Bench) -> None:
    """more traffic, more data, no huge pages and a tight limit, told apart from logs"""
    tell_causes_apart(bench.folder)


def page(bench: Bench) -> None:
    """--format html of a day of one host's logs, opened in Chromium"""
    measure_pages(bench)


def main() -> None:
    parts = {part.__name__: part for part in
             (shipped, continuous, servers, memory, big_host, interrupts, faults, report, growth,
              logs, keys, page,
              mappings, decoding, spe, stacks, limits, probing, redis)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (all)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=60, help="length of the long runs")
    args = parser.parse_args()
    if unknown := set(args.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{run('perf', '--version').output.strip()} on Linux {os.uname().release}, "
          f"{os.cpu_count()} CPUs. Medians, with the least and the greatest.")
    with tempfile.TemporaryDirectory() as folder:
        # perf copies every sampled program into a cache under the home folder.
        os.environ["HOME"] = folder
        for name in args.parts or parts:
            print(f"{name}: {parts[name].__doc__}", flush=True)
            parts[name](Bench(pathlib.Path(folder), args.rounds, args.seconds))


if __name__ == "__main__":
    main()
