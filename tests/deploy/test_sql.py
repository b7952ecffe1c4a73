# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The files of deploy/sql under DuckDB and Spark, held against `memlens report`."""
import collections
import gzip
import json
import os
import pathlib
import shutil
import subprocess

import pytest

from harness import ROOT, Memlens, workload
from tools import DEPLOY, output

ENGINES = pathlib.Path(os.environ["SQL_ENGINES"])
MEMLENS = Memlens("plain")


def shipped(name):
    return (DEPLOY / "sql" / f"{name}.sql").read_text()


def ask_duckdb(folder, queries, files="*/*", settings=""):
    setup = f"SET VARIABLE logs = '{folder}/{files}'; {settings}\n"
    return [json.loads(output(ENGINES / "bin/duckdb", "-json", "-bail",
                              input=setup + shipped("duckdb") + shipped("views") + query))
            for query in queries]


def ask_spark(folder, queries):
    """One session answers all, since it is slow to start. Each row is a line of JSON."""
    script = folder.with_name("script.sql")
    script.write_text(f"SET logs = {folder};\n" + shipped("spark") + shipped("views") + "".join(
        f"SELECT 'answer {number}', to_json(struct(*)) FROM (\n{query.rstrip().rstrip(';')});\n"
        for number, query in enumerate(queries)))
    settings = ("ui.enabled=false", "sql.shuffle.partitions=1", "driver.host=127.0.0.1",
                "sql.jsonGenerator.ignoreNullFields=false")
    text = output(ENGINES / "bin/spark-sql", "--master", "local[1]", "-f", script,
                  *(f"--conf=spark.{setting}" for setting in settings), cwd=folder.parent,
                  env={"PATH": f"{ENGINES}/bin:/usr/bin:/bin", "HOME": str(folder.parent),
                       "JAVA_HOME": f"{ENGINES}/lib/jvm", "SPARK_LOCAL_IP": "127.0.0.1"})
    lines = [line.partition("\t") for line in text.splitlines()]
    return [[json.loads(row) for mark, _, row in lines if mark == f"answer {number}"]
            for number in range(len(queries))]


def report(*args):
    return MEMLENS.dumps("report", *args)


def sums(rows, names, field):
    """SQL's rows, added up by the columns `names`."""
    found = collections.Counter()
    for row in rows:
        found[tuple(row[name] for name in names)] += int(row[field] or 0)
    return +found


def flatten(dumps, part):
    """The rows or workloads of a report, shaped as SQL's."""
    return [{**item, **item["keys"], "event": dump["event"],
             "ram": item.get("level", {}).get("ram")} for dump in dumps for item in dump[part]]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Two hosts with rows cut, one of them shipped twice, and logs of the first release."""
    folder = tmp_path_factory.mktemp("sql") / "logs"
    for name in ("a", "b", "again", "old"):
        (folder / name).mkdir(parents=True)
    with subprocess.Popen([workload("loops"), "chase", "262144", "60"]) as load:
        agents = [MEMLENS.start("run", "--format", "json", "--host", path.parent.name, "-o", path,
                                "--source", "timer,faults", "-s", "cgroup,comm,sym", "--top", 4,
                                "--interval", "500ms", "-d", "8s")
                  for path in (folder / "a/log.json.gz", folder / "b/log.json")]
        for agent in agents:
            MEMLENS.finish(agent)
        load.kill()
    shutil.copy(folder / "a/log.json.gz", folder / "again")
    for name in ("pmu-intel", "hierarchy", "stacks"):
        shutil.copy(ROOT / f"tests/released/4f44451/logs/{name}.json", folder / "old")
    return folder


@pytest.mark.parametrize("ask", [ask_duckdb, ask_spark])
def test_the_engine_gives_the_totals_of_report(ask, logs):
    live = logs / "a", logs / "b"
    times = sorted({json.loads(line)["time"] for line in (logs / "b/log.json").open()})
    edges = times[0], times[len(times) // 2], times[-1]
    windows = shipped("two_windows")
    for hour, edge in zip((13, 14, 15), edges):
        windows = windows.replace(f"2026-01-01 {hour}:00:00", edge[:-1].replace("T", " "))
    timer, = (dump for dump in report("-s", "cgroup,comm", *live) if dump["source"] == "timer")
    service = next(row["keys"]["cgroup"] for row in timer["rows"] if row["keys"]["comm"] == "loops")

    dumps, rows, time_line, functions, changes = ask(logs, [
        "SELECT event, samples, period, cost, lost FROM dumps;",
        "SELECT event, samples, period, cost FROM dump_rows;", shipped("time_line"),
        shipped("service").replace("/system.slice/shop.service", service), windows])

    every = [dump for file in (live, *([path] for path in (logs / "old").iterdir()))
             for dump in report(*file)]
    for field in ("samples", "period", "cost"):
        assert sums(dumps, ["event"], field) == sums(rows, ["event"], field) \
            == sums(every, ["event"], field)
    assert sums(dumps, ["event"], "lost") == sums(every, ["event"], "lost")

    whole = report("-s", "cgroup,sym", *live)
    workloads = flatten(whole, "workloads")
    ours = [row for row in workloads if row["cgroup"] == service]
    named = [row for row in flatten(whole, "rows")
             if row["cgroup"] == service and row["sym"] != "[rest]"]
    for field in ("samples", "cost", "ram"):
        assert sums(time_line, ["event", "cgroup"], field) \
            == sums(workloads, ["event", "cgroup"], field)
        assert sums(functions, ["event"], field) == sums(ours, ["event"], field)
        assert sums([row for row in functions if row["sym"] != "[rest]"], ["event", "sym"], field) \
            == sums(named, ["event", "sym"], field)
    assert sums(functions, ["event", "sym"], "ram")["cpu-clock", "chase"] > 0

    rates = []
    for side, since, until in zip(("before", "after"), edges, edges[1:]):
        window = report("-s", "sym", "--since", since, "--until", until, *live)
        assert sums(changes, ["event"], f"cost_{side}") == sums(window, ["event"], "cost")
        cost = sums(flatten(window, "rows"), ["event", "sym"], "cost")["cpu-clock", "chase"]
        assert sums(changes, ["event", "sym"], f"cost_{side}")["cpu-clock", "chase"] == cost > 0
        logged = [json.loads(line) for path, read in ((logs / "a/log.json.gz", gzip.open),
                                                      (logs / "b/log.json", open))
                  for line in read(path)]
        rates.append(cost / sum(dump["seconds"] for dump in logged
                                if dump["source"] == "timer" and since < dump["time"] <= until))
    assert sum(float(row["change"]) for row in changes if row["sym"] == "chase"
               and row["source"] == "timer") == pytest.approx(rates[1] - rates[0], abs=10)


def test_duckdb_reads_rotated_files_as_they_are(tmp_path):
    MEMLENS.run("run", "--format", "json", "-o", tmp_path / "log.json.gz", "--interval", "10ms",
                "-d", "3s", "--rotate-size", "8K", "--rotate-keep", 1000)
    assert (tmp_path / "log.json.gz.1").exists()
    rows, = ask_duckdb(tmp_path, ["SELECT event, cost FROM dumps;"], "*",
                       "SET VARIABLE compression = 'gzip';")
    assert sums(rows, ["event"], "cost") == sums(report(tmp_path), ["event"], "cost")
