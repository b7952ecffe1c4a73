# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Programs that cost much to follow: their hot code is named, and what is shed is said."""
import itertools
import json
import os
import pathlib
import re
import shutil
import time

import pytest

from binaries import tool
from harness import ROOT, family_usage, wait_for, workload
from watching import FOREVER, Watch, share

pytestmark = [pytest.mark.alone, pytest.mark.parametrize("memlens", ["plain"], indirect=True)]
MIB = 1 << 20


@pytest.fixture
def burden(started):
    running = []

    def start(*words):
        running.append(started(workload("burden"), *words))
        return running[-1]

    yield start
    for process in running:
        process.terminate()
        process.wait()


def percent_for(cpus):
    return 100 * cpus / os.cpu_count()


def only(*processes):
    """So that whatever else runs on the machine takes nothing from the budget."""
    return "-p", ",".join(str(process.pid) for process in processes)


def test_the_hot_code_of_large_perf_maps_is_named_in_little_memory(memlens, burden):
    """The maps have 120 MB, and the hot function is the last in each."""
    jits = [burden("jit", 150_000, 20) for _ in range(8)]
    watch = Watch(memlens, "-s", "pid,dso,sym", "--max-memory", "8M", "--max-cpu", 0, *only(*jits))
    for jit in jits:
        watch.until(pid=jit.pid, sym="hot_code")
    assert family_usage(watch.process.pid)[1] < 32 * MIB
    assert share(watch.stop(), "hot_code", dso="[jit]") > 0.95


def test_a_map_that_keeps_changing_is_read_less_often_and_spares_the_rest(memlens, burden):
    costly, sound = burden("rewrite", 300_000, 10), burden("jit", 1000, 10)
    watch = Watch(memlens, "--freq", 199, "--max-cpu", percent_for(0.08), *only(costly, sound))
    watch.until_said(f"the perf map of process {costly.pid} costs more than --max-cpu")
    watch.dumps.clear()
    watch.until(comm="jit", dso="[jit]")
    assert share(watch.stop(), "hot_code", comm="jit", dso="[jit]") > 0.9
    assert "lowering" not in watch.stderr


def test_a_flood_of_records_is_skipped_and_the_rate_stays(memlens, burden):
    sound = burden("jit", 10, 10)
    watch = Watch(memlens, "--freq", 49, "--interval", 1, "--max-cpu", percent_for(0.005),
                  *only(sound))
    flood = burden("flood")
    watch.until_said("skipping records")
    flood.terminate()
    watch.next()
    watch.dumps.clear()
    watch.until(2, sym="hot_code").stop()
    assert "lowering" not in watch.stderr


def anonymous_peak(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    peak, files = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) for name in ("VmHWM", "RssFile"))
    return (peak - files) << 10


@pytest.mark.parametrize("max_mib", [24, 64])
def test_forks_that_already_run_stay_within_the_memory_limit(memlens, burden, max_mib):
    """Read from /proc, they share nothing, and their mappings would take 190 MB."""
    burden("forks", 20_000, 100)
    jit = burden("jit", 1000, 0)
    watch = Watch(memlens, "-s", "pid,sym,data_object", "--max-memory", f"{max_mib}M")
    watch.until(pid=jit.pid, sym="hot_code")
    assert anonymous_peak(watch.process.pid) < max_mib * MIB
    watch.stop()


def test_large_processes_are_forgotten_first_and_the_rest_keep_their_names(memlens, burden):
    burden("forks", 20_000, 30, 200)
    burden("spawn", 10)
    watch = Watch(memlens, "-s", "comm,dso,sym,data_object", "--max-memory", "16M", "--max-cpu", 0)
    watch.until_said("forgetting the mappings of processes").dumps.clear()
    assert share(watch.until(200, comm="spawn").stop(), "[unknown]", comm="spawn") < 0.1


def test_a_process_too_large_for_one_scan_gets_its_libraries(memlens, burden):
    """They come last in its maps, and only 10,000 mappings may be added between two drains."""
    burden("forks", 40_000, 1, 1)
    watch = Watch(memlens, "-s", "comm,dso,data_object", "--max-memory", "16M", "--max-cpu", 0)
    watch.until(comm="forks", dso="libc.so.6").until(comm="forks", data_object="[stack]").stop()


def test_stacks_past_the_memory_limit_are_dropped_and_that_is_said(memlens, burden):
    deep = burden("stacks")
    watch = Watch(memlens, "-g", "--freq", 5000, "--interval", 3, "--max-memory", "4M",
                  "--max-cpu", 0, *only(deep))
    dumps = watch.until_said("dropping the coldest stacks").stop()
    assert sum(dump.get("counters", {}).get("stack_dropped", 0) for dump in dumps)


def test_a_dump_takes_a_quarter_of_the_memory_limit(memlens, burden):
    watch = Watch(memlens, "-g", "--freq", 2000, "--interval", 2, "--max-memory", "12M",
                  "--max-cpu", 0, *only(burden("stacks")))
    dumps = watch.until(6000).stop()
    assert 1.5 * MIB < max(len(json.dumps(dump, separators=",:")) for dump in dumps) < 3.5 * MIB


def test_deep_stacks_are_cut_when_the_rate_cannot_be_lowered(memlens, burden):
    watch = Watch(memlens, "-g", "--interval", 0.3, "--max-cpu", percent_for(0.002),
                  *only(burden("stacks")),
                  source=("--source", "timer", "--user", "--period", 10**6))
    watch.until_said("cutting deep stacks")
    watch.dumps.clear()
    dumps = watch.until(100).stop()
    assert any(dump.get("counters", {}).get("stack_cut") for dump in dumps)
    cut = [stack["frames"] for dump in dumps for row in dump["rows"] for stack in row["stacks"]
           if stack["frames"][-1] == "[incomplete]"]
    assert 24 in [sum(name.startswith("a_step") for name in frames) for frames in cut]


def test_checksums_of_large_debug_files_stay_within_the_budget(memlens, started, tmp_path):
    """Each program makes the symbolizer read 400 MB, and there is always another program."""
    debug, first = tmp_path / "app.debug", tmp_path / "app"
    tool("gcc", "-O1", "-Wl,--build-id=none", ROOT / "tests/workloads/lifecycle.c", "-o", debug)
    os.truncate(debug, 400 * MIB)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", debug, first)
    watch = Watch(memlens, "--freq", 99, "--interval", 0.3, "--max-cpu", percent_for(0.1))
    runs = itertools.count()

    def run_another():
        tool(shutil.copy(first, tmp_path / f"app{next(runs)}"), "spin", 50)
        watch.next()

    def cpus_in(seconds):
        began, before = time.monotonic(), family_usage(watch.process.pid)[0]
        while time.monotonic() < began + seconds:
            run_another()
        return (family_usage(watch.process.pid)[0] - before) / (time.monotonic() - began)

    # Names may borrow 2 s of CPU time.
    wait_for(lambda: run_another() or watch.has_said("naming new code costs more"), "a notice", 90)
    assert cpus_in(5) < 0.25
    # The questions of programs that have gone are withdrawn, so the next one gets its turn.
    started(workload("lifecycle"), "name", "later", "say", "up", "spin", FOREVER)
    watch.until(5, comm="later", sym="spin").stop()
    assert "lowering" not in watch.stderr
