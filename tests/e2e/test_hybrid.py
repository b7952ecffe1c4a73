# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Each kind of core keeps its own table, in every format."""
import csv
import gzip
import io
import json

import pytest

from logs import dump, row, write_log


def loads(second, cost, **fields):
    return dump(second, [row(cost, sym="f")], source="pmu", event="mem-loads", **fields)


@pytest.fixture
def log(tmp_path):
    """The dumps that name no PMU merge with each other alone."""
    return write_log(tmp_path / "log", loads(10, 1), loads(20, 2),
                     loads(30, 10, pmu="cpu_atom"), loads(30, 100, pmu="cpu_core"),
                     loads(40, 20, pmu="cpu_atom"), loads(40, 200, pmu="cpu_core"))


def records(memlens, *args):
    return list(csv.DictReader(io.StringIO(memlens.run(*args, "--format=csv").stdout)))


def test_report_merges_by_pmu(memlens, log):
    assert [(d["event"], d.get("pmu"), d["cost"]) for d in memlens.dumps("report", log)] == [
        ("mem-loads", None, 3), ("mem-loads", "cpu_atom", 30), ("mem-loads", "cpu_core", 300)]
    assert [(list(r)[-1], r["pmu"], r["cost"]) for r in records(memlens, "report", log)] == [
        ("pmu", "", "3"), ("pmu", "cpu_atom", "30"), ("pmu", "cpu_core", "300")]


def test_formats_with_one_name_put_the_pmu_first(memlens, log, tmp_path):
    assert "event cpu_atom/mem-loads: 30 samples" in memlens.run("report", log).stdout
    assert "cpu_core/mem-loads;f 300" in memlens.run("report", "--format=folded", log).stdout
    memlens.run("report", "--format=pprof", "-o", tmp_path / "pprof", log)
    assert b"cpu_atom/mem-loads:cost" in gzip.decompress((tmp_path / "pprof").read_bytes())


def test_diff_compares_like_with_like(memlens, tmp_path):
    sides = [write_log(tmp_path / name, loads(10, atom, pmu="cpu_atom"),
                       loads(10, core, pmu="cpu_core"))
             for name, atom, core in (("before", 10, 500), ("after", 30, 400))]
    lines = memlens.run("diff", "--format=json", *sides).stdout.splitlines()
    assert {d["pmu"]: d["change"] for d in map(json.loads, lines)} \
        == {"cpu_atom": 2, "cpu_core": -10}
    assert {r["pmu"]: r["change"] for r in records(memlens, "diff", *sides)} \
        == {"cpu_atom": "2", "cpu_core": "-10"}
