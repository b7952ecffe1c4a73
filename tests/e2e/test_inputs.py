# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What report and diff are given: folders, the same thing twice, and very long lines."""
import gzip
import json
import os
import shutil

import pytest

from harness import parse_dumps, total
from logs import dump, line, row, write_log
from perfdata import Event, file_form

MIB = 1 << 20


def report(memlens, *args, **kwargs):
    """The samples, and what was said."""
    result = memlens.run("report", "--format=json", *args, **kwargs)
    return total(parse_dumps(result.stdout)), result.stderr


def recording(path, samples):
    path.write_bytes(file_form([Event()], [Event().sample()] * samples))
    return path


def test_a_repeated_dump_counts_once(memlens, tmp_path):
    one = write_log(tmp_path / "one", dump(10, lost=1), dump(20), dump(10, lost=1))
    two = write_log(tmp_path / "two.gz", dump(20), dump(30))
    (merged,) = memlens.dumps("report", one, two, one)
    assert (merged["samples"], merged["seconds"], merged["lost"]) == (30, 30, 1)
    assert "repeats left out: 5\n" in report(memlens, one, two, one)[1]


def test_dumps_that_differ_in_anything_all_count(memlens, tmp_path):
    changes = [{}, {"host": "web-2"}, {"event": "other"}, {"pmu": "cpu_core"}, {"pmu": "cpu_atom"},
               {"source": "pmu"}, {"seconds": 10.000001}, {"nanoseconds": 1}, {"nanoseconds": 2},
               {"time": None}, {"rows": [row(10, "store", comm="app", dso="app", sym="f")]},
               {"rows": [row(10, comm="app", dso="f", sym="app")]}]
    path = write_log(tmp_path / "log", *(dump(**change) for change in changes))
    assert report(memlens, path) == (10 * len(changes), "")


def test_short_intervals_may_be_equal(memlens, tmp_path):
    brief = dump(10, seconds=0.2)
    path = write_log(tmp_path / "log", dump(10, seconds=0.1), brief, brief, dump(11, seconds=0.2))
    samples, said = report(memlens, path)
    assert samples == 40 and "may be other intervals: 1\n" in said
    assert report(memlens, path, path)[0] == 40
    assert report(memlens, "-", stdin=path.open())[0] == 40
    assert report(memlens, path, write_log(tmp_path / "next", brief))[0] == 50
    path.write_bytes(path.read_bytes() * 2)
    assert report(memlens, path)[0] == 40


def test_run_makes_every_dump_unique(memlens, tmp_path):
    path = tmp_path / "log"
    memlens.run("run", "--source=timer", "--interval=20ms", "-d", "200ms", "--format=json",
                "-o", path)
    lines = path.read_text().splitlines(True)
    dumps = parse_dumps("".join(lines))
    assert len({(item["time"], item["nanoseconds"]) for item in dumps}) == len(dumps)
    path.write_text("".join(text * 2 for text in lines))
    samples, said = report(memlens, path)
    assert samples == total(dumps) and f"repeats left out: {len(dumps)}\n" in said


def test_a_repeated_recording_counts_once(memlens, tmp_path):
    one, two = recording(tmp_path / "one", 3), recording(tmp_path / "two", 4)
    samples, said = report(memlens, one, two, shutil.copy(one, tmp_path / "copy"), two)
    assert samples == 7 and "copy repeats a recording" in said


def test_perfs_directory_is_one_recording(memlens, tmp_path):
    for name, samples in (("a", 1), ("b", 2), ("copy", 2)):
        (tmp_path / name).mkdir()
        recording(tmp_path / name / "data", 4)
        (tmp_path / name / "data.0").write_bytes(Event().sample() * samples)
    assert report(memlens, tmp_path / "a") == (5, "")
    samples, said = report(memlens, tmp_path)
    assert samples == 11 and said.count("\n") == 1 and "copy repeats a recording" in said


@pytest.fixture
def fleet(tmp_path):
    for host, cost in (("web-1", 1), ("web-2", 100)):
        (tmp_path / host).mkdir()
        for age, suffix in enumerate(["", ".1", ".10", "-20260105.gz"]):
            item = dump(40 - 10 * age, [row(cost << age, sym="f")], host=host)
            write_log(tmp_path / "new.gz", item).rename(tmp_path / host / f"log.json.gz{suffix}")
    return tmp_path


