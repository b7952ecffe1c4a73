# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The dashboard and the alerts in a Prometheus that scrapes an agent with the shipped settings.

Time runs faster for the rules: each of their minutes is a second, and a scrape comes every 2 s.
"""
import contextlib
import itertools
import json
import os
import pathlib
import re
import subprocess
import sys
import time
import urllib.parse
import uuid

import pytest

from harness import Memlens, wait_for, workload
from test_prometheus import ALERTS, TOOLS, Agent, get
from tools import DEPLOY, output

DASHBOARD = json.loads((DEPLOY / "grafana/memlens.json").read_text())
# Reads a sparse file through a page cache that is too small for it, and so is mostly reclaiming.
THRASH = """
import mmap, sys
with open(sys.argv[1], "w+b") as file:
    file.truncate(2**30)
    pages = mmap.mmap(file.fileno(), 0)
while True:
    pages[::4096]
"""


class Services:
    """Cgroups of our own in each hierarchy that tells of memory, and what runs in them."""

    def __init__(self, stack):
        mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
        self.roots = [pathlib.Path(mount[1]) for mount in mounts
                      if mount[2] == "cgroup2" or "memory" in mount[3].split(",")]
        self.prefix = f"/memlens-{uuid.uuid4().hex[:8]}-"
        self.stack = stack

    def start(self, name, *argv, limit="2G"):
        folders = [root / (self.prefix + name)[1:] for root in self.roots]
        for folder in folders:
            if not folder.exists():
                folder.mkdir()
                self.stack.callback(remove, folder)
            for file in {folder / "memory.max", folder / "memory.limit_in_bytes"} \
                    & set(folder.iterdir()):
                file.write_text(limit)

        def enter():
            for folder in folders:
                (folder / "cgroup.procs").write_text("0")

        process = subprocess.Popen([str(word) for word in argv], preexec_fn=enter,
                                   stdout=subprocess.DEVNULL)
        self.stack.callback(end, process)
        return process


def remove(cgroup):
    wait_for(lambda: not (cgroup / "cgroup.procs").read_text(), "an empty cgroup")
    cgroup.rmdir()


def end(process):
    process.kill()
    process.wait()


class Prometheus:
    """Scrapes the agent as it is, and as hosts with a PMU, whose loads get other names."""

    def __init__(self, stack, folder, target):
        hosts = [{"targets": [target], "labels": {"instance": name}} for name in
                 ("cache.l3", "memory.remote_ram", "snoop.hitm", "dtlb.miss")]
        renames = [{"source_labels": ["bucket", "instance"], "regex": r"load;(.*)\.(.*)",
                    "target_label": label, "replacement": value}
                   for label, value in (("group", "$1"), ("bucket", "$2"))]
        renames.append({"source_labels": ["source"], "regex": ".+", "target_label": "source",
                        "replacement": "pmu"})
        # The agent's intervals still last a minute.
        (folder / "alerts.yml").write_text(re.sub(
            r"((?<!intervals_total)\[|for: |offset )(\d+)m", r"\1\2s", ALERTS.read_text()))
        (folder / "config.yml").write_text(json.dumps({
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [
                {"job_name": "memlens", "static_configs": [{"targets": [target]}]},
                {"job_name": "pmu", "static_configs": hosts, "metric_relabel_configs": renames}]}))
        log = folder / "prometheus.log"
        with log.open("w") as stderr:
            stack.callback(end, subprocess.Popen(
                [TOOLS / "prometheus", "--config.file=config.yml", "--storage.tsdb.path=data",
                 "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=stderr))
        wait_for(lambda: "ready to receive" in log.read_text(), "Prometheus", 60)
        self.address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]

    def api(self, path, **parameters):
        status, text = get(self.address, f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, (parameters, text)
        return json.loads(text)["data"]

    def history(self, query, since, until=None):
        """The labels and the values of each series."""
        return [(series["metric"], [float(value) for _, value in series["values"]])
                for series in self.api("query_range", query=query, start=since, step=2,
                                       end=until or time.time())["result"]]

    def wait(self, query):
        wait_for(lambda: time.sleep(1) or self.api("query", query=query)["result"], query, 180)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The service `shop` outgrows the cache, then `counters` shares a line and `files` thrashes."""
    folder = tmp_path_factory.mktemp("monitoring")
    settings = re.findall(r"MEMLENS_(FREQ|INTERVAL|MIN_SAMPLES|SORT)=(\S+)",
                          (DEPLOY / "systemd/memlens.service").read_text())
    with contextlib.ExitStack() as stack:
        memlens = Memlens("plain")
        stack.callback(memlens.stop_all)
        site = Services(stack)
        site.agent = Agent(memlens, "--source", "timer", "--serve-profiles", "--tag", "region=eu",
                           "--max-cpu=0",  # so many scrapes would lower the rate
                           *(f"--{name.lower().replace('_', '-')}={value}"
                             for name, value in settings))
        site.prometheus = prometheus = Prometheus(stack, folder, site.agent.address)
        site.began = time.time()

        def await_alert(name, service, state="firing"):
            prometheus.wait(f'ALERTS{{alertname="Memlens{name}", alertstate="{state}", '
                            f'job="memlens", cgroup="{site.prefix}{service}"}}')

        small = site.start("shop", workload("loops"), "chase", 16, 900)
        site.start("cron", "sh", "-c", "while sleep 1; do :; done")
        site.start("brief", "timeout", 3, workload("patterns"), "chase", 3)
        prometheus.wait(f'memlens:ram_share:rate10m{{cgroup="{site.prefix}shop"}} offset 40s')
        site.grown = time.time()
        large = site.start("shop", workload("loops"), "chase", 2**20, 900)
        end(small)
        await_alert("RamShareRose", "shop")
        await_alert("FewHugePages", "shop")
        site.profile = output("go", "tool", "pprof", "-top", "-sample_index=level.ram",
                              "-relative_percentages",
                              f"-tagfocus=cgroup={site.prefix}shop", "-seconds=5",
                              f"http://{site.agent.address}/debug/pprof/profile",
                              env={**os.environ, "PPROF_TMPDIR": str(folder)})
        site.calm = time.time()
        end(large)
        counters = site.start("counters", workload("sharing"), "false-locked", 900)
        files = [site.start("files", sys.executable, "-c", THRASH, folder / name, limit="64M")
                 for name in "abc"]
        # On a busy machine its threads run side by side only now and then.
        await_alert("CacheLineContention", "counters", "pending")
        end(counters)
        await_alert("MemoryStall", "files")
        # A history has a value only every other second, and must reach this alert too.
        time.sleep(2)
        for process in files:
            end(process)
        yield site


