# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The agent's two children: confined, replaced when they fail, and never left behind."""
import os
import pathlib
import re
import shutil
import signal
import subprocess

import pytest

import binaries
from harness import family, family_usage, select, total, wait_for, workload
from watching import FOREVER, Watch

pytestmark = pytest.mark.alone
OPENER, SYMBOLIZER = CHILDREN = ("memlens-opener", "memlens-symbols")
EVERY_FAULT = ("--source", "faults", "--period", 1, "--max-cpu", 0)
PAGES = 500


def child(watch, name):
    return wait_for(lambda: family(watch.process.pid).get(name), name)


def status(pid):
    try:
        return dict(re.findall(r"(\w+):\t(\S+)", pathlib.Path(f"/proc/{pid}/status").read_text()))
    except (FileNotFoundError, ProcessLookupError):
        return {"State": "Z"}


@pytest.fixture
def touch(tmp_path):
    """Runs a program of this name, which takes PAGES faults in write_pages()."""
    def path(name):
        if not (tmp_path / name).exists():
            shutil.copy(workload("touch_pages"), tmp_path / name)
        return tmp_path / name

    def run(name):
        subprocess.run([path(name), str(PAGES)], check=True)

    run.path = path
    return run


def writes(dumps, name):
    """Counts those faults whatever their function is called."""
    return total(select(dumps, comm=name, dso=name, data_object="[anon]"))


def watch_faults(memlens, **kwargs):
    return Watch(memlens, "-s", "comm,dso,sym,data_object", source=EVERY_FAULT, **kwargs)


def until_named(watch, touch, name):
    """Runs the program until it has its names, and returns how often."""
    def named():
        touch(name)
        runs.append(name)
        watch.next()
        return select(watch.dumps, comm=name, sym="write_pages")

    runs = []
    wait_for(named, f"the names of {name}")
    return len(runs)


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return binaries.preload(tmp_path_factory.mktemp("shim"), "trouble.c")


@pytest.fixture
def troubled(memlens, shim, tmp_path):
    def start(order):
        (tmp_path / "orders").write_text(order)
        return watch_faults(memlens, env={**shim, "TROUBLE": str(tmp_path / "orders")})

    return start


def test_the_symbolizer_is_confined(memlens, touch):
    watch = watch_faults(memlens)
    until_named(watch, touch, "first")
    symbolizer, opener = child(watch, SYMBOLIZER), child(watch, OPENER)
    found = status(symbolizer)
    assert {int(found[f"Cap{kind}"], 16) for kind in ("Prm", "Eff", "Inh", "Amb")} == {0}
    assert (found["Seccomp"], found["NoNewPrivs"]) == ("2", "1")
    assert int(found["Seccomp_filters"]) == int(status(opener)["Seccomp_filters"]) + 1
    dac_read_search, sys_ptrace, checkpoint_restore = 1 << 2, 1 << 19, 1 << 40
    assert int(status(opener)["CapPrm"], 16) == dac_read_search | sys_ptrace | checkpoint_restore
    for pid in (symbolizer, opener):
        held = subprocess.run(["ls", "-lR", f"/proc/{pid}/fd"], capture_output=True, text=True)
        assert "anon_inode" not in held.stdout + pathlib.Path(f"/proc/{pid}/maps").read_text()
    watch.stop()


@pytest.mark.parametrize("name", CHILDREN)
@pytest.mark.parametrize("how", ["SIGKILL", "SIGSTOP"])
def test_a_child_is_replaced_and_no_sample_is_lost(memlens, touch, name, how):
    watch = watch_faults(memlens)
    until_named(watch, touch, "first")
    victim = child(watch, name)
    os.kill(victim, signal.Signals[how])
    runs = until_named(watch, touch, "second")
    assert child(watch, name) != victim
    if name == SYMBOLIZER:
        watch.until_said("and is replaced")
        wait_for(lambda: "Pid" not in status(victim), "the old one to be reaped")
    wait_for(lambda: status(victim)["State"] == "Z", "the end of the old one")
    dumps = watch.stop()
    assert writes(dumps, "second") == runs * PAGES


# Under ASan it has no limit on memory. A spin takes 5 s, so once is enough.
@pytest.mark.parametrize("memlens, how", [("plain", "crash"), ("asan", "crash"), ("plain", "spin"),
                                          ("plain", "hog")], indirect=["memlens"])
def test_the_guilty_file_is_rested_and_the_others_are_named(memlens, troubled, touch, how):
    watch = troubled(f"{how} {touch.path('guilty').stat().st_ino}")
    for runs in range(1, 600):
        touch("guilty")
        watch.next()
        if watch.has_said("on guilty, whose code is shown by offset"):
            break
    else:
        pytest.fail(f"the file was not blamed: {watch.stderr}")
    until_named(watch, touch, "innocent")
    symbolizer = child(watch, SYMBOLIZER)
    touch("guilty")
    until_named(watch, touch, "another")
    assert child(watch, SYMBOLIZER) == symbolizer
    dumps = watch.stop()
    assert writes(dumps, "guilty") == (runs + 1) * PAGES
    assert not select(dumps, comm="guilty", sym="write_pages")


def test_a_load_that_failed_is_tried_again(troubled, touch, tmp_path):
    watch = troubled("")
    for nth in range(1, 20):
        (tmp_path / "orders").write_text(f"fail {touch.path(f'flaky{nth}').stat().st_ino} {nth}")
        until_named(watch, touch, f"flaky{nth}")
    watch.stop()


# The bound on CPU time does not hold under ASan.
@pytest.mark.parametrize("memlens", ["plain"], indirect=True)
def test_a_symbolizer_without_a_sandbox_is_reported_and_does_not_spin(troubled, touch):
    watch = troubled("refuse")
    for _ in range(10):
        touch("first")
        watch.next()
    watch.until_said("the symbolizer cannot start")
    before = family_usage(watch.process.pid)[0]
    for _ in range(10):
        watch.next()
    assert family_usage(watch.process.pid)[0] - before < 0.3
    assert writes(watch.stop(), "first") == 10 * PAGES
    assert watch.stderr.count("the symbolizer cannot start") == 1


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
def test_no_child_is_left_behind(memlens, build, started, how, stopped):
    started(build("a"), "say", "up", "spin", FOREVER)
    watch = Watch(memlens).until(sym="spin_a")
    children = [child(watch, name) for name in CHILDREN]
    for pid in children if stopped else ():
        os.kill(pid, signal.SIGSTOP)
    watch.process.send_signal(signal.Signals[how])
    memlens.finish(watch.process, status=0 if how == "SIGTERM" else -signal.SIGKILL)
    wait_for(lambda: all(status(pid)["State"] == "Z" for pid in children), "the children's end")
