# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens diff."""
import csv
import io
import json
import math
import random
import re

import pytest

from harness import workload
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


def test_csv(memlens, sides):
    rows = list(csv.DictReader(io.StringIO(memlens.run("diff", "--format=csv", *sides).stdout)))
    assert [rows[1][name] for name in ("sym", "change", "op.store", "cache.l1")] == [
        "'=grew", "20", "75", ""]


def test_long_names_are_shortened_but_for_the_last_column(memlens, tmp_path):
    name = "table<" + "long, " * 30 + "int>::find"
    logs = [write_log(tmp_path / str(cost), dump(rows=[row(cost, sym=name, dso="a" * 70 + ".so"),
                                                       row(5, sym="f", dso="b.so")]))
            for cost in (100, 900)]
    lines = [line for line in memlens.run("diff", "-s", "sym,dso", *logs).stdout.splitlines()
             if line.endswith(".so")]
    assert lines[0].endswith("...>::find  " + "a" * 70 + ".so")
    assert lines[0].index("aaa") == lines[1].index("b.so")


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
              "TIME": "2026-01-05T14:00:10Z", "KEY": "sym=*", "T": "1s", "HOW": "total"}
    listed = re.findall(r"^  (?:-., |    )(--[a-z-]+)=?(\w*)", memlens.run("diff", "-h").stdout,
                        re.MULTILINE)
    assert ("--sort", "KEYS") in listed
    for option, value in (each for each in listed if each[1] != "FROM"):
        needed = ["--where", "time=*"] if option == "--time-quantum" else []
        memlens.run("diff", option, *([values[value]] if value else []), *needed, *sides)
    memlens.run("diff", "--breakdown=row", *sides, env={"MEMLENS_HIERARCHY": "1"})


def test_refusals(memlens, sides, tmp_path):
    for args in (["-H"], ["--format=pprof"], ["-s", "samples"], ["-s", "time"], ["-F", "op"],
                 ["-s", "cacheline", "-F", "sharing"]):
        assert "diff " in memlens.run("diff", *args, *sides, status=2).stderr
    assert "only one side" in memlens.run("diff", "-", "-", status=2).stderr
    for item, cause in ((dump(seconds=0), "no measurable time"),
                        (dump(rows=[row(1, pod="p")]), "different keys")):
        path = write_log(tmp_path / "odd", item)
        assert cause in memlens.run("diff", sides[0], path, status=1).stderr


def ticks(samples, op="load", ns=10**7, **keys):
    return {**row(samples * ns, op, **keys), "samples": samples}


def sampled(second, rows, **fields):
    return {**dump(second, rows, **fields), "samples": sum(each["samples"] for each in rows)}


def table(text):
    return [line.split() for line in text.splitlines() if line.startswith(" ")]


WINDOWS = ("--before", "..2026-01-05T14:00:20Z", "--after", "2026-01-05T14:00:20Z..")


@pytest.fixture
def incident(tmp_path):
    """`large` changes most, but by 5% of 2,000 samples. `grew` goes from 10 samples to 60."""
    def part(second, large, grew, op):
        return sampled(second, [ticks(large, cgroup="/db", comm="a", dso="a", sym="large"),
                                ticks(grew, op, cgroup="/shop", comm="a", dso="a", sym="grew")])
    write_log(tmp_path / "log.1", part(10, 2000, 10, "load"), part(20, 2000, 10, "load"))
    write_log(tmp_path / "log", part(30, 2100, 60, "store"))
    return tmp_path


def test_windows_keep_the_logged_keys_and_rank_noise_last(memlens, incident):
    text = memlens.run("diff", *WINDOWS, incident).stdout
    assert "- Cores -" in text and "# ~ marks" in text
    assert table(text) == [
        ["+0.050", "+500.0%", "0.010", "0.060", "-100.0", "+100.0", "/shop", "a", "a", "grew"],
        ["+0.100", "+5.0%", "~", "2.000", "2.100", "0.0", "0.0", "/db", "a", "a", "large"],
        ["+0.150", "+7.5%", "~", "2.010", "2.160", "-2.8", "+2.8", "[total]"]]
    (result,) = diff(memlens, "-s", "sym", *WINDOWS, incident / "log.1", incident / "log")
    assert [(r["keys"], r["noise"]) for r in result["rows"]] == [
        ({"sym": "large"}, True), ({"sym": "grew"}, False)]
    assert table(memlens.run("diff", "--top=1", *WINDOWS, incident).stdout)[0][-1] == "grew"


def test_windows_of_a_detailed_log_are_by_function(memlens, tmp_path):
    keys = {"cgroup": "/", "comm": "a", "dso": "a", "sym": "f"}
    rows = [ticks(1, **keys, code_address=f"ab+0x{n}") for n in (1, 2)]
    (result,) = diff(memlens, *WINDOWS, write_log(tmp_path / "log", sampled(10, rows),
                                                  sampled(30, rows)))
    assert [r["keys"] for r in result["rows"]] == [keys]


