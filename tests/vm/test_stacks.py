# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Each kernel's verifier takes the unwinder. Only tables lead through the C library to _start."""
import re

import pytest


@pytest.mark.parametrize("options", ["--source timer -s sym,data_object", "--source timer,faults"])
def test_software_events_are_unwound_by_tables(guest, options):
    folded = guest.run(f"memlens run {options} --max-cpu 0 --freq 199 --format folded "
                       "-- patterns chase 2").stdout
    assert re.search(r"(^|;)_start;[^;]+;[^;]+;main[; ]", folded, re.M), folded
