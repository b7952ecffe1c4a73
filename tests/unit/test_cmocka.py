# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs each cmocka program, as shipped and under ASan and UBSan."""
import os
import subprocess

import pytest

from harness import ROOT, SANITIZER_ENV, VARIANTS

ALONE = ("bursts_test", "sampler_test")
PROGRAMS = [pytest.param(path.stem, marks=pytest.mark.alone if path.stem in ALONE else ())
            for path in sorted((ROOT / "tests/unit").glob("*_test.c"))]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program, variant):
    result = subprocess.run([VARIANTS[variant] / "tests/unit" / program], cwd=ROOT, timeout=120,
                            env={**os.environ, **SANITIZER_ENV}, errors="replace",
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0 and "[       OK ]" in result.stdout, result.stdout
    if "[  SKIPPED ]" in result.stdout:
        pytest.skip(result.stdout[result.stdout.index("[  SKIPPED ]"):])
