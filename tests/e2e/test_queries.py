# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Questions to logs, recordings and live runs: --where, the time key, owners and --detail."""
import csv
import datetime
import io
import json
import shutil
import struct

import pytest

from harness import total, workload
from logs import dump, row, write_log
from perfdata import L1_LOAD, RAM_LOAD, Event, file_form
from programs import LOADS, instructions, record

CORE = 10**9
START = datetime.datetime(2026, 1, 5, 14, tzinfo=datetime.timezone.utc)


def at(second, start=START):
    return f"{start + datetime.timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}"


def owner(cost, cgroup):
    return {**row(cost, cgroup=cgroup, container="[none]", pod="[none]"), "usage": {}}


def cut_dump(second=10, **fields):
    """--top has cut 30 of the shop's 100, and all of the cron job."""
    return dump(time=at(second), rest=row(35), **fields,
                rows=[row(60, cgroup="/shop", sym="find"), row(10, cgroup="/shop", sym="w"),
                      row(20, cgroup="/db", sym="[unknown]")],
                workloads=[owner(100, "/shop"), owner(20, "/db"), owner(5, "/cron")])


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "log", cut_dump(10), cut_dump(70), cut_dump(10, host="web-2"))


def costs(memlens, *args, **kwargs):
    (result,) = memlens.dumps("report", *args, **kwargs)
    found = [(" ".join(map(str, r["keys"].values())), r["cost"]) for r in result["rows"]]
    return found + ([("rest", result["rest"]["cost"])] if "rest" in result else [])


@pytest.mark.parametrize("conditions, expected", [
    (["cgroup=/sh*"], [("find", 180), ("w", 30), ("rest", 90)]),
    (["Cgroup == /shop ", "host!=web-1"], [("find", 60), ("w", 10), ("rest", 30)]),
    (["cgroup=/db", "cgroup=/cron"], [("[unknown]", 60), ("rest", 15)]),
    (["host=web-2"], [("find", 60), ("[unknown]", 20), ("w", 10), ("rest", 35)]),
    (["cgroup=/*", "cgroup!=/shop"], [("[unknown]", 60), ("rest", 15)]),
    (["sym=[unknown]"], [("[unknown]", 60)]),
    (["sym!=f*", "sym!=w"], [("[unknown]", 60)]),
    (["time=*T14:01:*", "cgroup=/db"], [("[unknown]", 20)])])
def test_where(memlens, log, conditions, expected):
    quantum = ["--time-quantum=1m"] * conditions[0].startswith("time")
    assert costs(memlens, "-s", "sym", *quantum,
                 *(f"--where={each}" for each in conditions), log) == expected


def test_where_says_what_it_did(memlens, log):
    result = memlens.run("report", "--where", "sym=find", log)
    assert "; where sym=find" in result.stdout and "Workloads" not in result.stdout
    assert "28.0% of the logged cost" in result.stderr
    for condition in ("cgroup=shop", "host=web"):
        assert "nothing matches" in memlens.run("report", "--where", condition, log).stderr
    assert "'pid' was not logged" in memlens.run("report", "--where=pid=1", log, status=1).stderr
    for wrong, said in (("sym", "KEY=GLOB"), ("!=x", "KEY=GLOB"), ("cgrup=x", "'cgroup'"),
                        ("time=*14:01*", "--time-quantum")):
        assert said in memlens.run("report", "--where", wrong, log, status=2).stderr


def test_a_quantum_needs_the_time_key(memlens, log, tmp_path):
    for args in (["report", log], ["report", "-s", "sym", log], ["diff", log, log],
                 ["run", "--", "true"]):
        refused = memlens.run(args[0], "--time-quantum=1m", *args[1:], status=2)
        assert "needs the key 'time'" in refused.stderr and not refused.stdout
    timed = tmp_path / "timed.json"
    memlens.run("report", "-s", "time", "--format=json", "-o", timed, log)
    assert "time quantum 3600 s" in memlens.run("report", "--time-quantum=1h", timed).stdout


def test_totals_by_owner_are_exact(memlens, log, tmp_path):
    exact = [("/shop", 300), ("/db", 60), ("/cron", 15)]
    assert costs(memlens, "-s", "cgroup", log) == exact
    assert costs(memlens, "-H", "-s", "cgroup,sym", log) == exact
    assert ("/shop [rest]", 90) in costs(memlens, "-s", "cgroup,sym", log)
    unowned = write_log(tmp_path / "unowned", dump(workloads=[owner(7, "/a"), owner(3, "/b")]))
    assert costs(memlens, "-s", "cgroup", unowned) == [("/a", 7), ("/b", 3)]


