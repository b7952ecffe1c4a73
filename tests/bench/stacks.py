# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Stacks of Debian's own servers, which have no frame pointers, beside perf's DWARF unwinding."""
import collections
import contextlib
import json
import pathlib
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

from harness import BUILD, ROOT, wait_for
from measure import Tool, Usage, background, run, show

FREQ, SECONDS, INTERVAL, TRACED_SECONDS = 997, 45, 10, 5
POSTGRES = "/usr/lib/postgresql/15/bin"
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"
NGINX = """daemon off; pid {0}/nginx.pid; error_log {0}/nginx.log; events {{}}
    http {{ access_log off; server {{ listen 127.0.0.1:{1}; root {0}; }} }}"""
PYTHON = """import json, re
while True:
    text = json.dumps([{"key": n, "name": str(n)} for n in range(1000)])
    sorted(json.loads(text), key=lambda item: item["name"]), re.findall("[0-9]+", text)"""
# Each is a server, and the client that keeps it busy.
SERVERS = {
    "redis-server": ("redis-server --bind 127.0.0.1 --port {1} --dir {0} --save ''",
                     "redis-benchmark -h 127.0.0.1 -p {1} -l -P 16 -r 100000 -t set,get,zadd,incr"),
    "nginx": ("/usr/sbin/nginx -e {0}/nginx.log -c {0}/nginx.conf",
              "wrk -t 1 -c 16 -d 1h http://127.0.0.1:{1}/nginx.conf"),
    "postgres": (f"{AS_NOBODY} {POSTGRES}/initdb -N -U bench {{0}}/db && {AS_NOBODY} "
                 f"{POSTGRES}/postgres -F -D {{0}}/db -h 127.0.0.1 -p {{1}} -k {{0}}",
                 "export PGHOST=127.0.0.1 PGPORT={1} PGUSER=bench PGDATABASE=postgres; "
                 "until pgbench -i; do sleep 0.2; done; pgbench -c 2 -T 3600"),
    "python3": ("/usr/bin/python3 {0}/work.py", ""),
}
JSON_STACKS = ("-g", "-s", "comm", "--format", "json", "--top", 0)
KERNEL_ENTRY = re.compile("entry_SYSCALL|entry_SYSRET|asm_|ret_from_fork")
Stacks = collections.Counter[tuple[str, ...]]


@contextlib.contextmanager
def serving(name: str, folder: pathlib.Path) -> Iterator[str]:
    """Runs a server under load, and gives its processes as a value for -p."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX.format(folder, port))
    (folder / "work.py").write_text(PYTHON)
    server, client = (f"exec >/dev/null 2>&1; cd {folder}; " + line.format(folder, port)
                      for line in SERVERS[name])

    def listens() -> bool:
        with socket.socket() as caller:
            return not SERVERS[name][1] or not caller.connect_ex(("127.0.0.1", port))

    with background(f"echo $$ >{folder}/session; {server}"):
        wait_for(listens, name)
        with background(client):
            time.sleep(3)
            yield ",".join(processes_below(int((folder / "session").read_text())))


def processes_below(pid: int) -> Iterator[str]:
    for child in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield child
        yield from processes_below(int(child))


def stacks_of(dumps: list[dict]) -> Stacks:
    stacks: Stacks = collections.Counter()
    for row in (row for dump in dumps for row in dump["rows"]):
        for stack in row.get("stacks", []):
            stacks[tuple(stack["frames"])] += stack["samples"]
    return stacks


def percent_whole(dumps: list[dict]) -> float:
    short = sum(dump.get("counters", {}).get(name, 0) for dump in dumps
                for name in ("stack_incomplete", "stack_lost"))
    return 100 - 100 * short / sum(dump["samples"] for dump in dumps)


def memlens(*options: object) -> Tool:
    return Tool([BUILD / "memlens", "run", "--source", "timer", "--max-cpu", 0, "--freq", FREQ,
                 *JSON_STACKS, *options])


def perf_stacks(data: pathlib.Path) -> Stacks:
    script = run("perf", "script", "--no-inline", "-F", "comm,ip,sym", "-i", data).output
    return collections.Counter(tuple(re.findall(r"^\s+[0-9a-f]+ (.*)$", sample, re.M))
                               for sample in script.strip().split("\n\n"))


def comparable(stacks: Stacks, other: Stacks) -> Stacks:
    """User frames only. The tools choose among aliases and spell the nameless differently."""
    known = {name for stack in other for name in stack if not name.startswith("[")}
    result: Stacks = collections.Counter()
    for stack, samples in stacks.items():
        entries = [at for at, name in enumerate(stack) if KERNEL_ENTRY.match(name)]
        user = stack[max(entries, default=-1) + 1:]
        result[tuple(name if name in known else "?" for name in user)] += samples
    return result


def percent_equal(ours: Stacks, perfs: Stacks) -> float:
    return 100 * (comparable(ours, perfs) & comparable(perfs, ours)).total() / perfs.total()


def percent_confirmed(ours: Stacks, perfs: Stacks) -> float:
    """For different samples of the same work: the calls in our stacks that perf has seen too."""
    seen = {call for stack in comparable(perfs, ours) for call in zip(stack, stack[1:])}
    return 100 * statistics.fmean(call in seen for stack in comparable(ours, perfs).elements()
                                  for call in zip(stack, stack[1:]))


def perf_record(pids: str, data: pathlib.Path, seconds: float) -> Tool:
    return Tool(["perf", "record", "-N", "-e", "cpu-clock", "-F", FREQ, "--call-graph", "dwarf",
                 "-p", pids, "-o", data, "sleep", seconds])


def perf_report(data: pathlib.Path) -> Usage:
    return run("perf", "report", "--stdio", "--no-inline", "-i", data)


def interrupt_time(trace: pathlib.Path) -> float:
    """The share of a CPU that goes into taking timer samples: unwinding, or copying the stack."""
    # perf mounts tracefs, which should not outlast it.
    perf = ("unshare", "--mount", "perf")
    run(*perf, "record", "-a", "-N", "-e", "timer:hrtimer_expire_entry,timer:hrtimer_expire_exit",
        "-o", trace, "sleep", TRACED_SECONDS)
    began, total = {}, 0.0
    script = run(*perf, "script", "--ns", "-F", "cpu,time,trace", "-i", trace)
    for line in script.output.splitlines():
        cpu, when, *_ = line.replace(":", " ").split()
        if "function=perf_swevent_hrtimer" in line:
            began[cpu] = float(when)
        elif cpu in began:
            total += float(when) - began.pop(cpu)
    return total / TRACED_SECONDS


def interrupt_times(pids: str, data: pathlib.Path) -> list[float]:
    """Ours and perf's. The trace cannot tell their timers apart, so they take turns."""
    times = []
    for start in (lambda: memlens("-p", pids, "--interval", INTERVAL, "--probe", "off"),
                  lambda: perf_record(pids, data.with_suffix(".traced"), 3 * TRACED_SECONDS)):
        tool = start()
        time.sleep(TRACED_SECONDS)
        times.append(interrupt_time(data.with_suffix(".trace")))
        tool.stop()
    return times


