# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs the programs that deploy memlens."""
import json
import subprocess

from harness import ROOT

DEPLOY = ROOT / "deploy"


def run(*argv, **kwargs):
    return subprocess.run([str(word) for word in argv], capture_output=True, text=True, **kwargs)


def output(*argv, **kwargs):
    result = run(*argv, **kwargs)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compose_service():
    return json.loads(output("docker-compose", "-f", DEPLOY / "compose.yaml", "config",
                             "--format", "json"))["services"]["memlens"]
