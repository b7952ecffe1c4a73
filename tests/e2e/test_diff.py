# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens diff."""
import csv
import io
import json
import re

import pytest

from logs import dump, row, write_log
from perfdata import L1_LOAD, RAM_LOAD, Event, file_form


@pytest.fixture
def sides(tmp_path):
    """Twenty seconds against ten, so that equal costs are a doubling."""
    before = [row(1000, sym="steady"), row(400, sym="=grew"), row(1200, sym="gone")]
    after = [row(500, sym="steady"), row(400, {"load": 100, "store": 300}, sym="=grew"),
             row(50, sym="new")]
    return (write_log(tmp_path / "before.gz", dump(seconds=20, rows=before)),
            write_log(tmp_path / "after", dump(rows=after)))


def diff(memlens, *args):
    return [json.loads(line) for line in
            memlens.run("diff", "--format=json", *args).stdout.splitlines()]


def test_rows_rank_by_change_per_second(memlens, sides):
    (result,) = diff(memlens, *sides)
    assert [(r["keys"]["sym"], r["change"], r["change_percent"], r["moved"])
            for r in result["rows"]] == [
        ("gone", -60, -100, {}), ("=grew", 20, 100, {"op": {"load": -75, "store": 75}}),
        ("new", 5, None, {}), ("steady", 0, 0, {"op": {}})]
    assert (result["before"]["cost_per_second"], result["change"]) == (130, -35)


@pytest.mark.parametrize("limit", ["--top=2", "--percent-limit=10"])
def test_what_is_cut_is_summed(memlens, sides, limit):
    (result,) = diff(memlens, limit, *sides)
    assert [part["change"] for part in (*result["rows"], result["rest"])] == [-60, 20, 5]


def test_text_and_csv(memlens, sides):
    lines = memlens.run("diff", *sides).stdout.splitlines()
    assert [line.split() for line in lines if line.startswith(" ")][:3] == [
        ["-60.00", "gone", "60.00", "0.00", "-", "-", "gone"],
        ["+20.00", "+100.0%", "20.00", "40.00", "-75.0", "+75.0", "=grew"],
        ["+5.00", "new", "0.00", "5.00", "-", "-", "new"]]
    rows = list(csv.DictReader(io.StringIO(memlens.run("diff", "--format=csv", *sides).stdout)))
    assert [rows[1][name] for name in ("sym", "change", "op.store", "cache.l1")] == [
        "'=grew", "20", "75", ""]


def test_recordings(memlens, tmp_path):
    event = Event("loads", "ip tid time weight data_src")
    for name, source, weight in (("a", L1_LOAD, 5), ("b", RAM_LOAD, 200)):
        (tmp_path / name).write_bytes(file_form([event], [
            event.sample(time=n * 10**9, data_src=source, weight=weight) for n in (1, 3)]))
    (result,) = diff(memlens, tmp_path / "a", tmp_path / "b")
    assert result["rows"][0]["change"] == 195
    assert result["rows"][0]["moved"]["memory"] == {"ram": 100, "other": -100}


def test_different_events_are_never_subtracted(memlens, sides, tmp_path):
    other = write_log(tmp_path / "other", dump(source="faults", event="page-faults"))
    assert [(item["event"], item["change"]) for item in diff(memlens, sides[0], other)] == [
        ("cpu-clock", -130), ("page-faults", 1)]
    assert "has samples only after" in memlens.run("diff", sides[0], other).stderr


def test_an_unknown_number_is_an_empty_cell(memlens, tmp_path):
    log = write_log(tmp_path / "log", dump(rows=[row(1, cpu=-1)]))
    (found,) = csv.DictReader(io.StringIO(memlens.run("diff", "--format=csv", log, log).stdout))
    assert found["cpu"] == ""


def test_help_lists_only_what_is_taken(memlens, sides, tmp_path):
    values = {"W": "count", "KEYS": "sym", "LIST": "+op", "B": "total", "N": 1, "P": 1,
              "FORMAT": "csv", "FILE": tmp_path / "out", "SIZE": "1M", "DIR": "/",
              "TIME": "2026-01-05T14:00:10Z", "KEY": "sym=*", "T": "1s"}
    listed = re.findall(r"^  (?:-., |    )(--[a-z-]+)=?(\w*)", memlens.run("diff", "-h").stdout,
                        re.MULTILINE)
    assert ("--sort", "KEYS") in listed
    for option, value in listed:
        memlens.run("diff", option, *([values[value]] if value else []), *sides)
    memlens.run("diff", "--breakdown=row", *sides, env={"MEMLENS_HIERARCHY": "1"})


def test_refusals(memlens, sides, tmp_path):
    for args in (["-H"], ["--format=pprof"], ["-s", "samples"]):
        assert "diff " in memlens.run("diff", *args, *sides, status=2).stderr
    assert "only one side" in memlens.run("diff", "-", "-", status=2).stderr
    for item, cause in ((dump(seconds=0), "no measurable time"),
                        (dump(rows=[row(1, pod="p")]), "different keys")):
        path = write_log(tmp_path / "odd", item)
        assert cause in memlens.run("diff", sides[0], path, status=1).stderr
