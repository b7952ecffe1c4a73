# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the agent and its children take beside programs that cost a profiler much."""
import contextlib
import os
import pathlib
import subprocess
import time
from collections.abc import Sequence

from harness import BUILD, family_usage, parse_dumps, select, total, workload
from measure import MB, Argv, show

SECONDS, WARM_UP_SECONDS = 15, 3
OPTIONS = {"defaults": [], "service": ["-s", "cgroup,comm,dso,sym", "--interval", "60s"]}
BURDEN = workload("burden")
# The load, further options, and the function that should be named.
CASES: dict[str, tuple[Sequence[Argv], Argv, str]] = {
    "20 JITs": ([[BURDEN, "jit", 100_000, 120]] * 20, [], "hot_code"),
    "8 JITs": ([[BURDEN, "jit", 100_000, 120]] * 8, [], "hot_code"),
    "a perf map of 15 MB": ([[BURDEN, "jit", 150_000, 0]], [], "hot_code"),
    "a perf map of 30 MB that keeps changing, and a sound one": (
        [[BURDEN, "rewrite", 300_000, 10], [BURDEN, "jit", 1000, 10]], [], "hot_code"),
    "200 forks of 20,000 mappings": ([[BURDEN, "forks", 20_000, 200]],
                                     ["-s", "comm,data_object"], ""),
    "deep stacks": ([[BURDEN, "stacks"]], ["-g"], ""),
    "deep stacks at 50 times the rate": ([[BURDEN, "stacks"]],
                                         ["-g", "--freq", 9950, "--max-cpu", 0], ""),
}
# A load that runs before the agents start, and further options.
EARLIER = ([BURDEN, "forks", 20_000, 100, 200], ["-s", "comm,data_object"])


def measure(folder: pathlib.Path, load: Sequence[Argv], options: Argv, hot: str) -> None:
    """One agent for each set of options watches the same load."""
    def start(*argv: object, **kwargs: object) -> subprocess.Popen:
        process = stack.enter_context(subprocess.Popen([str(word) for word in argv], **kwargs))
        stack.callback(process.terminate)
        return process

    with contextlib.ExitStack() as stack:
        agents = {name: start(BUILD / "memlens", "run", "--format", "json", "-o", folder / name,
                              *own, *options, stderr=subprocess.PIPE, text=True)
                  for name, own in OPTIONS.items()}
        time.sleep(1)
        for argv in load:
            start(*argv, stdout=subprocess.DEVNULL)
        readings, began = [], time.monotonic()
        while (now := time.monotonic() - began) < SECONDS:
            readings.append((now, {name: family_usage(agents[name].pid) for name in agents}))
            time.sleep(0.2)
        said = {name: agent.terminate() or agent.communicate()[1] for name, agent in agents.items()}
    (first, before), *_, (last, after) = (r for r in readings if r[0] > WARM_UP_SECONDS)
    for name in agents:
        text = (folder / name).read_text()
        (folder / name).unlink()
        cpus = (after[name][0] - before[name][0]) / (last - first)
        show(f"  {name}: % of the machine", [100 * cpus / os.cpu_count()],
             most=None if "--max-cpu" in options else 0.5)
        show(f"  {name}: peak MB of PSS", [max(r[1][name][1] for r in readings) / MB], most=100)
        show(f"  {name}: MB of the largest dump", [max(map(len, text.splitlines())) / MB])
        rows = [row for row in select(parse_dumps(text)) if hot and row["keys"]["dso"] == "[jit]"]
        for comm in sorted({row["keys"]["comm"] for row in rows}):
            own = [row for row in rows if row["keys"]["comm"] == comm]
            named = total(row for row in own if hot in row["keys"]["sym"])
            show(f"  {name}: % of {comm}'s compiled code unnamed", [100 - 100 * named / total(own)])
        print("".join(f"    {name}: {line}\n" for line in said[name].splitlines()
                      if "PMU" not in line), end="")


def measure_costly_programs(folder: pathlib.Path) -> None:
    for title, case in CASES.items():
        print(f"  {title}", flush=True)
        measure(folder, *case)
    print("  100 busy forks of 20,000 mappings that are older than the agent", flush=True)
    argv, options = EARLIER
    with subprocess.Popen([str(word) for word in argv], stdout=subprocess.PIPE) as earlier:
        try:
            assert earlier.stdout and earlier.stdout.readline()
            measure(folder, [], options, "")
        finally:
            earlier.terminate()
