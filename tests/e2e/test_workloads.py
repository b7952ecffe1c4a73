# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Totals and the kernel's counters by workload: live, in logs, in diffs and in /metrics."""
import json
import re

import pytest

import logs
from harness import parse_dumps, total, workload
from test_prometheus import Agent, promtool

MIB = 1 << 20


def item(cost, cgroup="/shop", container="[none]", **usage):
    return {**logs.row(cost, cgroup=cgroup, container=container, pod="[none]"), "usage": usage}


def workload_lines(text):
    return [line.split()[1:] for line in text.partition("Cgroup\n")[2].splitlines() if line]


@pytest.mark.alone
def test_totals_are_exact_whatever_was_cut(memlens):
    dumps = parse_dumps(memlens.run(
        "run", "--source", "timer,faults", "--format", "json", "--top", 1, "--",
        workload("placed"), 0, 0, 1.2).stdout)
    for dump in dumps:
        ours, = dump["workloads"]
        assert "rest" in dump and list(dump["rows"][0]["keys"]) == ["comm", "dso", "sym"]
        for field in ("samples", "period", "cost"):
            assert ours[field] == dump[field]
        assert ours["op"]["store"] == total([*dump["rows"], dump["rest"]], "op.store")
        assert ours["usage"] == dumps[0]["workloads"][0]["usage"]
    # The command's memory was measured while it ran.
    assert ours["usage"]["anon_bytes"] >= 60 * MIB
    assert ours["usage"]["minor_faults"] >= 8000


def test_without_the_hosts_cgroups_usage_is_empty(memlens):
    hide = ("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
            'mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "sh")
    dump, = memlens.dumps("run", "--source", "faults", "--", "true", prefix=hide)
    assert [each["usage"] for each in dump["workloads"]] == [{}]


def test_report_adds_counts_and_averages_levels(memlens, tmp_path):
    log = logs.write_log(
        tmp_path / "log.json",
        logs.dump(10, workloads=[item(10, anon_bytes=100 * MIB, anon_huge_bytes=0, major_faults=30,
                                      throttled_seconds=1.5, from_the_future=1)]),
        logs.dump(40, seconds=30.0, workloads=[
            item(8, anon_bytes=200 * MIB, anon_huge_bytes=140 * MIB, major_faults=50,
                 throttled_seconds=0.5),
            item(2, "/db\x1b[2J", "db")]))
    shop, db = memlens.dumps("report", log)[0]["workloads"]
    assert (shop["cost"], shop["op"], db["usage"]) == (18, {"load": 18}, {})
    assert shop["usage"] == {"anon_bytes": 175 * MIB, "anon_huge_bytes": 105 * MIB,
                             "huge_share": 0.6, "major_faults": 80, "throttled_seconds": 2.0}
    assert workload_lines(memlens.run("report", log).stdout) == [
        ["90.00%", "175.0MiB", "-", "60.0%", "-", "2.0", "-", "-", "5.0%", "/shop"],
        ["10.00%", *"--------", "/db\\x1b[2J,", "container", "db"]]


def test_text_shows_ten_workloads_unless_asked(memlens, tmp_path):
    log = logs.write_log(tmp_path / "log.json", logs.dump(
        rows=[logs.row(12, sym="f")], workloads=[item(1, f"/{n}") for n in range(12)]))
    assert "# and 2 more" in memlens.run("report", log).stdout
    assert len(workload_lines(memlens.run("report", "--top", 0, log).stdout)) == 12


def test_diff_pairs_the_workloads(memlens, tmp_path):
    before = logs.write_log(tmp_path / "a.json", logs.dump(workloads=[item(10, refaults=0)]))
    after = logs.write_log(tmp_path / "b.json", logs.dump(
        workloads=[item(6, refaults=25000), item(4, "/new")]))
    shop, new = json.loads(memlens.run("diff", "--format", "json", before, after).stdout)[
        "workloads"]
    assert [shop[side]["usage"] for side in ("before", "after")] == [
        {"refaults": 0}, {"refaults": 25000}]
    assert (new["before"], new["after"]["cost_per_second"]) == (None, 0.4)
    lines = workload_lines(memlens.run("diff", before, after).stdout)
    assert [(line[0], line[7], line[-1]) for line in lines] == [
        ("before", "0.0", "/shop"), ("after", "2.5k", "/shop"), ("after", "-", "/new")]


@pytest.mark.parametrize("damaged", [
    {}, [{"keys": {}}], [item(1, refaults=-1)], [item(1, anon_bytes="1")]])
def test_damaged_workloads_are_named(memlens, tmp_path, damaged):
    log = logs.write_log(tmp_path / "log.json", logs.dump(), logs.dump(20, workloads=damaged))
    assert "workload" in memlens.run("report", log, status=None).stderr.replace(str(log), "")


@pytest.mark.parametrize("options, exported", [
    ((), True), (("--labels", "comm"), False), (("--max-series", 31), False)])
def test_metrics_have_usage_within_their_budget(memlens, spawn, options, exported):
    busy = spawn(workload("placed"), 0, 0, 60)
    agent = Agent(memlens, "--source", "timer", "-p", busy.pid, *options)
    families = agent.settle()
    promtool("check", "metrics", text=agent.page)
    agent.stop()
    assert ("memlens_cgroup_" in agent.page) == exported
    if exported:
        (labels, anon), = families["memlens_cgroup_anon_bytes"].items()
        assert re.findall(r'(\w+)="', labels) == ["cgroup", "container", "pod"] and anon > 0
        assert labels in families["memlens_cgroup_minor_faults_total"]
