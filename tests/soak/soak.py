# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Keeps two agents under churn, rotation, scrapes and signals. Usage: soak.py MINUTES"""
import collections
import contextlib
import gzip
import itertools
import pathlib
import signal
import statistics
import subprocess
import sys
import tempfile
import time

from agent import Agent
from churn import Churn
from harness import inside, parse_dumps, select, total, workload

STEPS_A_SECOND = 20
CYCLE_SECONDS, CHURN_SECONDS = 30, 22
# How a third of the run is summed up, and the growth from the middle third to the last that still
# counts as flat. Descriptors follow the pace of the churn, so they are compared in its pauses.
MEASURES = {"anonymous PSS, KiB": (statistics.median_high, 512), "descriptors": (min, 4),
            "map memory, KiB": (max, 0)}


def disturb(agents, second):
    """What happens to the agents once a second. They are stopped for 2 seconds of each cycle."""
    phase = second % CYCLE_SECONDS
    for agent in agents:
        agent.keep_logs()
        agent.take_reading()
        if phase == 7:
            agent.rotate_from_outside()
        elif phase in (12, 14):
            agent.signal(signal.SIGSTOP if phase == 12 else signal.SIGCONT)
        elif phase not in (13, 15):
            agent.scrape(with_profile=phase == 18)


def soak(agents, churn, seconds):
    start = time.monotonic()
    for second in itertools.takewhile(lambda _: time.monotonic() < start + seconds,
                                      itertools.count()):
        disturb(agents, second)
        if second % CYCLE_SECONDS == 0:
            churn.start_burdens()
        elif second % CYCLE_SECONDS == CHURN_SECONDS:
            churn.end_burdens()
        if second % 60 == 0:
            print(f"{second // 60:3} min", *(f"{a.name} {a.readings[-1]}" for a in agents),
                  flush=True)
        second_end = time.monotonic() + 1
        for _ in range(STEPS_A_SECOND):
            step_end = time.monotonic() + 1 / STEPS_A_SECOND
            if second % CYCLE_SECONDS < CHURN_SECONDS:
                churn.step()
            time.sleep(max(step_end - time.monotonic(), 0))
            # On a busy machine a slow churn must not stretch the time for which agents are stopped.
            if time.monotonic() > second_end:
                break
    for agent in agents:
        agent.signal(signal.SIGCONT)


def check_flat(agent):
    yield not agent.bad_answers, f"{agent.name}: {agent.bad_answers} scrapes failed"
    yield len(agent.pids) == 3, f"{agent.name}: {len(agent.pids) - 3} children were replaced"
    third = len(agent.readings) // 3
    for name, (summary, slack) in MEASURES.items():
        middle, last = (summary(reading[name] for reading in part)
                        for part in (agent.readings[third:2 * third], agent.readings[2 * third:]))
        peak = max(reading[name] for reading in agent.readings)
        yield (0 < last <= middle + slack,
               f"{agent.name}: {name}: {middle}, then {last}; peak {peak}")


def check_counts(agent, generated):
    """Losses are of the whole cgroup, so the sum is exact only when there were none."""
    sums = collections.Counter()
    for path in agent.archive.iterdir():
        dumps = parse_dumps(gzip.decompress(path.read_bytes()).decode())
        sums.update(files=1, dumps=len(dumps), counted=total(select(dumps, sym="paced_touch")),
                    lost=total(dumps, "lost") + total(select(dumps, sym="[overflow]")))
    yield (sums["counted"] <= generated <= sums["counted"] + sums["lost"],
           f"{agent.name}: {generated} faults generated, {sums['counted']} counted, "
           f"{sums['lost']} lost, in {sums['dumps']} dumps and {sums['files']} files")


def main(minutes):
    if minutes < 2:
        return "the soak needs at least 2 minutes, of which the first third is warm-up"
    with contextlib.ExitStack() as stack:
        def closing(thing):
            return stack.enter_context(contextlib.closing(thing))

        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        churn = closing(Churn(folder))
        agents = [
            closing(Agent(folder / "faults", "log.json.gz", "--source", "faults", "--period", "1",
                          "--cgroup", churn.cgroup, "--format", "json", "--top", "0", "-g",
                          "-s", "container,comm,dso,sym", "-m", "avg_latency")),
            closing(Agent(folder / "timer", "log.txt", "--source", "timer", "--freq", "997",
                          "--max-cpu", "0", "--cgroup", churn.cgroup,
                          "-g", "-H", "-s", "cgroup,pid,sym,app_line,data_object,data_field")),
        ]
        for agent in agents:
            agent.wait_until_sampling()
        with subprocess.Popen(inside(churn.cgroup, workload("paced_faults")),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as known:
            soak(agents, churn, minutes * 60)
            generated = int(known.communicate()[0])
        for agent in agents:
            agent.finish()
        results = [*check_flat(agents[0]), *check_flat(agents[1]),
                   *check_counts(agents[0], generated)]
    print(f"{minutes:g} minutes; {churn.rounds} processes, binaries and cgroups came and went")
    for passed, text in results:
        print("ok  " if passed else "FAIL", text)
    return not all(passed for passed, _ in results)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1])))
