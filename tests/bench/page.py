# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Times --format html on a made-up day of a busy host, with 500 rows in each dump."""
import contextlib
import datetime
import json
import pathlib
import random
from typing import Any

from browser import Browser
from harness import BUILD
from measure import MB, Bench, run, show

MINUTES, ROWS, FUNCTIONS, SERVICES = 24 * 60, 500, 5000, 40
PERIOD = 10**9 // 37
STACKS, DEPTH = 2, 16


def tally(samples: int, in_ram: int) -> dict[str, Any]:
    cost, ram = samples * PERIOD, in_ram * PERIOD
    return {"samples": samples, "period": cost, "cost": cost, "op": {"load": cost},
            "level": {"ram": ram, "cache": cost - ram},
            "pattern": {"chase": ram, "sequential": cost - ram}}


def owner(service: int) -> dict[str, str]:
    return {"cgroup": f"/system.slice/service-{service}.service"}


def dump(minute: int, minutes: int, chance: random.Random, with_stacks: bool) -> dict[str, Any]:
    """A fifth of the rows are there all day, and the others come and go."""
    rows: list[dict[str, Any]] = []
    sums = [[0, 0] for _ in range(SERVICES)]
    for n in [*range(ROWS // 5), *chance.sample(range(ROWS // 5, FUNCTIONS), ROWS - ROWS // 5)]:
        service, samples = n % SERVICES, STACKS + int(minutes * chance.uniform(800, 1200) / (n + 1))
        in_ram = int(samples * (0.9 if service == 1 and minute >= 14 * 60 else n % 7 / 20))
        name = f"shop::module_{n % 97}::Handler::process_request_{n}"
        rows.append({"keys": {**owner(service), "comm": f"service-{service}",
                              "dso": f"libpart{n % 11}.so", "sym": name},
                     **tally(samples, in_ram)})
        if with_stacks:
            rows[-1]["stacks"] = [
                {"frames": [name, *(f"call_{depth}_{(n + way) % (DEPTH - depth)}"
                                    for depth in range(DEPTH))],
                 **tally(samples // STACKS, in_ram // STACKS)} for way in range(STACKS)]
        sums[service] = [sums[service][0] + samples, sums[service][1] + in_ram]
    end = datetime.datetime(2026, 1, 5) + datetime.timedelta(minutes=minute + minutes)
    return {"version": 1, "time": f"{end:%Y-%m-%dT%H:%M:%SZ}", "seconds": 60.0 * minutes,
            "host": "web-1", "source": "timer", "event": "cpu-clock",
            "measured": ["op", "level", "pattern"],
            **tally(*map(sum, zip(*sums))), "lost": 0, "rows": rows,
            "workloads": [{"keys": {**owner(service), "container": "[none]", "pod": "[none]"},
                           **tally(*sums[service]), "usage": {}} for service in range(SERVICES)]}


def write_day(path: pathlib.Path, with_stacks: bool) -> None:
    """A dump a minute, as shipped. With stacks, one for each step of the page, to save time."""
    chance, minutes = random.Random(1), 5 if with_stacks else 1
    with path.open("w") as log:
        for minute in range(0, MINUTES, minutes):
            print(json.dumps(dump(minute, minutes, chance, with_stacks), separators=(",", ":")),
                  file=log)


def time_page(bench: Bench, page: pathlib.Path) -> None:
    opened, cpu, narrowed = [], [], []
    for _ in range(bench.rounds):
        # A browser of its own, so that no script is compiled yet.
        with contextlib.closing(Browser()) as browser:
            browser.call("Performance.enable")
            browser.open(page)
            opened.append(browser.painted())
            cpu += [metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"]
                    if metric["name"] == "ProcessTime"]
            assert browser.each("#rows tbody tr") and not browser.complaints()
            before = browser.painted()
            browser.click("#lane-1")
            narrowed.append(browser.painted() - before)
            cuts = browser.each("#cuts")[0]
    show("  seconds from opening to the first full picture", opened, most=2)
    show("  CPU seconds of the page's process until then", cpu)
    show("  seconds to narrow to a workload", narrowed)
    print(f"    it says: {cuts}")


def measure_pages(bench: Bench) -> None:
    log, page = bench.folder / "day.json", bench.folder / "day.html"
    for with_stacks in (False, True):
        write_day(log, with_stacks)
        usage = run(BUILD / "memlens", "report", "--format", "html", "-o", page, log)
        print(f"  {'with' if with_stacks else 'without'} stacks: {bench.written(log.name):.0f} MB "
              f"of log became {page.stat().st_size / MB:.1f} MB in {usage.cpu:.1f} s of CPU "
              f"and {usage.memory:.0f} MB of memory")
        time_page(bench, page)