def panels(parent):
    for panel in parent.get("panels", []):
        yield from panels(panel) if panel["type"] == "row" else [panel]


def queries(site, job):
    """Each panel's query, with the variables filled in as Grafana would."""
    def fill(text):
        return re.sub(r"\$(\w+)", lambda match: variables[match[1]], text)

    variables = {"__rate_interval": "8s"}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            values = site.prometheus.api(f"label/{label}/values", **{"match[]": fill(series)})
            variables[label] = job if label == "job" else variable.get("allValue", values[0])
        elif variable["type"] == "custom":
            variables[variable["name"]] = variable["current"]["value"]
    return {panel["title"]: fill(panel["targets"][0]["expr"]) for panel in panels(DASHBOARD)}


def test_every_open_panel_has_numbers_without_a_pmu_and_the_others_with_one(site):
    hidden = {panel["title"] for row in DASHBOARD["panels"] for panel in panels(row)}
    for title in queries(site, "memlens"):
        query = queries(site, "pmu" if title in hidden else "memlens")[title]
        values = [value for _, values in site.prometheus.history(query, site.began)
                  for value in values]
        assert values and all(value >= 0 for value in values), title


def test_the_first_panel_shows_the_growth(site):
    def share(since, until):
        values, = (values for labels, values in site.prometheus.history(query, since, until)
                   if labels["comm"] == "loops")
        return sum(values) / len(values)

    query = next(iter(queries(site, "memlens").values()))
    before, after = share(site.grown - 20, site.grown), share(site.calm - 20, site.calm)
    print(f"RAM share: {before:.2f} before, {after:.2f} after")
    assert before < 0.2 and after > 0.6


def test_counters_advance_with_the_scrapes_of_a_minute_long_interval(site):
    (_, counts), = site.prometheus.history('memlens_samples_total{job="memlens"}',
                                           site.grown - 60, site.grown)
    steps = [later - earlier for earlier, later in itertools.pairwise(counts)]
    print("samples between scrapes:", steps)
    assert sum(step > 0 for step in steps) >= 0.9 * len(steps)


def test_the_short_lived_and_the_trivial_get_no_series(site):
    def names(label):
        return set(site.prometheus.api(f"label/{label}/values", **{"match[]": ours}))

    ours = f'memlens_workload_cost_total{{cgroup=~"{site.prefix}.*|.minor.", region="eu"}}'
    assert {"loops", "sharing", "[minor]"} <= names("comm")
    assert not names("comm") & {"sleep", "sh", "patterns"}
    assert not names("cgroup") & {site.prefix + "cron", site.prefix + "brief"}


def test_every_rule_has_data_and_only_the_troubled_are_named(site):
    for group in site.prometheus.api("rules")["groups"]:
        for rule in group["rules"]:
            # With its comparisons made to yield 0 or 1, a rule has data even while it is quiet.
            query = re.sub(r" (>|<|==) ", r" \1 bool ", rule["query"])
            assert rule["health"] == "ok" and site.prometheus.history(query, site.began), rule
    fired = {(labels["alertname"], labels["cgroup"].removeprefix(site.prefix))
             for labels, _ in site.prometheus.history(
                 f'ALERTS{{alertstate="firing", job="memlens", cgroup=~"{site.prefix}.*"}}',
                 site.began)}
    assert fired - {("MemlensCacheLineContention", "counters")} == {
        ("MemlensRamShareRose", "shop"), ("MemlensFewHugePages", "shop"),
        ("MemlensMemoryStall", "files")}
    assert not site.prometheus.history('ALERTS{alertstate="firing", job="memlens", alertname=~'
                                       '"Memlens(Down|Stalled|.*Dumps.*|CpusMissing|Series.*)"}',
                                       site.grown)


def test_pprof_fetches_a_profile_that_names_the_function(site):
    assert re.search(r"^ +\S+ +(9\d|100)\S*% .* chase$", site.profile, re.M), site.profile
