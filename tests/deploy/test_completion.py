# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The bash completion, which reads the binary's help and lists."""
import pytest

from harness import BUILD
from tools import DEPLOY, output

COMPLETE = f"""
    source /usr/share/bash-completion/bash_completion
    source "{DEPLOY}/memlens.bash"
    COMP_LINE="memlens $1" COMP_POINT=${{#COMP_LINE}}
    read -ra COMP_WORDS <<<"${{COMP_LINE//=/ = }}"
    COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
    _memlens memlens
    echo "${{COMPREPLY[@]}}"
"""


@pytest.mark.parametrize("typed,offered", [
    ("re", "report"),
    ("run --ld", "--ldlat"),
    ("run --source=t", "timer"),
    ("report -s comm,data_o", "comm,data_object comm,data_offset"),
    ("report -F +dt", "+dtlb"),
    ("report -m avg", "avg_latency"),
    ("report compose.y", "compose.yaml"),
    ("list k", "keys"),
])
def test_completion(typed, offered):
    assert output("bash", "-c", COMPLETE, "bash", typed, cwd=DEPLOY,
                  env={"PATH": f"{BUILD}:/usr/bin:/bin"}).strip() == offered
