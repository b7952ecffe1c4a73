# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Keys, fields, hierarchy and formats, on logs whose numbers are known."""
import csv
import gzip
import io
import json
import os
import pty
import re
import subprocess
import unicodedata

import pytest

from harness import flat_rows, parse_dumps

GROUPS = ["op", "cache", "memory", "snoop", "dtlb"]


def row(comm, sym, cost, ram=0, samples=10, dso="app", **more):
    """A row of loads, of which L1 served what RAM did not."""
    return {"keys": {"comm": comm, "dso": dso, "sym": sym}, "samples": samples, "period": samples,
            "cost": cost, "op": {"load": cost}, "cache": {"l1": cost - ram, "other": ram},
            "memory": {"ram": ram, "other": cost - ram}, "snoop": {"other": cost},
            "dtlb": {"other": cost}, **more}


def dump(rows, **more):
    return {"version": 1, "time": "2026-01-02T03:04:05Z", "seconds": 10.0, "host": "web-1",
            "source": "pmu", "event": "mem-loads", "measured": GROUPS, "weighted": True, "lost": 0,
            **{name: sum(r[name] for r in rows) for name in ("samples", "period", "cost")},
            "rows": rows, **more}


ROWS = [row("db", "find", 500, ram=400, samples=5), row("db", "copy", 100, dso="libc"),
        row("web", "parse", 300, ram=30, samples=60), row("web", "copy", 100, dso="libc")]


@pytest.fixture
def log(tmp_path):
    def write(*dumps):
        path = tmp_path / "log.json"
        path.write_text("".join(json.dumps(d) + "\n" for d in dumps or [dump(ROWS)]))
        return path
    return write


@pytest.fixture
def report(memlens, log):
    def run(*args, dumps=(), **kwargs):
        return memlens.run("report", *args, log(*dumps), **kwargs).stdout
    return run


