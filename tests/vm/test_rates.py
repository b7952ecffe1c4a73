# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Counts stay true under pressure: hotplug, throttling, multiplexing, steering, racing drains."""
import statistics

import pytest

from harness import select, total, wait_for
from rig import (L1_LOAD, RAM_LOAD, Daemon, access, accesses, counted, of_event, profile, store)

MIDDLE_CPU = "/sys/devices/system/cpu/cpu1/online"


def test_a_returning_cpu_is_sampled_within_an_interval(guest):
    guest.run(f"load-pmu alderlake; echo 0 >{MIDDLE_CPU}")
    with Daemon(guest, "--period 1 -s cpu") as daemon:
        guest.run(accesses(access(cpu=0, count=3), access(cpu=2, count=5)))
        for count, change in ((10, ""), (100, f"echo 0 >{MIDDLE_CPU};")):
            guest.run(f"{change} echo 1 >{MIDDLE_CPU}")
            daemon.wait_intervals(2)  # the first had already begun
            guest.run(accesses(access(cpu=1, count=count), store(cpu=1, count=count)))
    loads = of_event(daemon.dumps, "mem-loads")
    assert [total(select(loads, cpu=cpu)) for cpu in range(3)] == [3, 110, 5]
    assert total(of_event(daemon.dumps, "mem-stores")) == 110
    assert (loads[0]["cpus"], loads[-1]["cpus"]) == (2, 3)
    assert total(daemon.dumps, "lost") == 0


def test_each_kind_of_core_has_its_own_series(guest):
    guest.run("load-pmu alderlake")
    with Daemon(guest, "--period 1 --listen 9477") as daemon:
        guest.run("ifconfig lo up; " + accesses(access(cpu=0, count=3), access(cpu=2, count=5)))
        daemon.wait_intervals(2)
        page = guest.run("wget -qO- http://127.0.0.1:9477/metrics").stdout
    for pmu, count in (("cpu_core", 3), ("cpu_atom", 5)):
        assert f'samples_total{{source="pmu",event="mem-loads",pmu="{pmu}"}} {count}\n' in page


def test_throttling_is_reported(guest):
    guest.run("echo 2500 >/proc/sys/kernel/perf_event_max_sample_rate")
    loads, _ = profile(guest, "skylake", "--period 1",
                       accesses(access(count=1000), rounds=5, pause_us=20000))
    assert 0 < loads["samples"] < 5000
    assert 0 < counted([loads], "throttled") <= loads["lost"]


def test_multiplexing_is_scaled_and_stated(guest):
    def estimate_is_close():
        dumps = profile(guest, "skylake counters=1", "--period 10",
                        accesses(access(count=10), store(count=10), rounds=500, pause_us=1000))
        # At any moment only one of the two events has the counter.
        assert 400 < total(dumps) < 600
        for dump in dumps:
            assert 0 < counted([dump], "running_ns") < counted([dump], "enabled_ns")
        return total(dumps, "period") == pytest.approx(2 * 500 * 10, rel=0.25)

    # Scaling assumes an even rate, which a stall of the whole guest breaks.
    wait_for(estimate_is_close, "an estimate of all the accesses", seconds=120)


def test_throttling_raises_the_period(guest):
    """The mean rate is far below the target, so only the throttle records call for this."""
    guest.run("echo 250 >/proc/sys/kernel/perf_event_max_sample_rate; load-pmu skylake")
    with Daemon(guest, "--freq 1000 --max-cpu 0") as daemon:
        guest.run(accesses(access(count=10000), rounds=20, pause_us=50000))
    periods = [dump["period"] / dump["samples"] for dump in daemon.dumps if dump["samples"]]
    assert counted(daemon.dumps, "throttled") > 0
    assert max(periods) > 1.5 * periods[0]


@pytest.mark.parametrize("model,event,count", [("sapphire", "mem-loads", 200000),
                                               ("zen", "ibs_op", 40000000)])
def test_steering_from_idle_to_full_and_back(guest, model, event, count):
    """The load is heavier than the first period expects, and comes back on another CPU."""
    freq = 200

    def overshoot(dumps):
        return total(dumps) / total(dumps, "seconds") / freq

    def settled(start):
        latest = of_event(daemon.so_far(), event)[start:][-3:]
        return len(latest) == 3 and all(0.6 < overshoot([dump]) < 1.5 for dump in latest)

    def idle_then_full(cpu):
        daemon.wait_intervals(4)
        start = len(of_event(daemon.so_far(), event))
        load = accesses(access(count=count, cpu=cpu), rounds=0, pause_us=5000)
        pid = guest.run(f"{load} >/dev/null 2>&1 & echo $!").stdout
        try:
            wait_for(lambda: settled(start), "the rate to come near its target", seconds=120)
        finally:
            guest.run(f"kill {pid}")
        daemon.wait_intervals(1)
        return [dump for dump in of_event(daemon.so_far(), event)[start:] if dump["samples"]]

    def stays_within_bounds():
        first, again = idle_then_full(0), idle_then_full(1)
        needed = statistics.median(dump["period"] / dump["seconds"] for dump in first[-4:]) / freq
        assert all(dump["period"] / dump["samples"] >= needed / 4 for dump in again)
        rates = sorted(overshoot([dump]) for dump in again)
        return rates[-1] <= 4 and rates[-2] < 1.6

    guest.run(f"load-pmu {model}")
    # Each dump ends with a steering step.
    with Daemon(guest, f"--freq {freq} --max-cpu 0", interval=0.25) as daemon:
        # The periods must always be right. The rates also need an even load, which a stall of the
        # whole guest breaks.
        wait_for(stays_within_bounds, "at most 4 times the target, for one step", seconds=120)
    assert total(daemon.dumps, "lost") == 0


def test_racing_drains_lose_and_misplace_nothing(guest):
    rounds = 0
    kinds = [access(src, weight, site=site, cpu=cpu, count=site + 4, nmi=cpu == 2)
             for cpu in (1, 2) for site in (0, 1)
             for src, weight in ((L1_LOAD, 33), (RAM_LOAD, 250))]
    guest.run("load-pmu skylake")
    with Daemon(guest, "--period 1 -s sym", interval=0.01) as daemon:
        while int(guest.run("grep -c first_site dumps", status=None).stdout) < 12:
            assert rounds < 100000, "too few drains found samples"
            guest.run(accesses(*kinds, rounds=2000))
            rounds += 2000
    assert total(daemon.dumps, "lost") == 0
    for sym, each in (("first_site", 2 * 4 * rounds), ("second_site", 2 * 5 * rounds)):
        rows = select(daemon.dumps, sym=sym)
        assert [total(rows, field) for field in ("samples", "cache.l1", "memory.ram")] \
            == [2 * each, 33 * each, 250 * each]
    assert total(daemon.dumps) == 2 * 2 * (4 + 5) * rounds
