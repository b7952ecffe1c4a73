# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Names in C++, Rust, Go and code that is compiled as it runs."""
import os
import pathlib
import signal

import pytest

from binaries import PROGRAMS, build, faults, tool
from harness import parse_dumps, select, total, wait_for, workload

GO_MODES = {
    "fixed": ["-ldflags=-s -w"],
    "pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "external": ["-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"],
}
# The command is PID 1 of a namespace with a /tmp of its own, and ends when unshare does.
CONTAINED = ["unshare", "--pid", "--mount", "--kill-child", "sh", "-c",
             'exec 3<"$0" && mount -t tmpfs none /tmp && cd /tmp && exec /proc/self/fd/3 "$@"']


def test_cpp(memlens, tmp_path):
    program = build(tmp_path / "program", source="touch.cpp", compiler="g++")
    assert total(select(faults(memlens, program), sym="shop::Cart<char>::fill")) >= 500


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["legacy", "v0"])
def test_rust(memlens, tmp_path, flags):
    tool("/usr/bin/rustc", "-O", *flags, PROGRAMS / "touch.rs", "-o", tmp_path / "program")
    assert total(select(faults(memlens, tmp_path / "program"), sym="touch::shop::fill")) >= 500


@pytest.fixture(scope="module", params=GO_MODES)
def go_program(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "program"
    cache = tmp_path_factory.getbasetemp() / "go-cache"
    tool("/usr/bin/go", "build", *GO_MODES[request.param], "-o", program, PROGRAMS / "touch.go",
         env={"PATH": os.defpath, "GOCACHE": str(cache), "GOPATH": str(cache)})
    return program


def test_stripped_go(memlens, go_program):
    assert ".symtab" not in tool("readelf", "--sections", go_program)
    assert total(select(faults(memlens, go_program), sym="main.(*cart).fill")) >= 500


class Watched:
    """A contained runtime under the timer."""

    def __init__(self, memlens, spawn, log, *command):
        outer = spawn(*CONTAINED, *command).pid
        children = pathlib.Path(f"/proc/{outer}/task/{outer}/children")
        self.pid = int(wait_for(children.read_text, "the runtime to start"))
        self.log = log
        log.touch()
        memlens.start("run", "--source", "timer", "--freq", "997", "--interval", "0.1", "-s", "sym",
                      "--format", "json", "-p", self.pid, "-o", log)

    def names(self):
        finished = self.log.read_text().rpartition("\n")[0]
        return {row["keys"]["sym"] for row in select(parse_dumps(finished))}


def test_a_growing_map_in_another_namespace(memlens, spawn, tmp_path):
    jit = Watched(memlens, spawn, tmp_path / "log", workload("toyjit"))
    wait_for(lambda: "first loop" in jit.names(), "the first name")
    os.kill(jit.pid, signal.SIGUSR1)
    wait_for(lambda: "second loop" in jit.names(), "the name that was added")
    assert "sec" not in jit.names()


def test_node(memlens, spawn, tmp_path):
    node = Watched(memlens, spawn, tmp_path / "log", "/usr/bin/node", "--perf-basic-prof", "-e",
                   (PROGRAMS / "spin.js").read_text())
    wait_for(lambda: any("spinInJavaScript" in name for name in node.names()), "the function")
