# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What waits for RAM is shown to, and nothing else is."""
import pytest

from harness import select, total, workload

pytestmark = pytest.mark.alone


def profile(memlens, loop, seconds, keys="sym"):
    return memlens.dumps("run", "--source", "timer", "--max-cpu", 0, "-s", keys, "-m", "Bounds",
                         "--", workload("blame"), loop, seconds)


def test_slow_arithmetic_on_cached_data_is_not_ram_bound(memlens):
    found, = select(profile(memlens, "divide", 0.6), sym="divide")
    assert found["metrics"]["ram_bound"] < 10 < 50 < found["metrics"]["memory_bound"]


def test_a_call_keeps_the_wait_for_its_pointer(memlens):
    dumps = profile(memlens, "dispatch", 1.2)
    found, = select(dumps, sym="dispatch")
    assert found["metrics"]["ram_bound"] > 50, found
    assert found["samples"] > 2 * total(select(dumps, sym="on_odd") + select(dumps, sym="on_even"))


def test_of_several_stores_only_one_goes_to_ram(memlens):
    dumps = profile(memlens, "stamp", 1.2, "sym,data_sym")
    far, near = (select(dumps, sym="stamp", data_sym=name) for name in ("handlers", "tallies"))
    assert total(far, "level.ram") > 0.6 * total(far, "cost"), far
    assert total(near, "level.ram") <= 0.1 * total(near, "cost"), near
