# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Being killed, and allocations and writes that fail: nothing stays behind, no number is wrong."""
import contextlib
import collections
import gzip
import os
import pathlib
import random
import re
import subprocess

import pytest

from binaries import UNKNOWN, addresses, build, preload, recording
from harness import parse_dumps, select, total, wait_for, workload

FOREVER = 10**9
# How many allocations of a run are tried as the failing one. Raise it for a thorough sweep.
TRIES = int(os.environ.get("FAILURE_TRIES", 10))
SURVIVORS = 3
EVERY_FAULT = ["run", "--source", "faults", "--period", "1", "--format", "json", "--top", "0"]


def bpf_objects(pid):
    """Each program, map and link that a process holds, as bpftool names them."""
    infos = ""
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        # The agent opens and closes the files of new programs meanwhile.
        with contextlib.suppress(FileNotFoundError):
            infos += path.read_text()
    return set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", infos, re.M))


def exists(kind, number):
    return not subprocess.run(["/usr/sbin/bpftool", kind, "show", "id", number],
                              capture_output=True).returncode


def test_nothing_remains_after_kill(memlens, spawn):
    """An event holds its program, so the program's end shows that the events are gone too."""
    agent = memlens.start("run", "--source", "timer", "--interval", "0.05", "-g", "-s",
                          "cacheline,sym", "--format", "json")
    assert agent.stdout.readline()
    held = bpf_objects(agent.pid)
    assert {"prog", "map"} <= {kind for kind, _ in held} and all(exists(*each) for each in held)
    agent.kill()
    wait_for(lambda: not any(exists(*each) for each in held), "the kernel to free everything")


def test_a_command_that_outlives_the_kill_holds_nothing(memlens):
    agent = memlens.start("run", "--source", "timer", "--", "sh", "-c", "echo started; exec cat",
                          stdin=subprocess.PIPE)
    assert agent.stdout.readline() == "started\n"
    held = bpf_objects(agent.pid)
    assert held
    agent.kill()
    wait_for(lambda: not any(exists(*each) for each in held), "the kernel to free everything")
    agent.stdin.close()


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return preload(tmp_path_factory.mktemp("shim"), "failing.c")


def starved(memlens, shim, tmp_path, *args):
    """The dumps and result of a sound run, then of runs in which one allocation fails, or all
    from it on. Most of those end in an error, so it goes on until some have come through."""
    tally = tmp_path / "tally"
    # libseccomp frees twice after a failed realloc(). That costs only the symbolizer, but ASan
    # reports it.
    if memlens.variant == "asan":
        shim = {**shim, "FAIL_PARENT_ONLY": "1"}

    def run(first, count, status=None):
        print("FAIL_ALLOCATIONS", first, count)
        result = memlens.run(*args, status=status, env={
            **shim, "FAIL_TALLY": str(tally), "FAIL_ALLOCATIONS": f"{first} {count}"})
        dumps = parse_dumps(re.sub(r"^\d+\n", "", result.stdout, flags=re.M))
        if result.returncode:
            assert "memlens: " in result.stderr
        else:
            assert len(dumps) == 1, result.stderr
        return dumps, result

    runs, survived = [run(0, 0, status=0)], 0
    count = int(tally.read_text())
    for n, first in enumerate(range(count - 1, -1, -max(count // TRIES, 1))):
        runs.append(run(first, FOREVER if n % 2 else 1))
    for first in random.Random(1).sample(range(count), min(count, 300)):
        runs.append(run(first, 1))
        survived += not runs[-1][1].returncode and int(tally.read_text()) > first
        if survived == SURVIVORS:
            return runs
    pytest.fail("almost any failed allocation costs the whole result")


def is_name(sym):
    return sym != UNKNOWN and "+0x" not in sym


def test_report_short_of_memory(memlens, shim, tmp_path):
    program = build(tmp_path / "program", "-g")
    at = addresses(program)
    wanted = ["main"] * 30 + ["touch_pages"] * 20
    (tmp_path / "data").write_bytes(recording([program], [at[name] for name in wanted], program))
    runs = starved(memlens, shim, tmp_path, "report", "--format", "json", "--top", "0", "-s",
                   "tid,sym,srcline", tmp_path / "data")
    assert collections.Counter(row["keys"]["sym"] for row in select(runs[0][0])
                               ) == collections.Counter(wanted)
    for dumps, result in runs:
        found = collections.Counter(row["keys"]["sym"] for row in select(dumps))
        assert all(n <= wanted.count(name) for name, n in found.items() if is_name(name))
        assert result.returncode or total(dumps) + total(dumps, "lost") == len(wanted)


def test_run_short_of_memory(memlens, shim, tmp_path):
    runs = starved(memlens, shim, tmp_path, *EVERY_FAULT, "--", workload("paced_faults"), 20)
    assert total(select(runs[0][0], sym="paced_touch")) == 2000
    for dumps, _ in runs:
        named = total(select(dumps, sym="paced_touch"))
        assert named <= 2000
        for dump in dumps:
            unnamed = dump.get("counters", {}).get("unnamed", 0)
            assert named + unnamed + dump["lost"] >= 2000


@pytest.mark.parametrize("name", ["log.json", "log.json.gz"])
def test_failed_writes_drop_whole_dumps_and_resume(memlens, shim, tmp_path, name):
    log = tmp_path / name
    agent = memlens.start(*EVERY_FAULT, "--interval", "0.02", "-o", log, "--",
                          workload("paced_faults"), stdin=subprocess.PIPE,
                          env={**shim, "FAIL_WRITES": "2 4"})
    assert any("No space left" in line for line in agent.stderr)
    assert any("resumed; dumps dropped so far: " in line for line in agent.stderr)
    size = log.stat().st_size
    wait_for(lambda: log.stat().st_size > size + 2000, "the log to grow")
    generated = int(memlens.finish(agent).stdout)
    content = gzip.decompress(log.read_bytes()) if name.endswith(".gz") else log.read_bytes()
    dumps = parse_dumps(content.decode())
    assert len(dumps) > 2 and 0 < total(select(dumps, sym="paced_touch")) <= generated