def body(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def test_text_looks_like_perf(report):
    assert report("-s", "sym").splitlines() == [
        "# 2026-01-02T03:04:05Z source pmu, event mem-loads: 85 samples in 10.0 s, 0 lost; "
        "not measured: level, pattern",
        "#",
        "#                          Mem Op  --- Cache ----  --- Memory ---",
        "# Overhead       Samples     Load       L1  Other      RAM  Other  Symbol",
        "# ........  ............  .......  ..............  ..............  ......",
        "#",
        "    50.00%             5   100.0%    20.0%  80.0%    80.0%  20.0%  find",
        "    30.00%            60   100.0%    90.0%  10.0%    10.0%  90.0%  parse",
        "    20.00%            20   100.0%   100.0%   0.0%     0.0% 100.0%  copy",
        ""]


def test_breakdown_total_sums_to_the_overhead(report):
    lines = body(report("-F", "overhead,memory,snoop,sym", "--breakdown", "total"))
    assert lines[0].split() == ["50.00%", "40.0%", "10.0%", "50.0%", "find"]


def test_headline_owns_up(report):
    counters = {"unnamed": 17, "overflow": 3, "enabled_ns": 8, "running_ns": 2, "stack_cut": 4,
                "accesses": 10, "addressed": 9}
    text = report("-F", "+cache", dumps=[dump(ROWS, measured=["op"], lost=7, counters=counters,
                                              lost_by={"map": 5, "throttled": 2})])
    for part in ("7 lost (map 5, throttled 2)", "not measured: cache, memory, snoop, dtlb",
                 "20.0% of samples unnamed", "3 samples in [overflow]", "ran 25.0% of the time",
                 "4 stacks cut", "90.0% of data addresses resolved"):
        assert part in text.splitlines()[0]
    assert "Cache" not in text


def test_hierarchy_shifts_each_level_and_says_what_it_hid(report):
    assert report("-H", "-F", "overhead,comm,{dso,sym}", "--top", 1).splitlines()[3:] == [
        "#    Overhead  Command / Shared Object+Symbol",
        "# ...........  ..............................",
        "#",
        "    60.00%     db",
        "       50.00%     app            find",
        "       10.00%     [rest] 1 more row",
        "    40.00%     [rest] 1 more row",
        ""]


def test_hierarchy_in_json_reads_back(report):
    text = report("-H", "--format", "json", "--percent-limit", 20, "-m", "avg_latency")
    [tree] = parse_dumps(text)
    for parent in flat_rows(tree["rows"]):
        assert parent["metrics"]["avg_latency"] == pytest.approx(parent["cost"] / parent["period"])
        if "children" in parent:
            parts = parent["children"] + [parent.get("rest", {"cost": 0})]
            assert sum(part["cost"] for part in parts) == parent["cost"]
    assert tree["rows"][0]["rest"]["hidden"] == 1
    [flat] = parse_dumps(report("--format", "json", dumps=[tree]))
    assert [r["keys"]["sym"] for r in flat["rows"]] == ["find", "parse"]
    assert flat["cost"] == 1000


@pytest.mark.parametrize("mode", [[], ["-H"]])
def test_keys_mean_the_same_in_sort_and_fields(report, mode):
    expected = report(*mode, "-F", "overhead,cache", "-s", "comm,sym")
    assert len(body(expected)) == (6 if mode else 4)
    for args in (["-F", "overhead,cache,comm,sym"], ["-F", " Overhead, CACHE,comm,symbol,comm,"],
                 ["-F", "overhead,cache", "-s", "overhead,comm,sym"]):
        assert report(*mode, *args) == expected
    assert [line.split() for line in body(report(*mode, "-F", "overhead,sample"))] == [
        ["100.00%", "85"]]


@pytest.mark.parametrize("sort, order", [
    ("sym", "find parse copy"), ("samples,sym", "parse copy find"),
    ("sym,avg_latency", "find copy parse"), ("cache.l1,sym", "parse copy find")])
def test_values_in_sort_order_the_rows(report, sort, order):
    assert [line.split()[-1] for line in body(report("-s", sort))] == order.split()


@pytest.mark.parametrize("args, message", [
    (["-s", "smy"], "did you mean 'sym'"), (["-F", "+avg_latncy"], "did you mean 'avg_latency'"),
    (["-s", "memory.rom"], "did you mean 'memory.ram'"), (["-s", "op,sym"], "-F +op"),
    (["-s", "{comm,sym"], "pairs"), (["-s", "{comm,{sym}}"], "nest"), (["-s", ","], "nothing"),
    (["-s", "{comm,samples}"], "is a value"), (["-F", "+sharing"], "cacheline key"),
    (["-m", "Overhead=2"], "another column"), (["-m", "sym=1"], "another column"),
    (["-m", "lost=1", "--format", "csv"], "another column"),
    (["-s", "x" * 300], "255 bytes"), (["--format", "jsno"], "did you mean 'json'")])
def test_a_wrong_view_is_refused_with_its_reason(memlens, log, args, message):
    result = memlens.run("report", *args, log(), status=2)
    assert message in result.stderr and not result.stdout


def test_metrics_are_in_every_format(report):
    args = ["-s", "sym", "-m", "dram_share", "-m", "odd=1/(cost-300)"]
    assert [line.split()[-3:-1] for line in body(report(*args))] == [
        ["!80.00", "5.00e-03"], ["10.00", "-"], ["0.00", "-0.01"]]
    first, second, _ = parse_dumps(report(*args, "--format", "json"))[0]["rows"]
    assert first["crossed"] == ["dram_share"] and "crossed" not in second
    assert second["metrics"] == {"dram_share": 10, "odd": None}
    first, second, _ = csv.DictReader(io.StringIO(report(*args, "--format", "csv")))
    assert (first["dram_share"], first["crossed"], second["odd"]) == ("80", "dram_share", "")


def test_a_variable_may_be_asked_for_as_a_metric(report):
    [result] = parse_dumps(report("-m", "cost", "-m", "samples", "--format", "json"))
    assert result["metrics"] == {"cost": 1000, "samples": 85}


def test_long_and_wide_names_keep_the_columns(report):
    names = ["std::vector<" + "x" * 300 + ">::at", "関数" * 40, "x関" * 40, "e\u0301", "f"]
    lines = body(report("-F", "sym,samples,comm",
                        dumps=[dump([row("c" * 200, name, 10) for name in names])]))
    widths = {sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W")
                  for c in line) for line in lines}
    assert len(lines) == len(names) and widths == {2 + 64 + 2 + 12 + 2 + 200}
    assert any(re.match(r"  std::vector<x+\.\.\.>::at ", line) for line in lines)


