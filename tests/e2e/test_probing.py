# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Level, pattern and footprint without a PMU. The bands allow for a machine that is busy."""
import csv
import mmap
import os

import pytest

from binaries import preload
from harness import parse_dumps, select, total, workload
from logs import dump, row, write_log

pytestmark = pytest.mark.alone
LOOPS = workload("loops")
SMALL, LARGE = 16, 512 << 10  # KiB
TIMER = ("--source", "timer", "--max-cpu", 0)


def probed(memlens, loop, kibibytes, seconds=1.5, function=None, prefix=()):
    dumps = memlens.dumps("run", *TIMER, "-s", "sym", "--", *prefix, LOOPS, loop, kibibytes,
                          seconds)
    assert dumps[0]["measured"] == ["op", "level", "pattern"]
    found, = select(dumps, sym=function or loop)
    return found


def share(found, bucket):
    return total([found], bucket) / found["cost"]


@pytest.mark.parametrize("loop, kibibytes, level, pattern, stride", [
    ("chase", SMALL, "cache", "chase", None),
    ("chase", LARGE, "ram", "chase", None),
    ("loads", SMALL, "cache", "random", None),
    ("stores", LARGE, "ram", "random", None),
    ("scan", SMALL, "cache", "sequential", 8),
    ("column", LARGE, "ram", "strided", 8192),
])
def test_loops_show_their_level_pattern_and_footprint(memlens, loop, kibibytes, level, pattern,
                                                      stride):
    found = probed(memlens, loop, kibibytes)
    assert share(found, f"level.{level}") > 0.6, found
    assert share(found, f"pattern.{pattern}") > 0.6, found
    assert found.get("stride") == stride
    assert 1 / 4 < found["footprint"] / (kibibytes << 10) < 4


def test_one_stall_of_the_agent_does_not_end_probing(memlens, tmp_path):
    dumps = memlens.dumps("run", *TIMER, "-s", "sym", "--", LOOPS, "chase", SMALL, 1.5,
                          env=preload(tmp_path, "stall.c"))
    found, = select(dumps, sym="chase")
    assert found["probes"] > 20 and share(found, "level.cache") > 0.6, found


@pytest.mark.parametrize("memlens", ["plain"], indirect=True)
def test_the_shipped_rate_still_tells_ram(memlens, spawn):
    chase = spawn(LOOPS, "chase", LARGE, 30)
    dumps = memlens.dumps("run", *TIMER, "-s", "sym", "-p", chase.pid, "--freq", 37, "-d", 9)
    found, = select(dumps, sym="chase")
    assert share(found, "level.ram") > 0.6, found


def test_a_line_that_another_cpu_writes_is_peer(memlens):
    """A busy machine runs the two threads at the same moment only part of the time."""
    assert share(probed(memlens, "shared", SMALL, 1, "count_up"), "level.peer") > 0.05
    padded = probed(memlens, "padded", SMALL, 0.5, "count_up")
    assert padded["probes"] and "peer" not in padded["level"]


@pytest.mark.parametrize("prefix", [("chrt", "--fifo", 1),
                                    ("strace", "-o", os.devnull, "-e", "trace=none")],
                         ids=["real-time", "traced"])
def test_some_threads_are_left_alone(memlens, prefix):
    found = probed(memlens, "chase", SMALL, 0.4, prefix=prefix)
    assert found["probes"] == 0 and share(found, "level.other") > 0.9


def test_off_means_not_measured(memlens):
    text = memlens.run("run", *TIMER, "--probe", "off", "--", LOOPS, "chase", SMALL, 0.1).stdout
    assert "dtlb, level, pattern" in text and "Served by" not in text
    assert "auto or off" in memlens.run("run", "--probe", "on", status=2).stderr


def test_a_chase_gets_its_data_addresses(memlens):
    def addressed(*options):
        rows = select(memlens.dumps("run", *TIMER, *options, "-s", "sym,data_object", "--", LOOPS,
                                    "chase", SMALL, 1), sym="chase")
        return total([found for found in rows if found["keys"]["data_object"] == "[heap]"]
                     ) / total(rows)

    assert addressed() > 0.3 and addressed("--probe", "off") < 0.1


def test_a_chase_gets_its_page_size_and_node(memlens):
    """16 KiB of heap cannot lie in a huge page."""
    rows = select(memlens.dumps("run", *TIMER, "-s", "sym,page_size,data_node", "--", LOOPS,
                                "chase", SMALL, 1), sym="chase")
    placed = [found for found in rows if found["keys"]["data_node"] >= 0]
    assert total(placed) / total(rows) > 0.3
    assert {found["keys"]["page_size"] for found in placed} == {f"{mmap.PAGESIZE >> 10}K"}


def test_annotate_shows_each_instruction_probed(memlens):
    text = memlens.run("annotate", *TIMER, "scan", "--", LOOPS, "scan", SMALL, 1).stdout
    assert all(title in text for title in ("Cache", "Seq", "Stride", "Footprint"))


def logged(cost, level, footprint, stride=None):
    return dump(measured=["op", "level", "pattern"], rows=[{
        **row(cost, sym="f"), "level": {level: cost}, "pattern": {"strided": cost}, "probes": 5,
        "footprint": footprint, **({"stride": stride} if stride else {})}])


def test_logs_merge_with_those_that_lack_levels(memlens, tmp_path):
    dumps = (dump(rows=[row(20, sym="f")]), logged(30, "cache", 4096, 128),
             logged(50, "ram", 1 << 30, -256))
    logs = [write_log(tmp_path / f"{n}.json", {**item, "host": f"web-{n}"})
            for n, item in enumerate(dumps)]
    merged, = parse_dumps(memlens.run("report", "--format", "json", *logs).stdout)
    found, = merged["rows"]
    assert merged["level_share"] == 0.8
    assert found["level"] == {"cache": 30, "ram": 50, "other": 20}
    assert (found["probes"], found["footprint"], found["stride"]) == (10, 1 << 30, -256)
    text = memlens.run("report", "-F", "+footprint", *logs).stdout
    assert "level probed for 80% of the cost" in text and "1.0 GiB" in text
    header, record = csv.reader(
        memlens.run("report", "--format", "csv", "-F", "+stride", *logs).stdout.splitlines())
    assert dict(zip(header[header.index("pmu"):], record[header.index("pmu"):])) == {
        "pmu": "", "level.cache": "30", "level.ram": "50", "level.peer": "0", "level.none": "0",
        "level.other": "20", "stride": "-256"}


def test_time_without_an_access_does_not_pass_for_probed(memlens, tmp_path):
    unprobed = {**row(100, sym="f"), "level": {"none": 40, "other": 60}}
    log = write_log(tmp_path / "log.json", {**logged(100, "other", 0), "rows": [unprobed]})
    assert "level probed for 0% of the cost" in memlens.run("report", log).stdout
    before = write_log(tmp_path / "before.json", logged(100, "cache", 4096))
    assert "NoMem Unknown" in memlens.run("diff", before, log).stdout


def test_diff_shows_the_move_to_ram(memlens, tmp_path):
    before = write_log(tmp_path / "before.json", logged(100, "cache", 4096))
    after = write_log(tmp_path / "after.json", logged(100, "ram", 1 << 30))
    assert "RAM" in memlens.run("diff", before, after).stdout
    header, record = csv.reader(memlens.run("diff", "--format", "csv", before, after
                                            ).stdout.splitlines())
    assert float(record[header.index("level.ram")]) == 100