def test_wrong_windows(memlens, incident):
    for args, status, said in (
            (WINDOWS[:2], 2, "add --after"), (("--before=1h", *WINDOWS[2:]), 2, "two times"),
            (("--before=x..1h", *WINDOWS[2:]), 2, "--before: 'x' is not a time"),
            (("--before=1h..2h", *WINDOWS[2:]), 2, "swap"), ((*WINDOWS, "-"), 2, "only once"),
            (("--since=1h", *WINDOWS), 2, "leave out --since"), ((), 2, "two files"),
            (("--before=..2020-01-01", *WINDOWS[2:]), 1, "nothing to compare")):
        assert said in memlens.run("diff", *args, incident, status=status).stderr


def test_fields(memlens, incident):
    args = ("diff", "-F", "samples,op.store,sym", *WINDOWS, incident)
    assert table(memlens.run(*args).stdout)[0] == [
        "+0.050", "+500.0%", "0.010", "0.060", "20", "60", "+100.0", "grew"]
    found = list(csv.DictReader(io.StringIO(memlens.run(*args, "--format=csv").stdout)))
    assert [(r["noise"], r["after.samples"]) for r in found] == [("1", "2100"), ("0", "60")]
    assert diff(memlens, *args[1:])[0]["rows"][1]["before"]["fields"] == {"samples": 20}


def test_runs_of_a_command_compare_by_total(memlens, tmp_path):
    """The fix halves the run, so code that it did not touch costs twice as much a second."""
    def run(start, seconds, fixed):
        return sampled(10 + start, [ticks(fixed, sym="fixed"), ticks(100, sym="untouched")],
                       seconds=seconds, command="shop", command_start=start)
    sides = write_log(tmp_path / "a", run(1, 4, 300)), write_log(tmp_path / "b", run(2, 2, 100))
    text = memlens.run("diff", *sides).stdout
    assert "so totals are compared" in text and "- Seconds -" in text
    assert table(text) == [["-2.000", "-66.7%", "3.000", "1.000", "fixed"],
                           ["0.000", "+0.0%", "~", "1.000", "1.000", "untouched"],
                           ["-2.000", "-50.0%", "4.000", "2.000", "[total]"]]
    for args, expected in (([], ("rate", 0)), (["--compare=total"], ("total", -2e9))):
        (result,) = diff(memlens, *args, *sides)
        assert (result["compare"], result["change"]) == expected
        assert result["after"]["cost_per_second"] == 1e9
    twice = write_log(tmp_path / "twice", run(3, 2, 100), run(4, 2, 100))
    for args in (("--compare=rate", *sides), (sides[0], twice)):
        assert "- Cores -" in memlens.run("diff", *args).stdout


def test_a_live_run_names_its_command(memlens, tmp_path):
    memlens.run("run", "--source=timer", "--format=json", "--interval=100ms", "-o", tmp_path / "a",
                "--", workload("patterns"), "chase", 0.2)
    (result,) = memlens.dumps("report", tmp_path / "a")
    assert result["command"] == "patterns"


def poisson(rng, mean):
    count, waited = 0, rng.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + rng.expovariate(1)
    return count


@pytest.mark.parametrize("seconds, ns, weighted", [
    (10, 10**7, False), (0.2, 10**7, False), (10, 10**8, False), (10, 10**7, True)])
def test_a_steady_load_flags_at_most_one_row_in_twenty(memlens, tmp_path, seconds, ns, weighted):
    """The second side may be shorter, or sampled more rarely. One row in it does triple."""
    rng = random.Random(1)

    def part(name, samples, ns):
        if not weighted:
            return ticks(samples, ns=ns, sym=name)
        slow = sum(rng.random() < 0.05 for _ in range(samples))
        fast, slow = 5 * ns * (samples - slow), 250 * ns * slow
        return {**row(fast + slow, sym=name), "samples": samples, "period": samples * ns,
                "cache": {"l1": fast, "other": slow}}

    def side(name, seconds, ns, growth):
        means = {"grew": 3000 * growth, **{f"f{n}": 2000 / math.pow(n, 1.2) for n in range(1, 400)}}
        counts = {sym: poisson(rng, mean * seconds * 10**6 / ns) for sym, mean in means.items()}
        rows = [part(sym, count, ns) for sym, count in counts.items() if count]
        return write_log(tmp_path / name, sampled(10, rows, seconds=seconds, weighted=weighted,
                                                  measured=["op", "cache"][:1 + weighted]))
    (result,) = diff(memlens, "--top=0", side("a", 10, 10**7, 1), side("b", seconds, ns, 3))
    flagged = [r["keys"]["sym"] for r in result["rows"] if not r["noise"]]
    assert "grew" in flagged and len(result["rows"]) > 300
    assert len(flagged) - 1 <= len(result["rows"]) / 100
