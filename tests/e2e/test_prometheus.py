# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--listen, as promtool, a real Prometheus and careless clients see it."""
import collections
import fcntl
import gzip
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from select import select as readable

import pytest

from harness import BUILD, ROOT, family, parse_dumps, select, total, wait_for

TOOLS = BUILD / "prometheus"
ALERTS = ROOT / "deploy/prometheus/alerts.yml"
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


def test_scrapes_advance_the_counters_and_leave_the_interval_whole(memlens, faulter, tmp_path):
    def counted():
        return sum(value for labels, value in agent.scrape()["memlens_cost_total"].items()
                   if 'comm="worker"' in labels)

    agent = Agent(memlens, *faulter.options, "--interval", "1h", "-s", "comm", "-o",
                  tmp_path / "log", "--tag", " region = eu\"west ,version=1,", "--tag=version=2")
    faulter([b"worker"] * 100)
    wait_for(lambda: counted() >= 100, "the faults in a scrape")
    assert agent.scrape()["memlens_intervals_total"] == {r'{region="eu\"west",version="2"}': 0}
    assert all('{region="eu' in line for line in agent.page.splitlines() if line[0] != "#")
    promtool("check", "metrics", text=agent.page)
    faulter([b"worker"] * 100)
    agent.stop()
    dump, = parse_dumps((tmp_path / "log").read_text())
    assert dump["tags"] == {"region": 'eu"west', "version": "2"}
    assert 200 <= total(select([dump], comm="worker")) < 300
    assert total(dump["workloads"]) == dump["samples"] <= dump["counters"]["seen"]


def test_metrics_are_compressed_for_those_who_ask(memlens, faulter):
    agent = Agent(memlens, *faulter.options)
    for accepted, packed in (("deflate, GZIP", True), ("gzip;q=0.5", True), ("gzip; q=0", False),
                             ("identity", False)):
        with DIRECT.open(urllib.request.Request(f"http://{agent.address}/metrics",
                                                headers={"Accept-Encoding": accepted})) as reply:
            assert reply.headers["Content-Encoding"] == ("gzip" if packed else None)
            assert (gzip.decompress if packed else bytes)(reply.read()).startswith(b"# HELP")
    assert "--serve-profiles" in get(agent.address, "/debug/pprof/profile")[1]
    agent.stop()


def test_a_profile_has_its_own_seconds_and_suits_the_stores(memlens, faulter, tmp_path):
    def ask(seconds):
        client = socket.create_connection(agent.address.split(":"))
        client.sendall(b"GET /debug/pprof/profile?seconds=%d HTTP/1.0\r\n\r\n" % seconds)
        return client.makefile("rb")

    agent = Agent(memlens, *faulter.options, "--interval", "1h", "--serve-profiles",
                  "--tag", "region=eu")
    faulter([b"before"] * 100 + [b"idle"])  # it may fault again under its last name
    began = time.monotonic()
    reply, *waiting = ask(2), *(ask(300) for _ in range(7))
    wait_for(lambda: "memlens_samples_total{" in get(agent.address, "/metrics")[1], "the start")
    faulter([b"during"])
    assert get(agent.address, "/debug/pprof/profile?seconds=1")[0] == 429
    for seconds in ("0", "301", "-1", "x", ""):
        assert get(agent.address, f"/debug/pprof/profile?seconds={seconds}")[0] == 400
    while not readable([reply], [], [], 0.01)[0]:
        faulter([b"during"])
    head, _, body = reply.read().partition(b"\r\n\r\n")
    assert b" 200 " in head and time.monotonic() - began >= 2
    agent.stop()
    assert all(b" 200 " not in client.readline() for client in waiting)

    (tmp_path / "profile").write_bytes(body)
    raw = subprocess.check_output(["go", "tool", "pprof", "-raw", tmp_path / "profile"], text=True)
    assert "\nsamples/count cost/count[dflt]\n" in raw and "Duration: " in raw
    assert "comm:[during]" in raw and "comm:[before]" not in raw
    assert set(re.findall(r"(\w+):\[", raw)) == {"comm", "cgroup", "container", "pod", "region"}
    ids = [int(id) for id in re.findall(r"^ +(\d+): 0x", raw, re.M)]
    assert ids and ids == list(range(1, len(ids) + 1))


