# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""-m, --metrics and `list metrics`."""
import json
import re

import pytest

import logs

ROW = {"keys": {"comm": "db", "dso": "db", "sym": "find"}, "samples": 4, "period": 8, "cost": 200,
       "op": {"load": 200}, "memory": {"ram": 120, "remote_ram": 30, "other": 50}}
DUMP = {"version": 1, "time": "2026-01-01T00:00:10Z", "seconds": 10.0, "host": "a", "source": "pmu",
        "event": "mem-loads", "measured": ["op", "memory"], "samples": 4, "period": 8, "cost": 200,
        "lost": 0, "weighted": True, "rows": [ROW]}
ENTRIES = [
    {"EventName": "cycles", "EventCode": "0x3c"},
    {"ArchStdEvent": "inherited"},
    {"MetricName": "no_formula"},
    {"MetricName": "ram", "MetricExpr": "Local / cost", "ScaleUnit": "1e2percent of cost",
     "MetricGroup": "Mine; Other", "MetricThreshold": "ram > 0.5 & local > 1"},
    {"MetricName": "local", "MetricExpr": "memory.ram", "ScaleUnit": "0.5", "MetricThreshold": "",
     "BriefDescription": "two\nlines \x1b[2J"},
    {"MetricName": "ipc", "MetricExpr": "INST.ANY / clks", "MetricGroup": "Mine",
     "MetricThreshold": "> 5 & p"},
    {"ArchStdEvent": "clks", "MetricExpr": r"cpu@event\=0x3c\,core\=?@ * source_count(cycles)"},
    {"MetricName": "guarded", "MetricExpr": "cycles if has_event(cycles) else samples"},
]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").write_text(json.dumps(DUMP) + "\n")
    return tmp_path / "log"


@pytest.fixture
def save(tmp_path):
    def write(entries, **kwargs):
        (tmp_path / "metrics.json").write_text(json.dumps(entries, indent=1), **kwargs)
        return "--metrics", tmp_path / "metrics.json"
    return write


def values(memlens, *args):
    return memlens.dumps("report", *args)[0]["rows"][0]["metrics"]


def listing(memlens, *args):
    """Maps each metric's name to its paragraph."""
    text = memlens.run("list", "metrics", *args).stdout
    return {match[1]: match[0] for match in re.finditer(r"^([^#\s]\S*).*\n(    .*\n)*", text, re.M)}


def test_built_in_and_typed(memlens, log):
    assert values(memlens, log, "-m", "Shares", "-m", " rate = cost / seconds", "-m", "op.load",
                  "-m", "avg_latency") == {
        "dram_share": 75, "remote_share": 15, "hitm_share": None, "tlb_miss_share": None,
        "memory_bound": 100, "rate": 20, "op.load": 200, "avg_latency": 25}


@pytest.mark.parametrize("op, level, memory_bound, ram_bound, dram_share", [
    ({"load": 100}, {"cache": 100}, 100, 0, 0),
    ({"load": 50, "none": 50}, {"cache": 10, "ram": 40, "none": 50}, 50, 40, 80),
    ({"load": 90, "other": 10}, {"ram": 60, "peer": 20, "other": 20}, 90, 60, 75),
    ({"none": 100}, {"none": 100}, 0, 0, None),
    ({"load": 20, "none": 80}, {"other": 20, "none": 80}, 20, None, None),
    ({"load": 20, "none": 80}, {"cache": 1, "other": 19, "none": 80}, 20, None, None),
    ({"load": 20, "none": 80}, {"cache": 15, "other": 5, "none": 80}, 20, 0, 0),
    ({"load": 20, "none": 80}, {"ram": 5, "other": 15, "none": 80}, 20, 5, None),
    ({"load": 100}, {"cache": 5, "other": 95}, 100, None, None),
    ({"load": 5, "other": 95}, {"other": 100}, None, None, None),
    ({"load": 100}, None, 100, None, None)])
def test_the_timer_s_shares_are_undefined_where_little_is_known(
        memlens, tmp_path, op, level, memory_bound, ram_bound, dram_share):
    groups = {"op": op, **({"level": level} if level else {})}
    rows = [{**logs.row(100, sym="f"), **groups}]
    log = logs.write_log(tmp_path / "log.json", logs.dump(measured=list(groups), rows=rows))
    assert values(memlens, log, "-m", "Bounds,dram_share") == {
        "memory_bound": memory_bound, "ram_bound": ram_bound, "dram_share": dram_share}


