# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What cannot be known is [unknown]: lost records, other clocks and other roots lend no names."""
import os
import pathlib
import shutil
import signal
import subprocess
import time

import pytest

from binaries import tool
from harness import ROOT, family, select, total, wait_for, workload
from watching import FOREVER, OWN_MOUNTS, Watch, make_root, share, spinners

pytestmark = pytest.mark.alone
ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))


def swapping(build, rounds):
    """Steps that run two libraries in turn at one address. The thread's name tells which."""
    return [word for name in "ab" * rounds for word in
            ("name", f"in_{name}", "dlopen", build(name, "library"), 60, "name", "between")]


def check_libraries(dumps):
    for name, other in ("ab", "ba"):
        assert spinners(dumps, comm=f"in_{name}") == {f"spin_{name}"}
        assert not select(dumps, comm=f"in_{name}", dso=f"{other}-library")


def test_a_flood_of_records_gives_no_wrong_name_and_spares_the_others(memlens, build, started):
    steps = swapping(build, 100)
    started(*ONE_CPU, build("c", "pie"), "name", "bystander", "say", "up", "spin", FOREVER)
    watch = Watch(memlens, "--max-cpu", 0)
    started(*ONE_CPU, build("d"), "say", "up", *steps)
    watch.until(comm="in_a").until(comm="in_b")
    watch.process.send_signal(signal.SIGSTOP)
    flood = started(*ONE_CPU, workload("burden"), "flood")
    time.sleep(1.5)
    flood.terminate()
    watch.process.send_signal(signal.SIGCONT)
    for _ in range(8):
        watch.next()
    dumps = watch.stop()
    assert sum(dump.get("counters", {}).get("sideband", 0) for dump in dumps)
    check_libraries(dumps)
    assert share(dumps, "spin_c", comm="bystander") > 0.95
    assert share(dumps, "spin_a", comm="in_a") > 0.9 < share(dumps, "spin_b", comm="in_b")


@pytest.mark.parametrize("offset", [100_000, -10])
def test_a_time_namespace_changes_no_name(memlens, build, spawn, offset):
    steps = swapping(build, 3)
    watch = Watch(memlens, prefix=("unshare", "--time", f"--monotonic={offset}"))
    spawn(build("d"), *steps, stdout=subprocess.DEVNULL).wait()
    dumps = watch.stop()
    check_libraries(dumps)
    assert share(dumps, "spin_a", comm="in_a") > 0.9 < share(dumps, "spin_b", comm="in_b")


@pytest.mark.parametrize("owner_first", [True, False])
@pytest.mark.parametrize("place", ["chroot", "mounts"])
def test_a_debug_file_names_only_the_code_of_its_own_root(memlens, started, tmp_path, place,
                                                          owner_first):
    """Both processes run one inode. With "mounts", they also have the same root folder."""
    app, debug = tmp_path / "app", tmp_path / "app.debug"
    tool("gcc", "-O1", "-static", "-DSTATIC", "-DSPIN=spin_private",
         ROOT / "tests/workloads/lifecycle.c", "-o", debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", debug, app)
    roots = {name: make_root(tmp_path / name, app) for name in ("owner", "other")}
    for root in roots.values():
        (root / "app").unlink()
        (root / "app").hardlink_to(app)
        (root / ".debug").mkdir()
    debug.rename(roots["owner"] / ".debug/app.debug")
    commands = {name: ["chroot", root, "/app"] for name, root in roots.items()}
    if place == "mounts":
        commands["other"] = [roots["other"] / "app"]
        commands["owner"] = [*OWN_MOUNTS, "sh", "-c", 'mount --bind "$0" "$1"; shift; exec "$@"',
                             *(root / ".debug" for root in roots.values()), *commands["other"]]
    watch = Watch(memlens)
    for name in sorted(commands, reverse=owner_first):
        started(*commands[name], "name", name, "say", "up", "spin", FOREVER)
        watch.until(200, comm=name, **{"sym": "spin_private"} if name == "owner" else {})
    dumps = watch.stop()
    assert total(select(dumps, comm="other")) and not spinners(dumps, comm="other")


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
def test_a_file_rewritten_while_the_symbolizer_is_behind(memlens, build, tmp_path, copy):
    """The opener has checked the file by then, but nobody has read it yet."""
    app, other = copy(build("a"), tmp_path / "app"), build("b")
    watch = Watch(memlens, "-s", "comm,sym").until(samples=0)
    symbolizer = wait_for(lambda: family(watch.process.pid).get("memlens-symbols"), "its child")
    os.kill(symbolizer, signal.SIGSTOP)
    subprocess.run([app, "name", "a", "spin", "300"], check=True)
    copy(other, app)
    os.kill(symbolizer, signal.SIGCONT)
    assert spinners(watch.until(comm="a").stop(), comm="a") <= {"spin_a"}


def test_a_file_rewritten_after_the_symbolizer_has_loaded_it(memlens, build, started, tmp_path):
    """Its table of addresses is in memory by then, but each name is read when it is asked for."""
    app = pathlib.Path(shutil.copy(build("a"), tmp_path / "app"))
    watch = Watch(memlens, "-g")
    process = started(app, "say", "up", "dlopen", build("c", "library"), 500, "wait",
                      "name", "later", "spin", 200)
    assert "step_dlopen" in str(watch.until(samples=200, sym="spin_c").dumps)
    symbolizer = family(watch.process.pid)["memlens-symbols"]
    os.kill(symbolizer, signal.SIGSTOP)
    process.communicate(b"\n")
    app.write_bytes(app.read_bytes().replace(b"spin_a", b"spin_b"))
    os.kill(symbolizer, signal.SIGCONT)
    assert spinners(watch.until(comm="later").stop(), comm="later") <= {"spin_a"}


@pytest.mark.parametrize("change", [os.utime, lambda path: path.chmod(0o700)])
def test_new_dates_cost_a_running_program_no_names(memlens, build, started, tmp_path, change):
    """Stacks get the program loaded while a library runs. Its own function runs afterwards."""
    app = pathlib.Path(shutil.copy(build("a"), tmp_path / "app"))
    watch = Watch(memlens, "-g")
    process = started(app, "say", "up", "dlopen", build("b", "library"), 500, "wait",
                      "name", "later", "spin", FOREVER)
    assert "step_dlopen" in str(watch.until(samples=300, sym="spin_b").dumps)
    change(app)
    process.stdin.write(b"\n")
    watch.until(comm="later", sym="spin_a").stop()
