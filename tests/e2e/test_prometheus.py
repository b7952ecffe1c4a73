# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--listen, as promtool, a real Prometheus and careless clients see it."""
import collections
import fcntl
import json
import re
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import BUILD, ROOT, parse_dumps, total, wait_for

TOOLS = BUILD / "prometheus"
ALERTS = ROOT / "deploy/prometheus/alerts.yml"
DASHBOARD = ROOT / "deploy/grafana/memlens.json"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# Faults under each name that it is given in hex on a line, and answers each line.
FAULTER = """
import ctypes, mmap, sys
prctl = ctypes.CDLL(None).prctl
for line in sys.stdin:
    for name in line.split():
        prctl(15, bytes.fromhex(name))
        mmap.mmap(-1, 4096)[0] = 1
    print(flush=True)
"""


def get(address, path, method="GET"):
    try:
        request = urllib.request.Request(f"http://{address}{path}", method=method)
        with DIRECT.open(request, timeout=20) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def promtool(*args, text=None):
    result = subprocess.run([TOOLS / "promtool", *args], input=text, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout


class Agent:
    def __init__(self, memlens, *args):
        self.memlens = memlens
        self.process = memlens.start("run", "--listen", "0", "--interval", "100ms",
                                     "--format", "json", *args, stdout=subprocess.DEVNULL)
        said = ""
        while not (match := re.search(r"http://(127.0.0.1:\d+)/metrics", said)):
            line = self.process.stderr.readline()
            assert line, said
            said += line
        self.address = match[1]

    def scrape(self):
        """Maps each family to its samples, and those from their labels to their value."""
        self.page = get(self.address, "/metrics")[1]
        families = collections.defaultdict(dict)
        for name, labels, value in re.findall(r"^(\w+)(.*) (\S+)$", self.page, re.M):
            assert labels not in families[name]
            families[name][labels] = float(value)
        return families

    def settle(self):
        """Scrapes once all that has happened so far is counted."""
        def later():
            families = self.scrape()
            return families["memlens_intervals_total"][""] >= first + 3 and families
        first = self.scrape()["memlens_intervals_total"][""]
        return wait_for(later, "more intervals")

    def stop(self):
        self.process.terminate()
        self.memlens.finish(self.process)


@pytest.fixture
def faulter(spawn):
    process = spawn(sys.executable, "-c", FAULTER, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    text=True)

    def fault(names):
        print(*(name.hex() for name in names), file=process.stdin, flush=True)
        process.stdout.readline()

    fault([b"ready"])
    fault.options = ("--source", "faults", "--period", "1", "-p", process.pid)
    return fault


def test_counters_rise_and_agree_with_the_log(memlens, faulter, tmp_path):
    agent = Agent(memlens, *faulter.options, "-o", tmp_path / "log")
    earlier = agent.scrape()
    promtool("check", "metrics", text=agent.page)
    for _ in range(2):
        faulter([b"worker"] * 100)
        families = agent.settle()
        for name in filter(lambda name: name.endswith("_total"), earlier):
            assert all(families[name][key] >= value for key, value in earlier[name].items())
        earlier = families
    agent.stop()
    dumps = parse_dumps((tmp_path / "log").read_text())
    assert sum(families["memlens_samples_total"].values()) == total(dumps) >= 200
    assert sum(families["memlens_cost_total"].values()) == total(dumps, "cost")
    assert families["process_resident_memory_bytes"][""] > 1e6
    assert families["process_cpu_seconds_total"][""] > 0
    assert not re.search(r'[{,](pid|tid|sym)=|group="cache",bucket', agent.page)


def test_hostile_names_stay_distinct_text(memlens, faulter):
    names = [b"n\xe2\x82", b"n\xe2\x83", b"n\\xe2\\x82", b'n"} 1', b"n\\", b"n\n#", b"n\x1b[2J",
             "né".encode()]
    agent = Agent(memlens, *faulter.options, "--labels", "comm,PID")
    faulter(names)
    workloads = agent.settle()["memlens_workload_cost_total"]
    promtool("check", "metrics", text=agent.page)
    assert sum('comm="n' in labels and ',pid="' in labels for labels in workloads) == len(names)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", agent.page)
    agent.stop()


def test_ten_thousand_names_stay_under_the_cap(memlens, faulter):
    agent = Agent(memlens, *faulter.options, "--max-series", "500")
    faulter(b"job%d" % number for number in range(10000))
    families = agent.settle()
    assert 100 < sum("comm=" in labels for family in families.values() for labels in family) <= 500
    rest, = (value for labels, value in families["memlens_workload_samples_total"].items()
             if 'comm="[rest]"' in labels)
    assert rest > 5000
    agent.stop()


def test_idle_and_confused_clients_starve_nobody(memlens, faulter):
    agent = Agent(memlens, *faulter.options)
    host, port = agent.address.split(":")
    idlers = [socket.create_connection((host, port)) for _ in range(200)]
    for idler, words in zip(idlers[-3:], (b"GET /metr", b"\x16\x03\x01\0\r\n\r\n", b"x" * 40000)):
        idler.sendall(words)
    assert get(agent.address, "/healthz") == (200, "ok\n")
    assert get(agent.address, "/metrics?x=1", "HEAD") == (200, "")
    assert get(agent.address, "/metrics", "POST")[0] == 405
    assert get(agent.address, "/nothing")[0] == 404
    agent.settle()
    assert idlers[0].recv(1) == b""
    agent.stop()
    for idler in idlers:
        idler.close()


def test_bad_options_say_why(memlens):
    for address in ("http", "70000", "::1:80", "127.0.0.1:", "[::1"):
        assert "ADDR:PORT" in memlens.run("run", "--listen", address, status=2).stderr
    assert "'comm'" in memlens.run("run", "--listen", "0", "--labels", "pod,com", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = memlens.run("run", "--listen", taken.getsockname()[1], status=1)
    assert "already in use" in result.stderr


def start_prometheus(spawn, folder, target):
    """Scrapes the target as it is, and again as hosts with a PMU, whose stores get other names."""
    buckets = ["cache.l3", "memory.ram", "memory.remote_ram", "snoop.hitm", "dtlb.miss"]
    hosts = [{"targets": [target], "labels": {"job": "memlens", "instance": name}}
             for name in buckets]
    renames = [{"source_labels": ["bucket", "instance"], "regex": r"store;(.*)\.(.*)",
                "target_label": label, "replacement": value}
               for label, value in (("group", "$1"), ("bucket", "$2"))]
    renames.append({"source_labels": ["source"], "regex": ".+", "target_label": "source",
                    "replacement": "pmu"})
    (folder / "config.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [
            {"job_name": "memlens", "static_configs": [{"targets": [target]}]},
            {"job_name": "pmu", "static_configs": hosts, "metric_relabel_configs": renames}]}))
    log = folder / "prometheus.log"
    with log.open("w") as stderr:
        spawn(TOOLS / "prometheus", "--config.file=config.yml", "--web.listen-address=127.0.0.1:0",
              "--scrape.discovery-reload-interval=100ms", cwd=folder, stderr=stderr)
    wait_for(lambda: "ready to receive" in log.read_text(), "Prometheus", 60)
    return wait_for(lambda: re.search(r'"Listening on" address=(\S+)', log.read_text()),
                    "its address")[1]