@pytest.mark.parametrize("unknown, expected", [(50, 0), (51, None)])
def test_a_pmu_s_shares_are_not_zero_where_the_level_is_unknown(memlens, tmp_path, unknown,
                                                                expected):
    groups = {"memory": {"other": 100}, "snoop": {"other": 100},
              "level": {"cache": 100 - unknown, "other": unknown}}
    rows = [{**logs.row(100, sym="f"), **groups}]
    log = logs.write_log(tmp_path / "log.json", logs.dump(measured=list(groups), rows=rows))
    names = ["dram_share", "remote_share", "hitm_share", "ram_bound"]
    assert values(memlens, log, "-m", ",".join(names)) == dict.fromkeys(names, expected)


def test_a_log_without_levels_has_ram_bound_from_its_pmu(memlens, log):
    assert values(memlens, log, "-m", "ram_bound") == {"ram_bound": 75}


def test_latency_is_undefined_without_weights(memlens):
    dump, = memlens.dumps("run", "--source", "faults", "--period", "1", "-m", "avg_latency", "--",
                          "true")
    assert {row["metrics"]["avg_latency"] for row in dump["rows"]} == {None}


def test_latency_is_undefined_for_an_event_that_carries_none(memlens, data):
    dumps = memlens.dumps("report", data / "recordings/intel-coffeelake-perfmem.perf.data",
                          "-s", "comm", "-m", "avg_latency")
    assert [dump["rows"][0]["metrics"]["avg_latency"] for dump in dumps] == [
        pytest.approx(9922 / 204), None]