def test_time_line_reads_back_and_in_every_format(memlens, log, tmp_path):
    view = ("-s", "time", "--time-quantum", "1m", "--where", "cgroup=/shop")
    expected = [(at(0), 200), (at(60), 100)]
    assert costs(memlens, *view, log) == expected
    memlens.run("report", *view, "--format=json", "--top=1", "-o", tmp_path / "again", log)
    assert costs(memlens, "-s", "time", tmp_path / "again") == expected
    records = csv.DictReader(io.StringIO(memlens.run("report", *view, "--format=csv", log).stdout))
    assert [(r["time_start"], r["time"], float(r["seconds"])) for r in records] == [
        (at(0), at(70), 10), (at(60), at(70), 10)]
    folded = memlens.run("report", *view, "--format=folded", log).stdout.splitlines()
    assert [(line.split(";")[0], int(line.split()[-1])) for line in folded] == expected


@pytest.mark.parametrize("count, quantum", [(6, 10), (100, 30), (2000, 600)])
def test_quantum_follows_the_span(memlens, tmp_path, count, quantum):
    log = write_log(tmp_path / "log", *(dump(time=at(10 * n), rest=row(1))
                                        for n in range(count, 0, -1)))
    assert costs(memlens, "-s", "time", log) == [
        (at(start), 11 * min(quantum, 10 * count - start) // 10)
        for start in range(0, 10 * count, quantum)]


def test_bars_show_cores_and_ram(memlens, tmp_path):
    """The second minute was sampled for half as long as the first."""
    def part(second, cost, ram):
        return dump(time=at(second), measured=["op", "level"],
                    rows=[{**row(cost, sym="f"), "level": {"ram": ram, "cache": cost - ram}}])
    log = write_log(tmp_path / "log", part(10, 5 * CORE, 0), part(20, 5 * CORE, 0),
                    part(70, 10 * CORE, 5 * CORE))
    text = memlens.run("report", "-F", "cost,time", "--time-quantum=1m", log).stdout
    assert "Cores" in text
    assert [line.split() for line in text.splitlines() if line.startswith(" ")] == [
        ["10.000", "s", "0.500", "=" * 12, at(0)],
        ["10.000", "s", "1.000", "#" * 12 + "=" * 12, at(60)]]
    assert "#" * 12 in memlens.run("report", "-F", "time,cost", "--time-quantum=1m", log).stdout


@pytest.mark.parametrize("dated", [False, True])
def test_recordings(memlens, tmp_path, dated):
    event = Event()
    clock = {29: struct.pack("<IIQQ", 1, 1, int(START.timestamp()) * CORE, 9 * CORE)}
    (tmp_path / "data").write_bytes(file_form([event], [
        event.sample(time=ms * 10**6, period=1, pid=pid)
        for ms, pid in ((9100, 7), (9200, 7), (9300, 8), (10100, 7))], clock if dated else None))
    names = (at(0), at(1)) if dated else ("9", "10")
    assert costs(memlens, "-s", "time", "--time-quantum=1", "--where=pid!=8",
                 tmp_path / "data") == list(zip(names, (2, 1)))


def test_a_time_of_day_is_today(memlens, tmp_path):
    # A zone in which it is about noon, so that the date cannot change meanwhile.
    now = datetime.datetime.now(datetime.timezone.utc)
    noon = now.replace(minute=0, second=0)
    log = write_log(tmp_path / "log", *(dump(time=at(second, noon), rows=[row(cost, sym="f")])
                                        for second, cost in ((-80000, 1), (-10, 2), (10, 4))))
    zone = {"TZ": f"XXX{now.hour - 12:+}"}
    assert costs(memlens, "--since", "12:00", log, env=zone) == [("f", 4)]
    assert costs(memlens, "--since", f"11:00{12 - now.hour:+03}:00", log) == [("f", 6)]
    assert costs(memlens, "--since", "yesterday 13:00", "--until=today", log,
                 env=zone) == [("f", 1)]


@pytest.mark.parametrize("window, taken", [
    ("2026-01-04 13:00..14:00", "2026-01-04T11:00:00Z..2026-01-04T12:00:00Z"),
    (" 2025-12-31 23:00 .. 02:30 ", "2025-12-31T21:00:00Z..2026-01-01T00:30:00Z"),
    ("2026-01-04T13:00Z..14:00", "2026-01-04T13:00:00Z..2026-01-04T14:00:00Z"),
    ("2026-01-03T13:00-01:00..2026-01-04 14:00", "2026-01-03T14:00:00Z..2026-01-04T15:00:00Z"),
    ("2026-01-03..2026-01-04", "2026-01-02T22:00:00Z..2026-01-03T22:00:00Z")])
def test_a_window_ends_on_the_day_and_in_the_zone_of_its_start(memlens, log, window, taken):
    assert f"--before, taken as {taken};" in memlens.run(
        "diff", f"--before={window}", "--after=2026-01-05..", log, env={"TZ": "XXX-2"},
        status=1).stderr


def test_overlapping_windows(memlens, log):
    for start, overlaps in ((30, False), (20, True)):
        assert overlaps == ("overlap" in memlens.run(
            "diff", f"--before=..{at(30)}", f"--after={at(start)}..", log).stderr)


@pytest.mark.alone
def test_live(memlens):
    command = ("--source", "timer", "--", workload("sessions"), 0.4)
    (result,) = memlens.dumps("run", "-s", "time,sym", "--time-quantum=100ms",
                              "--where=sym=find_*", *command)
    assert {r["keys"]["sym"] for r in result["rows"]} == {"find_session"}
    times = [r["keys"]["time"] for r in result["rows"]]
    assert len(times) >= 3 and times == sorted(times) and total(result["rows"]) == result["samples"]
    assert "; where comm=sess*" in memlens.run("annotate", "find_session", "--where=comm=sess*",
                                               *command).stdout


def listings(memlens, *args):
    text = memlens.run("annotate", "--format=json", *args).stdout
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def detailed(memlens, tmp_path):
    """A program, a recording with samples on each instruction of find_session, and its log."""
    program = tmp_path / "sessions"
    shutil.copy(workload("sessions"), program)
    data = record(tmp_path / "data", [
        (program, address, LOADS, (L1_LOAD, RAM_LOAD)[n % 2], 5 + n)
        for n, address in enumerate(instructions(program, "find_session"))])
    memlens.run("report", "--detail", "--format=json", "-o", tmp_path / "log", data)
    return program, data, tmp_path / "log"


def test_a_detailed_log_answers_as_its_recording_does(memlens, detailed):
    _, data, log = detailed
    for what in (["find_session"], ["--type", "session"]):
        assert listings(memlens, *what, log) == listings(memlens, *what, data) != []
    for keys in ("srcline", "data_type,data_field", "inlined"):
        assert costs(memlens, "-s", keys, log) == costs(memlens, "-s", keys, data)


def test_a_log_is_annotated_without_the_file_that_ran(memlens, detailed, tmp_path):
    program, _, log = detailed

    def places(*args):
        (listing,) = listings(memlens, "find_session", *args, log)
        return [(line["offset"], line["line"], line["cost"]) for line in listing["instructions"]]
    expected, (whole,) = places(), listings(memlens, "find_session", log)
    moved = tmp_path / "root" / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    program.rename(moved)
    shutil.copy(workload("patterns"), program)
    assert places() == expected
    text = memlens.run("annotate", "find_session", log).stdout
    assert "without the file that ran" in text and "session.next" in text
    assert "--symfs" in memlens.run("annotate", "--type=session", log, status=1).stderr
    (found,) = listings(memlens, "find_session", "--symfs", tmp_path / "root", log)
    assert [line["text"] for line in found["instructions"]] == [
        line["text"] for line in whole["instructions"]]


def test_a_live_detailed_log(memlens, tmp_path):
    memlens.run("run", "--source=timer", "--detail", "--format=json", "-o", tmp_path / "log", "--",
                workload("patterns"), "locked", 0.3)
    (listing,) = listings(memlens, "locked_adds", "--where=comm=patterns", tmp_path / "log")
    assert costs(memlens, "-s", "sym", "--where=sym=locked_adds", tmp_path / "log") == [
        ("locked_adds", listing["cost"])]
    assert all(line["text"] for line in listing["instructions"])
