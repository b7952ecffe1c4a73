# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Stages the incident of docs/incident.md, and prints its commands with their output.

Two agents stand for two hosts. Each samples a cgroup with a shop and a search service. Half-way,
on a whole minute, the shop of web-2 loads a larger catalogue. web-1 stays steady, so at the end
its two halves show how many rows diff takes for changed when nothing has.
"""
import argparse
import contextlib
import json
import pathlib
import shlex
import signal
import subprocess
import time
from typing import Union

from harness import BUILD, cgroup_root, inside, wait_for, workload

MEMLENS = BUILD / "memlens"
MEMORY_LIMIT = 512 << 20
# The agents start this much before a whole minute, so that no dump ends just after one.
LEAD_SECONDS = 6
Word = Union[str, int, pathlib.Path]


def make_cgroup(stack: contextlib.ExitStack, path: pathlib.Path) -> pathlib.Path:
    path.mkdir()
    stack.callback(path.rmdir)
    stack.callback(wait_for, lambda: not (path / "cgroup.procs").read_text(), "an empty cgroup")
    return path


def start(stack: contextlib.ExitStack, *command: Word) -> subprocess.Popen:
    process = stack.enter_context(subprocess.Popen(list(map(str, command))))
    stack.callback(process.terminate)
    return process


def start_service(stack: contextlib.ExitStack, cgroup: pathlib.Path,
                  *command: Word) -> subprocess.Popen:
    return start(stack, *inside(cgroup, "prlimit", f"--as={MEMORY_LIMIT}", *command))


def sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.time(), 0))


def record(logs: pathlib.Path, minutes: int) -> int:
    """Returns the time at which the catalogue grew."""
    begin = (int(time.time() + 2 * LEAD_SECONDS) // 60 + 1) * 60
    with contextlib.ExitStack() as stack:
        top = make_cgroup(stack, cgroup_root() / "incident")
        hosts = [make_cgroup(stack, top / name) for name in ("web-1", "web-2")]
        sleep_until(begin - 2 * LEAD_SECONDS)
        services = {
            (host.name, name): start_service(stack, make_cgroup(stack, host / name),
                                             workload("services"), name, 120 * minutes + 30)
            for host in hosts for name in ("shop", "search")}
        sleep_until(begin - LEAD_SECONDS)
        agents = [start(stack, MEMLENS, "run", "--detail", "--format=json", f"--host={host.name}",
                        f"--cgroup={host}", f"--duration={2 * minutes}m",
                        "-o", logs / f"{host.name}.json.gz") for host in hosts]
        sleep_until(begin + 60 * minutes)
        services["web-2", "shop"].send_signal(signal.SIGUSR1)
        if any([agent.wait() for agent in agents]):
            raise SystemExit("an agent failed")
    return begin + 60 * minutes


def ask(logs: pathlib.Path, *args: str) -> str:
    return subprocess.run([MEMLENS, *args, logs.name], cwd=logs.parent, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def explain(logs: pathlib.Path, grew: int, minutes: int) -> None:
    first, middle, last = (time.strftime("%H:%M", time.localtime(grew + 60 * step * minutes))
                           for step in (-1, 0, 1))
    windows = ("--before", f"{first}..{middle}", "--after", f"{middle}..{last}")
    print(f"The catalogue grew at {middle}.\n")
    for args in (("report", "-F", "level,host,time", "--time-quantum", "1m"),
                 ("diff", *windows, "--where", "host=web-2", "-F", "footprint,comm,sym",
                  "--top", "4"),
                 ("annotate", "price_basket", "--since", middle, "--where", "host=web-2")):
        print(f"$ memlens {shlex.join(args)} {logs.name}\n{ask(logs, *args)}")
    for keys in ("comm,sym", "comm,symoff"):
        rows = json.loads(ask(logs, "diff", *windows, "--where=host=web-1", "-s", keys, "--top=0",
                              "--format=json"))["rows"]
        print(f"Steady load by {keys}: {sum(not row['noise'] for row in rows)} of {len(rows)} rows"
              " are not marked as noise.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=pathlib.Path, help="a new folder for the logs")
    parser.add_argument("--minutes", type=int, default=3, help="before and after the change (3)")
    options = parser.parse_args()
    logs = options.logs.resolve()
    try:
        logs.mkdir(parents=True)
    except OSError as error:
        parser.error(f"cannot make {logs}: {error.strerror}; name a new folder")
    explain(logs, record(logs, options.minutes), options.minutes)


if __name__ == "__main__":
    main()