@pytest.mark.alone
def test_samples_that_wait_for_names_stay_out_of_a_later_profile(memlens, faulter):
    agent = Agent(memlens, *faulter.options, "--interval", "1h", "--serve-profiles")
    os.kill(wait_for(lambda: family(agent.process.pid).get("memlens-symbols"), "its child"),
            signal.SIGSTOP)
    faulter([b"before"] * 100 + [b"idle"])
    with DIRECT.open(f"http://{agent.address}/debug/pprof/profile?seconds=2", timeout=30) as reply:
        assert b"before" not in gzip.decompress(reply.read())
    assert sum(agent.scrape()["memlens_samples_total"].values()) >= 100
    agent.stop()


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
    for tag, why in (("region", "no value"), ("my-zone=a", "no name"), ("__a=b", "no name"),
                     ("pod=a", "already"), ("bucket=a", "already"), ("a=" + "b" * 256, "too long"),
                     (",".join(f"a{number}=b" for number in range(17)), "too many")):
        assert why in memlens.run("run", "--listen", "0", "--tag", tag, status=2).stderr
    assert "add --listen" in memlens.run("run", "--serve-profiles", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = memlens.run("run", "--listen", taken.getsockname()[1], status=1)
    assert "already in use" in result.stderr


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


LEVEL = 'memlens_cost_total comm="a",group="level",bucket='
BUSY = ('memlens_workload_samples_total comm="a"', "0+600x140", "0+600x140")
# For each alert: the series of a host that deserves it, and what they are on one that does not.
TROUBLES = {
    "RamShareRose": [(LEVEL + '"ram"', "0+10x80 890+90x140", "0+40x140"),
                     (LEVEL + '"cache"', "0+90x80 7210+10x140", "0+60x140"), BUSY],
    "CacheLineContention": [(LEVEL + '"peer"', "0+15x140", "0+5x140"),
                            (LEVEL + '"cache"', "0+85x140", "0+95x140"), BUSY],
    "MemoryStall": [("memlens_cgroup_memory_stall_seconds_total", "0+9x140", "0+3x140")],
    "FewHugePages": [("memlens_cgroup_anon_huge_bytes", "0x140", "1e9x140"),
                     ("memlens_cgroup_anon_bytes", "2e9x140", "2e9x140"),
                     (LEVEL + '"ram"', "0+90x140", "0+90x140"), BUSY],
    "RemoteMemory": [('memlens_cost_total comm="a",group="memory",bucket="remote_ram"',
                      "0+30x140", "0+10x140"),
                     ('memlens_workload_cost_total comm="a"', "0+100x140", "0+100x140")],
    "Down": [("up", "0x140", "1x140")],
    "Stalled": [("memlens_intervals_total", "9x140", "0+6x140")],
    # The well one has a filter, which keeps few of the samples that BPF sees.
    "LosingSamples": [('memlens_lost_samples_total cause="skipped"', "0+30x140", "0+30x140"),
                      ('memlens_quality_total kind="seen"', "0+1000x140", "0+33000x140"),
                      ("memlens_samples_total", "0+1000x140", "0+1000x140")],
    "DroppingDumps": [("memlens_dumps_dropped_total", "0+1x140", "7x140")],
    "DumpsWaiting": [("memlens_dumps_waiting", "2x140", "0x140")],
    "CpusMissing": [("memlens_cpus_missing", "1x140", "0x140")],
    "CpuHigh": [("process_cpu_seconds_total", "0+3x140", "0+3x140"),
                ("memlens_cpus_sampled", "4x140", "8x140")],
    "SeriesCapped": [('memlens_workload_cost_total comm="[rest]"', "0+30x140", "0+10x140"),
                     ('memlens_workload_cost_total comm="a"', "0+70x140", "0+90x140")],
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
            "eval_time": "115m",
            "exp_samples": [{"labels": f'{{alertname="Memlens{alert}",instance="sick"}}',
                             "value": 1}]}]}

    assert re.findall(r"alert: Memlens(\w+)", ALERTS.read_text()) == list(TROUBLES)
    (tmp_path / "cases.yml").write_text(json.dumps({
        "rule_files": [str(ALERTS)], "evaluation_interval": "5m",
        "tests": [case(*item) for item in TROUBLES.items()]}))
    promtool("test", "rules", tmp_path / "cases.yml")
