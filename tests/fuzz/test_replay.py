# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A short, seeded run of every fuzz target. `make fuzz` runs them for longer."""
import os
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT

FUZZ = ROOT / "tests/fuzz"
TARGETS = sorted(path.name.removesuffix("_fuzz.c") for path in FUZZ.glob("*_fuzz.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_fuzz(target, tmp_path):
    corpus, seeds = tmp_path / "corpus", FUZZ / "seeds" / target
    corpus.mkdir()
    if seeds.is_dir():
        shutil.copytree(seeds, corpus, dirs_exist_ok=True)
    if seeds.with_suffix(".sh").exists():
        subprocess.run([seeds.with_suffix(".sh"), corpus], cwd=ROOT, check=True)
    seconds = os.environ.get("FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=2000"]
    result = subprocess.run(
        [BUILD / f"fuzz/tests/fuzz/{target}_fuzz", *length, "-timeout=25", "-close_fd_mask=3",
         f"-artifact_prefix={BUILD}/fuzz/{target}-", corpus],
        stderr=subprocess.PIPE, errors="replace", cwd=tmp_path)
    assert result.returncode == 0, result.stderr[-6000:]
    assert "\nDone " in result.stderr
    print(target, result.stderr.splitlines()[-1])
