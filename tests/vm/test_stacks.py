# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Each kernel's verifier takes the unwinder. Only tables lead through the C library to _start."""
from rig import access, accesses, profile


def outermost(dumps, event):
    return {tuple(stack["frames"][-4:]) for dump in dumps if dump["event"] == event
            for row in dump["rows"] for stack in row.get("stacks", [])}


def test_software_events_are_unwound_by_tables(guest):
    """It faults only at its start, so it runs again once the tables have come."""
    dumps = profile(guest, "skylake", "--source timer,faults --max-cpu 0 --freq 199 -g -s comm",
                    "sh -c 'patterns chase 2; patterns chase 1'")
    for event in ("cpu-clock", "page-faults"):
        ends = outermost(dumps, event)
        assert any(end[0] == "main" and end[-1] == "_start" for end in ends), (event, ends)


def test_a_precise_event_is_unwound_by_tables_in_its_nmi(guest):
    dumps = profile(guest, "skylake", "--period 1 --max-cpu 0 -g -s comm",
                    accesses(access(count=1, nmi=True), rounds=100, pause_us=20000))
    assert any("work" in end and end[-1] != "[incomplete]" for end in outermost(dumps, "mem-loads"))