@pytest.mark.parametrize("form", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_file_shows_all_that_it_can(memlens, log, save, form):
    assert values(memlens, log, *save(ENTRIES, **form)) == {"ram": 60, "local": 60, "guarded": 4}


def test_a_file_is_picked_from_and_overridden(memlens, log, save):
    assert values(memlens, log, *save(ENTRIES), "-m", "mine") == {"ram": 60}
    assert values(memlens, log, *save({"Metrics": ENTRIES}), "-m", "RAM", "-m", "local=2") == {
        "ram": 1, "local": 2}
    assert "INST.ANY" in memlens.run("report", log, *save(ENTRIES), "-m", "ipc", status=2).stderr


def test_a_slip_in_a_file_is_told_from_a_counter(memlens, log, save):
    for name, meant in (("cach.l1", "cache.l1"), ("remote_ram", "memory.remote_ram"),
                        ("INST_RETIRED.ANY", None), ("clks", None)):
        options = save([{"MetricName": "a", "MetricExpr": f"{name} / cost"}])
        for result in (memlens.run("report", log, *options),
                       memlens.run("report", log, *options, "-m", "a", status=2)):
            assert name in result.stderr
            assert re.findall("did you mean '(.*)'", result.stderr) == ([meant] if meant else [])


def test_each_pmu_means_its_own_metrics(memlens, log, save):
    entries = [{"MetricName": name, "MetricExpr": text, "Unit": pmu} for name, text, pmu in (
        ("a", "b + 1", "atom"), ("b", "1", "atom"), ("a", "10", "core"), ("b", "a", "core"),
        ("c", "b", "core"))]
    assert values(memlens, log, *save(entries)) == {"a": 2, "b": 1, "c": 10}


def test_list_tells_needs_and_marks_what_we_lack(memlens, save):
    listed = listing(memlens, *save(ENTRIES))
    assert {name for name, text in listed.items() if "unavailable" in text} == {"ipc", "clks"}
    assert "needs:     cpu@event=0x3c,core=?@ cycles\n" in listed["clks"]
    assert "lacks:     INST.ANY clks\n" in listed["ipc"]
    assert "two lines \\x1b[2J\n" in listed["local"]
    assert "avg_latency" in listed and not {"no_formula", "inherited"} & set(listed)


def test_vendor_files_parse(memlens, data):
    paths = sorted((data / "metrics").glob("*.json"))
    assert paths
    for path in paths:
        listed = listing(memlens, "--metrics", path)
        for entry in json.loads(path.read_text()):
            assert "unavailable" in listed[entry["MetricName"]]


def test_mistakes_in_options(memlens, log):
    for asked, words in ((["avg_latancy"], "did you mean 'avg_latency'"),
                         (["x=cost $ 2"], "\n  cost $ 2\n       ^\n"),
                         (["x=1 && 2"], "write one"), (["a=1,b=2"], "one metric at a time"),
                         (["m1=m2", "m2=m1"], "m1 -> m2 -> m1"),
                         (["cost/samples"], "NAME=EXPR"), (["cost>=1"], "NAME=EXPR"),
                         (["cost=1"], "another name"), (["a=1", "A=2"], "twice")):
        options = [word for text in asked for word in ("-m", text)]
        assert words in memlens.run("report", log, *options, status=2).stderr


def test_an_event_may_hold_an_unescaped_equals_sign(memlens, save):
    listed = listing(memlens, *save([
        {"MetricName": "busy", "MetricExpr": r"atom@REF@==1 | msr@tsc\,cpu=atom@ / cost"}]))
    assert "lacks:     atom@REF@ msr@tsc,cpu=atom@\n" in listed["busy"]


@pytest.mark.parametrize("entry, words", [
    ({"MetricExpr": "good +"}, "metrics.json: metric 'a': expected"),
    ({"MetricExpr": "#new_literal"}, "unknown literal"),
    ({"MetricExpr": "x@y@=1"}, "compare with =="),
    ({"MetricExpr": 1}, "MetricExpr must be a string"),
    ({"MetricExpr": "a"}, "a -> a"),
    ({"MetricExpr": "user"}, "a -> user -> a")])
def test_a_bad_formula_costs_only_the_metrics_that_need_it(memlens, log, save, entry, words):
    options = save([{"MetricName": "a", "MetricGroup": "All", **entry},
                    {"MetricName": "user", "MetricExpr": "good + a"},
                    {"MetricName": "good", "MetricExpr": "cost", "MetricThreshold": "a",
                     "MetricGroup": "All"},
                    {"MetricName": "guarded", "MetricExpr": "a if 0 else 2"}])
    assert values(memlens, log, *options) == {"good": 200, "guarded": 2}
    assert values(memlens, log, *options, "-m", "all") == {"good": 200}
    warning = memlens.run("report", log, *options).stderr
    assert "leave out 2 of 4 metrics" in warning and words in warning
    for asked in ("a", "user"):
        assert words in memlens.run("report", log, *options, "-m", asked, status=1).stderr
    assert words in memlens.run("report", log, *options, "-m", "x=user", status=2).stderr
    assert {name for name, text in listing(memlens, *options).items() if "mistake]" in text} == {
        "a", "user"}


def test_other_mistakes_in_an_entry_spare_the_rest(memlens, log, save):
    chain = [{"MetricName": f"m{n}", "MetricExpr": f"m{n - 1} + cycles"} for n in range(1002)]
    for entries, words in (([{"MetricName": "Cost", "MetricExpr": "1"}], "another name"),
                           ([{"MetricName": "n" * 256, "MetricExpr": "1"}], "limit of 255"),
                           ([{"MetricName": 1, "MetricExpr": "1"}], "MetricName must be a string"),
                           (chain, "limit of 1000"),
                           ([{"MetricName": "good", "MetricExpr": "cost", "MetricThreshold": ">"}],
                            "ignoring the threshold")):
        options = save([*entries, {"MetricName": "good", "MetricExpr": "cost"}])
        assert values(memlens, log, *options) == {"good": 200}
        assert words in memlens.run("report", log, *options).stderr


def test_mistakes_in_files(memlens, log, save, tmp_path):
    (tmp_path / "cut").write_text('[\n{"MetricName"')
    for path, words in ((tmp_path / "cut", "line 2"), ("/dev/zero", "limit of 8 MiB"),
                        (tmp_path, "Is a directory"), (tmp_path / "none", "No such file")):
        assert words in memlens.run("list", "metrics", "--metrics", path, status=1).stderr
    assert "defines no metric" in memlens.run("report", log, *save({"Group": "text"})).stderr