def test_a_folder_gives_every_log_below_it(memlens, fleet):
    (fleet / "web-1" / "loop").symlink_to(fleet)
    (fleet / "current").symlink_to(fleet / "web-1" / "log.json.gz")
    os.mkfifo(fleet / "data")
    (fleet / "empty").touch()
    write_log(fleet / ".partial", dump(59))
    assert report(memlens, fleet) == (1515, "")
    (change,) = map(json.loads, memlens.run("diff", "--format=json", fleet / "web-2",
                                            fleet).stdout.splitlines())
    assert (change["before"]["samples"], change["after"]["samples"]) == (1500, 1515)


def test_other_files_in_a_folder_are_named_and_skipped(memlens, fleet):
    (fleet / "README").write_text("hello\n")
    (fleet / "map.json").write_text('{"version":3}')
    (fleet / "old.zst").write_bytes(b"\x28\xb5\x2f\xfd")
    (fleet / "self").symlink_to("self")
    samples, said = report(memlens, fleet)
    assert samples == 1515
    assert all(words in said for words in ("README is neither", "map.json", "zstdcat", "self"))
    write_log(fleet / "new", dump(version=2))
    assert "upgrade" in memlens.run("report", fleet, status=1).stderr


def test_the_output_may_lie_in_the_folder_unless_it_is_a_log(memlens, fleet):
    for _ in range(2):
        assert memlens.run("report", "-o", fleet / "table", fleet).stderr == ""
    assert "is an input" in memlens.run("report", "-o", fleet / "web-1" / "log.json.gz.1", fleet,
                                        status=2).stderr
    assert report(memlens, fleet)[0] == 1515


def test_rotated_files_that_were_not_named_get_a_hint(memlens, fleet):
    log = fleet / "web-1" / "log.json.gz"
    samples, said = report(memlens, log, f"{log}.1")
    assert samples == 3
    assert f"not read: 2; to read them too, name their folder: {log.parent}\n" in said
    assert "not read: 6;" in memlens.run("diff", log, fleet / "web-2" / log.name).stderr
    assert report(memlens, *log.parent.iterdir()) == (15, "")
    assert "not read" not in report(memlens, log, log.parent)[1]
    assert report(memlens, f"{log}.1") == (2, "")


LONG_LINES = {
    "alone": lambda: b"x" * (65 * MIB) + b"\n",
    "run-on": lambda: b"x" * (65 * MIB),
    "in pieces": lambda: (b"0 stdout P " + b"x" * MIB + b"\n") * 70 + b"0 stdout F x\n",
    "once parsed": lambda: b'{"log":[' + b"{}," * 2_000_000 + b"{}]}\n",
}


@pytest.mark.parametrize("kind", LONG_LINES)
def test_a_long_line_costs_only_itself(memlens, tmp_path, kind):
    path = tmp_path / "log"
    path.write_bytes(line(dump(10)).encode() + LONG_LINES[kind]() + line(dump(20)).encode())
    samples, said = report(memlens, path)
    path.unlink()
    assert samples == 20 and said.count("\n") == 1 and "skipped a line that is too long" in said


def test_a_long_line_in_a_compressed_log(memlens, tmp_path):
    first, last = (gzip.compress(line(dump(second)).encode()) for second in (10, 20))
    (tmp_path / "log").write_bytes(first + gzip.compress(bytes(MIB)) * 200 + last)
    samples, said = report(memlens, tmp_path / "log")
    assert samples == 20 and "line 2: skipped a line that is too long" in said


def test_a_dump_is_bounded_only_by_memory(memlens, tmp_path):
    """70 MB of text, and more than 256 MiB once parsed."""
    frames = ["f"] * 100 + ["long" * 500]
    stacks = [{**row(1), "frames": frames}] * 30_000
    path = write_log(tmp_path / "log", dump(20, [{**row(30_000, sym="f"), "stacks": stacks}]),
                     dump(30, [row(1, sym="f")]))
    assert report(memlens, path) == (30_001, "")
    if memlens.variant == "plain":
        samples, said = report(memlens, path, prefix=["prlimit", f"--data={200 * MIB}"])
        assert samples == 1 and "line 1: skipped a line that is too long" in said
    path.unlink()


def test_long_names_and_deep_stacks_stay_whole(memlens, tmp_path):
    frames = [f"{'n' * 20_000}{depth}" for depth in range(127)]
    rows = [{**row(1, sym=name), "stacks": [{**row(1), "frames": frames}]} for name in frames[:2]]
    (merged,) = memlens.dumps("report", "-g", write_log(tmp_path / "log", dump(rows=rows)))
    assert merged["rows"] == rows
