# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The two ways in which a breakpoint could hold up a thread on arm64."""
import pytest

ALL_HITS = 50
# By number, the instructions at which a breakpoint fails the store-exclusive.
FATAL = {("add", place) for place in (2, 3, 4)} | {("swap", place) for place in (2, 3, 4, 7, 8, 9)}


def probing_line(guest):
    return guest.run("memlens doctor | grep -A1 '^.. *probing'").stdout


@pytest.mark.brief
def test_no_breakpoint_lands_in_an_exclusive_sequence(guest):
    lines = [line.split() for line in guest.run("probe_exclusive").stdout.splitlines()]
    hits = {choice: {(function, int(place)): int(count)
                     for how, function, place, count in lines if how == choice}
            for choice in ("forced", "after", "on")}
    assert {place for place, count in hits["forced"].items() if count == ALL_HITS} == FATAL
    assert hits["after"] == hits["on"] == {("add", 0): 1, ("swap", 0): 1}


def test_a_kernel_that_does_not_step_is_found_out(guest):
    guest.load("nostep")
    try:
        line = probing_line(guest)
    finally:
        guest.run("rmmod nostep")
    assert line.startswith("no ") and "does not step over" in line and "6.1.55" in line


def test_a_kernel_that_steps_gets_as_far_as_timing_the_caches(guest):
    assert "as under emulation" in probing_line(guest)