def compare_live(name: str, pids: str, data: pathlib.Path) -> tuple[list[dict], Usage]:
    """Both tools sample at once. Gives the warm dumps, and the cost of perf's report."""
    # What perf spends after its first seconds is the difference to a recording of only those.
    first = data.with_suffix(".first")
    perf, perf_first = perf_record(pids, data, SECONDS), perf_record(pids, first, INTERVAL)
    # Probing is no part of taking stacks, and other parts measure it.
    tool = memlens("-p", pids, "-d", SECONDS, "--interval", INTERVAL, "--probe", "off")
    time.sleep(INTERVAL + 1)
    tool.note_maps()
    before, warm_seconds = tool.cpu_so_far(), (SECONDS // INTERVAL - 1) * INTERVAL
    time.sleep(warm_seconds)
    warm = (tool.cpu_so_far() - before) / warm_seconds
    tool.watch_children()
    ours, record, report = tool.wait(), perf.wait(), perf_report(data)
    dumps = [json.loads(line) for line in ours.output.splitlines()]
    both = record.cpu + report.cpu
    perf_warm = (both - perf_first.wait().cpu - perf_report(first).cpu) / (SECONDS - INTERVAL)
    our_interrupts, perf_interrupts = interrupt_times(pids, data)
    show(f"{name}: % of warm stacks that stop early", [100 - percent_whole(dumps[1:])], most=5)
    show(f"{name}: the same in the first {INTERVAL} s", [100 - percent_whole(dumps[:1])])
    show(f"{name}: CPU s in {SECONDS} s", [ours.cpu], [both], 0.1, "perf record and report")
    show(f"{name}: CPU ms a second after the first {INTERVAL}", [1000 * warm], [1000 * perf_warm],
         0.1, "perf record and report")
    show(f"{name}: the same with the work in the interrupts", [1000 * (warm + our_interrupts)],
         [1000 * (perf_warm + perf_interrupts)], 0.1, "perf record and report")
    show(f"{name}: MB with the BPF maps", [ours.memory], most=64)
    return dumps[1:], report


def compare_frames(name: str, data: pathlib.Path, dumps: list[dict], report: Usage) -> None:
    perfs = perf_stacks(data)
    replayed = run(BUILD / "memlens", "report", *JSON_STACKS, data)
    show(f"{name}: % of live calls that perf has too",
         [percent_confirmed(stacks_of(dumps), perfs)])
    show(f"{name}: % of the stacks of perf's recording that are unwound alike",
         [percent_equal(stacks_of([json.loads(replayed.output)]), perfs)])
    show(f"{name}: CPU s to report that", [replayed.cpu], [report.cpu])


def compare_servers() -> None:
    # Installing them would also start them, so that is left to the user.
    if subprocess.run([ROOT / "deploy/packages.sh", "check", "servers"]).returncode:
        print("  not measured")
        return
    for name in SERVERS:
        with tempfile.TemporaryDirectory() as path:
            folder = pathlib.Path(path)
            shutil.chown(folder, "nobody")
            with serving(name, folder) as pids:
                dumps, report = compare_live(name, pids, folder / "dwarf.data")
            compare_frames(name, folder / "dwarf.data", dumps, report)