def test_prometheus_answers_every_shipped_query(memlens, faulter, spawn, tmp_path):
    def api(path, **parameters):
        status, text = get(address, f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, (parameters, text)
        return json.loads(text)["data"]

    def fill(text):
        return re.sub(r"\$(\w+)", lambda match: variables[match[1]], text)

    def has_data(query):
        faulter([b"worker"] * 5)
        return any(row["value"][1] != "NaN" for row in api("query", query=query)["result"])

    agent = Agent(memlens, *faulter.options)
    address = start_prometheus(spawn, tmp_path, agent.address)
    ours = f'memlens_cost_total{{instance="{agent.address}", comm="worker", bucket="store"}}'
    wait_for(lambda: has_data(f"rate({ours}[1m]) > 0"), "our data", 60)

    dashboard = json.loads(DASHBOARD.read_text())
    variables = {"__rate_interval": "1m"}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            values = api(f"label/{label}/values", **{"match[]": fill(series)})
            assert values, variable
            variables[label] = variable.get("allValue", values[0])
        elif variable["type"] == "custom":
            variables[variable["name"]] = variable["current"]["value"]
    queries = [fill(target["expr"]) for panel in dashboard["panels"]
               for target in panel.get("targets", [])]
    rules = [rule for group in api("rules")["groups"] for rule in group["rules"]]
    # With its comparison made to yield 0 or 1, a rule has data even while it is quiet.
    queries += [re.sub(r" (>|==) ", r" \1 bool ", rule["query"]) for rule in rules]
    assert len(queries) > 20
    for query in queries:
        wait_for(lambda: has_data(query), query)
    agent.stop()


def test_dumps_that_wait_for_a_lease_are_reported_and_kept(memlens, tmp_path):
    log = tmp_path / "log"
    log.touch()
    with log.open() as reader:
        # The kernel asks for the lease back with a signal; this one does nothing.
        fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(reader, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        agent = Agent(memlens, "--source", "timer", "--top", "3", "-o", log)
        wait_for(lambda: get(agent.address, "/healthz") == (503, "dumps are waiting for the log\n"),
                 "bad health")
        page = agent.settle()
        intervals = page["memlens_intervals_total"][""]
        assert page["memlens_dumps_waiting"][""] == intervals - 1
        assert any("dumps waiting: " in line for line in agent.process.stderr)
    wait_for(lambda: get(agent.address, "/healthz") == (200, "ok\n"), "good health")
    assert any("resumed; dumps dropped so far: 0" in line for line in agent.process.stderr)
    agent.stop()
    assert len(parse_dumps(log.read_text())) > intervals


# For each alert: the series of a host that deserves it, and what they are on one that does not.
TROUBLES = {
    "Down": [("up", "0x60", "1x60")],
    "Stalled": [("memlens_intervals_total", "9x60", "0+6x60")],
    "LosingSamples": [('memlens_lost_samples_total cause="map"', "0+20x60", "0+5x60"),
                      ("memlens_samples_total", "0+1000x60", "0+1000x60")],
    "DroppingDumps": [("memlens_dumps_dropped_total", "0+1x60", "7x60")],
    "DumpsWaiting": [("memlens_dumps_waiting", "2x60", "0x60")],
    "CpusMissing": [("memlens_cpus_missing", "1x60", "0x60")],
    "CpuHigh": [("process_cpu_seconds_total", "0+3x60", "0+3x60"),
                ("memlens_cpus_sampled", "4x60", "8x60")],
    "SeriesCapped": [('memlens_workload_cost_total comm="[rest]"', "0+30x60", "0+10x60"),
                     ('memlens_workload_cost_total comm="a"', "0+70x60", "0+90x60")],
    "RemoteMemory": [('memlens_cost_total comm="a",group="memory",bucket="remote_ram"',
                      "0+30x60", "0+10x60"),
                     ('memlens_workload_cost_total comm="a"', "0+100x60", "0+100x60")],
    "CacheLineContention": [('memlens_cost_total comm="a",group="snoop",bucket="hitm"',
                             "0+15x60", "0+5x60"),
                            ('memlens_workload_cost_total comm="a"', "0+100x60", "0+100x60")],
}


def test_each_alert_fires_for_its_trouble_alone(tmp_path):
    def case(alert, series):
        inputs = []
        for selector, *values in series:
            name, _, labels = selector.partition(" ")
            inputs += [{"series": f'{name}{{job="memlens",instance="{host}",{labels}}}',
                        "values": value} for host, value in zip(("sick", "well"), values)]
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [{
            "expr": 'count by (alertname, instance) (ALERTS{alertstate="firing"})',
            "eval_time": "55m",
            "exp_samples": [{"labels": f'{{alertname="Memlens{alert}",instance="sick"}}',
                             "value": 1}]}]}

    assert re.findall(r"alert: Memlens(\w+)", ALERTS.read_text()) == list(TROUBLES)
    (tmp_path / "cases.yml").write_text(json.dumps({
        "rule_files": [str(ALERTS)], "tests": [case(*item) for item in TROUBLES.items()]}))
    promtool("test", "rules", tmp_path / "cases.yml")
