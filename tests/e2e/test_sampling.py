# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The timer and fault sources on workloads whose behaviour is known, and the kernel's filters."""
import json
import os
import signal
import subprocess
import sys

import pytest

from harness import parse_dumps, select, total, workload

pytestmark = pytest.mark.alone
PATTERNS = workload("patterns")
TOUCH = workload("touch_pages")
EVERY_FAULT = ("--source", "faults", "--period", 1)
JSON = ("--format", "json", "--top", 0)
USAGE = """import json, os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], {}), 0)[2]
print(json.dumps([usage.ru_utime + usage.ru_stime, usage.ru_nvcsw + usage.ru_nivcsw]),
      file=sys.stderr)"""


def measured_run(memlens, options, *command):
    """The dumps, and the command's own CPU seconds and context switches as the kernel counts."""
    result = memlens.run("run", *JSON, *options, "--", sys.executable, "-Sc", USAGE, *command)
    usage, = (line for line in result.stderr.splitlines() if line.startswith("["))
    return parse_dumps(result.stdout), *json.loads(usage)


def waiting_toucher(spawn, *args):
    process = spawn(TOUCH, *args, "wait", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process


def sample_while(memlens, action, *options):
    """The dumps of a run that is sampling from before action() until after it."""
    run = memlens.start("run", *JSON, "--interval", "50ms", *options)
    first = run.stdout.readline()
    action()
    run.send_signal(signal.SIGINT)
    rest = run.stdout.read()
    memlens.finish(run)
    return parse_dumps(first + rest)


@pytest.mark.parametrize("pattern, function, op", [
    ("chase", "pointer_chase", "load"),
    ("stores", "random_stores", "store"),
    ("locked", "locked_adds", "load_store"),
    ("arithmetic", "arithmetic", "none"),
])
def test_timer_names_the_operation(memlens, pattern, function, op):
    dumps = memlens.dumps("run", "--source", "timer", "--", PATTERNS, pattern, 0.8)
    rows = select(dumps, sym=function, dso="patterns", comm="patterns")
    assert len(dumps) == 1 and dumps[0]["measured"] == ["op", "level", "pattern"]
    # The loop runs for 0.8 s of its own CPU time, on a machine of any speed.
    assert total(rows, "cost") == pytest.approx(0.8e9, rel=0.3)
    # Where a large L3 cache holds much of the data, the loop's arithmetic takes up to a fifth.
    assert total(rows, f"op.{op}") >= 0.7 * total(rows, "cost")
    assert not {"cache", "memory", "snoop", "dtlb"} & rows[0].keys()


def test_text_names_what_was_not_measured(memlens):
    text = memlens.run("run", "--source", "timer", "--", PATTERNS, "chase", 0.2).stdout
    assert "not measured: cache, memory, snoop, dtlb" in text
    assert "Mem Op" in text and "pointer_chase" in text and "D-TLB" not in text


def test_half_a_million_faults_are_all_accounted_for(memlens):
    pages = 500_000
    script = f"{TOUCH} {pages // 2}; sleep 0.15; {TOUCH} {pages // 2}"
    dumps = memlens.dumps("run", *EVERY_FAULT, "--interval", 0.05, "--", "sh", "-c", script)
    rows = select(dumps, sym="write_pages")
    assert sum(bool(select([dump], sym="write_pages")) for dump in dumps) > 1
    assert pages - total(dumps, "lost") <= total(rows) <= pages
    assert all(set(dump.get("lost_by", {})) <= {"skipped"} for dump in dumps)
    assert total(rows, "op.store") == total(rows, "cost") == total(rows)


def test_faults_tell_reads_and_fetches(memlens):
    dumps = memlens.dumps("run", *EVERY_FAULT, "--", TOUCH, 1000, "read")
    assert total(select(dumps, sym="read_pages"), "op.load") == 1000
    assert total(select(dumps), "op.exec") > 0


def test_a_fixed_period_scales_the_cost(memlens):
    dumps, _, switches = measured_run(memlens, ("--source", "faults", "--period", 100),
                                      TOUCH, 50_000)
    rows = select(dumps, sym="write_pages")
    # The count runs through every process's faults, so each switch can move one sample.
    assert abs(total(rows) - 500) <= 1 + switches + total(dumps, "lost")
    assert total(rows, "cost") == 100 * total(rows)


def test_the_fault_period_is_steered_and_the_cost_stays_true(memlens):
    pages, freq = 300_000, 5000
    dumps, seconds, switches = measured_run(
        memlens, ("--source", "faults", "--freq", freq, "--max-cpu", 0), TOUCH, pages)
    rows = select(dumps, sym="write_pages")
    assert total(rows) < total(rows, "cost")
    # A steering step, a switch or a loss can each misplace one period. Steps come with time, and
    # after bursts.
    steps = 5 + total(dumps, "seconds") + total(dumps) / freq
    period = pages / seconds / freq
    slack = 2 * period * (steps + switches + total(dumps, "lost"))
    assert total(rows, "cost") == pytest.approx(pages, abs=slack)


def test_a_tiny_map_keeps_the_totals(memlens):
    pages = 51_200
    dumps = memlens.dumps("run", *EVERY_FAULT, "--map-size", 64, "--", TOUCH, pages, "scatter")
    overflow = total(select(dumps, sym="[overflow]"))
    assert overflow > 0 and dumps[0]["counters"]["overflow"] == overflow
    assert pages - total(dumps, "lost") <= total(dumps) <= pages + 1000


def test_kernel_code_is_named_and_decoded(memlens):
    dumps = memlens.dumps("run", "--source", "timer", "--kernel", "--", TOUCH, 100_000)
    rows = [row for row in select(dumps) if row["keys"]["sym"] != "[unknown]"]
    assert all(row["keys"]["dso"].startswith("[") for row in select(dumps))
    assert total(rows) > 0.8 * total(dumps) > 0
    assert total(rows, "op.other") < 0.2 * total(rows, "cost")


def test_user_leaves_the_kernel_out(memlens):
    dumps = memlens.dumps("run", *EVERY_FAULT, "--user", "--", "dd", "if=/dev/zero", "bs=4M",
                          "count=1", "of=/dev/null")
    assert total(dumps) > 0 and not select(dumps, dso="[kernel.kallsyms]")


def test_pid_takes_every_thread_and_nobody_else(memlens, spawn):
    wanted, other = (waiting_toucher(spawn, 2000, "write", 3) for _ in range(2))

    def touch():
        for process in (other, wanted):
            process.communicate(b"\n")

    dumps = sample_while(memlens, touch, *EVERY_FAULT, "-p", wanted.pid, "-s", "pid,tid,sym")
    rows = select(dumps, sym="write_pages")
    assert {row["keys"]["pid"] for row in select(dumps)} == {wanted.pid}
    assert len({row["keys"]["tid"] for row in rows}) == 3 and total(rows) == 6000


def test_a_run_ends_with_its_pid(memlens, spawn):
    target = spawn("sleep", 1000)
    run = memlens.start("run", *JSON, "--interval", "50ms", "-p", target.pid)
    run.stdout.readline()
    target.kill()
    memlens.finish(run)


def test_cpu_filter_and_key(memlens):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    script = f"taskset -c {first} {TOUCH} 700; taskset -c {second} {TOUCH} 900"
    dumps = memlens.dumps("run", *EVERY_FAULT, "-C", second, "-s", "cpu,node,sym", "--",
                          "sh", "-c", script)
    assert [(row["keys"]["cpu"], row["samples"])
            for row in select(dumps, sym="write_pages")] == [(second, 900)]
    assert all(row["keys"]["node"] >= 0 for row in select(dumps))


def test_a_command_includes_its_orphans_and_no_bystander(memlens, spawn):
    spawn(TOUCH, 10**9, "read")
    # The subshell ends at once; cat ends when the orphan closes the pipe.
    script = f"(setsid {TOUCH} 3000 &) | cat; {TOUCH} 500"
    dumps = memlens.dumps("run", *EVERY_FAULT, "--", "sh", "-c", script)
    assert total(select(dumps, sym="write_pages")) == 3500
    assert not select(dumps, sym="read_pages") and not select(dumps, comm="memlens")


def test_ticks_that_bpf_never_saw_are_counted(memlens):
    """The kernel skips our program while any process is inside a BPF map call."""
    dumps, seconds, _ = measured_run(memlens, ("--source", "timer", "--period", 10**6),
                                     workload("map_hog"), 0.5)
    unseen = 1000 * seconds - total(select(dumps, comm="map_hog"))
    assert dumps[0]["lost_by"]["skipped"] > 0.7 * unseen > 0
    assert dumps[0]["lost"] == sum(dumps[0]["lost_by"].values())


def test_lost_sideband_records_are_counted(memlens):
    run = memlens.start("run", *JSON, "--interval", "50ms", "--source", "timer")
    run.stdout.readline()
    run.send_signal(signal.SIGSTOP)
    with open("/proc/thread-self/comm", "r+b", buffering=0) as comm:
        name = comm.read().strip()
        for _ in range(50_000):
            comm.write(name)
        run.send_signal(signal.SIGCONT)
        # The kernel reports a gap with the next record that fits.
        for _ in range(200):
            comm.write(name)
            if "sideband" in parse_dumps(run.stdout.readline())[0].get("counters", {}):
                return
    pytest.fail("no dump counted the lost records")


def test_max_cpu_lowers_the_rate_and_costs_stay_in_nanoseconds(memlens, spawn):
    busy = spawn(PATTERNS, "arithmetic", 100)
    run = memlens.start("run", *JSON, "--source", "timer", "--freq", 2000, "--interval", 0.25,
                        "--max-cpu", 0.0001, "-p", busy.pid)
    assert "lowering the rate from 2000 to 1000 Hz" in run.stderr.readline()
    periods = set()
    for _ in range(60):
        dump = parse_dumps(run.stdout.readline())[0]
        periods.add(dump["cost"] / max(dump["samples"], 1))
        if 1e6 in periods:
            break
    assert {5e5, 1e6} <= periods


def test_brief_programs_whose_files_vanish_are_named(memlens, tmp_path):
    script = f"for i in $(seq 15); do cp {PATTERNS} job; ./job arithmetic 0.08; rm job; done"
    dumps = memlens.dumps("run", "--source", "timer", "--user", "--", "sh", "-c", script,
                          cwd=tmp_path)
    assert total(select(dumps, sym="arithmetic")) > 0.75 * total(select(dumps, dso="job")) > 0


@pytest.mark.parametrize("sources", ["timer,faults", "Faults, auto,"])
def test_two_sources_give_a_table_each(memlens, sources):
    timer, faults = memlens.dumps(
        "run", "--source", sources, "--user", "-s", "sym", "--", "sh", "-c",
        f"{workload('touch_pages')} 500; {workload('patterns')} arithmetic 0.2")[-2:]
    assert (faults["source"], faults["event"]) == ("faults", "page-faults")
    assert total(select([faults], sym="write_pages"), "op.store") == 500
    if timer["source"] != "pmu":
        assert timer["event"] == "cpu-clock"
        assert total(select([timer], sym="arithmetic")) > 50