@pytest.mark.parametrize("env, colored", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(memlens, log, env, colored):
    ours, theirs = pty.openpty()
    memlens.run("report", "-F", "overhead", log(), stdout=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"%" not in shown:
            shown += terminal.read(4096)
    assert (b"\033[31m100.00%" in shown) == colored


def test_csv_has_one_header_and_keeps_names_text(report):
    names = ["=1+1", "+x", "-x", "@x", 'a,"b"']
    stores = dump(ROWS[:1], event="mem-stores", measured=["op"], lost=2, lost_by={"map": 2})
    text = report("--format", "csv", "-s", "sym", "--top", 5, text=False, dumps=[
        dump([row("c", name, 90 - i) for i, name in enumerate(names + ["cut"])]), stores]).decode()
    assert text.count("\r\n") == text.count("\n") == 8
    records = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert [r["sym"] for r in records] == ["'=1+1", "'+x", "'-x", "'@x", 'a,"b"', "[rest]", "find"]
    assert [records[0][name] for name in ("cost", "cache.l1", "cache.l4")] == ["90", "90", "0"]
    assert [records[-1][name] for name in ("event", "op.load", "cache.l1", "lost")] == [
        "mem-stores", "500", "", "2"]


def test_csv_quotes_a_semicolon_for_spreadsheets_that_split_there(report):
    assert ',"a;=1",' in report("--format", "csv", dumps=[dump([row("c", "a;=1", 1)])])


def test_csv_hierarchy(report):
    text = report("--format", "csv", "-H", "-F", "cost,comm,sym", "--top", 1)
    assert [line.split(",")[:4] for line in text.splitlines()] == [
        ["level", "cost", "comm", "sym"], ["1", "600", "db", ""], ["2", "500", "db", "find"],
        ["2", "100", "db", "[rest]"], ["1", "400", "[rest]", ""]]


def stack(frames, cost, samples):
    part = row("", "", cost, samples=samples, frames=frames)
    del part["keys"]
    return part


STACKED = [row("db", "copy", 100, stacks=[stack(["copy", "get", "main"], 60, 6),
                                          stack(["copy", "a;b", "main"], 30, 3)]),
           row("web", "idle", 5, samples=1, stacks=[])]


def test_callers_in_text_json_and_folded(report):
    dumps = [dump(STACKED)]
    assert [line.strip() for line in body(report("-g", dumps=dumps))[1:3]] == [
        "|- 60.0%  copy <- get <- main", "|- 30.0%  copy <- a;b <- main"]
    again = parse_dumps(report("-g", "--format", "json", dumps=dumps))
    assert report("--format", "folded", dumps=again).splitlines() == [
        "db;main;get;copy 60", r"db;main;a\x3bb;copy 30", "db;copy 10", "web;idle 5"]


def pprof(path, *args):
    return subprocess.run(["go", "tool", "pprof", *args, path], check=True, text=True,
                          capture_output=True, env={"HOME": path.parent, **os.environ}).stdout


@pytest.mark.parametrize("name", ["profile.pb", "profile.pb.gz"])
def test_the_real_pprof_reads_it(report, tmp_path, name):
    path = tmp_path / name
    report("--format", "pprof", "-o", path, "-m", "avg_latency",
           dumps=[dump(STACKED), dump([row("db", "set", 7, ram=4, stacks=[])], event="mem-stores")])
    assert b"mem-loads:cache.l1" in gzip.decompress(path.read_bytes())
    top = pprof(path, "-top")
    assert re.search(r"of 105\w* total", top) and re.search(r" 90\w* 85.71% +main", top), top
    stores = pprof(path, "-top", "-sample_index=mem-stores:memory.ram")
    assert re.search(r" 4\w* +100% +set", stores) and "copy" not in stores, stores
    tags = pprof(path, "-tags")
    assert "comm" in tags and "avg_latency" in tags


@pytest.mark.parametrize("unit, op, cost, fields", [
    ("cycles", "load", 10, {}),
    ("cycles", "store", 140, {"event": "mem-stores"}),
    ("count", "store", 10, {"event": "mem-stores"}),  # ten stores without a latency
    ("count", "load", 10, {"weighted": False}),
    ("nanoseconds", "load", 10, {"event": "cpu-clock:u", "weighted": False, "measured": []}),
    ("cycles", "load", 10, {"event": "cycles:P", "weighted": False, "measured": []}),
])
def test_pprof_gives_each_event_its_unit(report, tmp_path, unit, op, cost, fields):
    report("--format", "pprof", "-o", tmp_path / "p",
           dumps=[dump([row("db", "f", cost, op={op: cost})], **fields)])
    assert f"cost/{unit}" in pprof(tmp_path / "p", "-raw")


def test_stack_formats_cut_nothing_unasked(report, tmp_path):
    dumps = [dump([row("db", f"f{i}", 1000 - i, stacks=[]) for i in range(600)])]
    assert report("--format", "folded", dumps=dumps).splitlines()[599:] == ["db;f599 401"]
    assert report("--format", "folded", "--top", 598, dumps=dumps).endswith("\n[rest] 803\n")
    report("--format", "pprof", "-o", tmp_path / "p", dumps=dumps)
    assert " f599" in pprof(tmp_path / "p", "-traces")
    assert len(parse_dumps(report("--format", "json", dumps=dumps))[0]["rows"]) == 500


def test_an_interval_without_samples_is_still_a_dump(memlens, spawn):
    sleeper = spawn("sleep", "600")
    dumps = memlens.dumps("run", "--source", "faults", "--kernel", "-p", sleeper.pid,
                          "--interval", "0.05", "-d", "0.2")
    assert dumps[-1]["rows"] == [] and dumps[-1]["samples"] == 0


def test_list_names_what_the_parser_takes(memlens):
    listed = memlens.run("list", "keys").stdout + memlens.run("list", "fields").stdout
    names = re.findall(r"^  (\w+) ", listed, re.M) + re.findall(r"\w+\.\w+", listed)
    assert {"sym", "cacheline", "overhead", "dtlb", "memory.remote_ram"} <= set(names)
    [result] = memlens.dumps("run", "--source", "faults", "-F", ",".join(names), "--", "true")
    assert {"sym", "page_size"} < set(result["rows"][0]["keys"])
