# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""User stacks of code without frame pointers."""
import collections
import pathlib
import re
import subprocess

import pytest

from bpf_maps import keys_of, maps_of
from harness import parse_dumps, total, wait_for
from programs import build

pytestmark = pytest.mark.alone
PROGRAMS = pathlib.Path(__file__).parent / "programs"
FLAGS = ("-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-ipa-icf", "-fno-ipa-cp")
TIMER = ("--source", "timer", "--freq", 2999, "--max-cpu", 0, "-g", "-s", "comm")
# The C library's own functions have names only where its debug file is installed.
MAIN = "_start;[^;]+;[^;]+;main"
CHAINS = {
    "realigned;.*spin": f"{MAIN};realigned;variable;large;spin",
    "handler;spin": f"{MAIN};signalled(;[^;]+){{3,4}};handler;spin",
    "in_vdso;.*;": f"{MAIN};in_vdso;.*;.*",
    "getppid;entry_SYSCALL": f"{MAIN};in_kernel;[^;]*getppid;entry_SYSCALL.*",
    "through_jit;.*spin": f"{MAIN};through_jit;[^;]+;spin",
    "switched;spin": f"{MAIN};switched;spin",
    "thread;spin": "[^;]+;[^;]+;thread;spin",
    "deep;spin": r"\[incomplete\](;deep){126};spin",
    "undescribed;spin": r"\[incomplete\];undescribed;spin",
}


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return build(tmp_path_factory.mktemp("frames") / "frames", PROGRAMS / "frames.c", *FLAGS)


def stacks_of(dumps):
    """Samples by stack, spelt from the outermost frame in."""
    stacks = collections.Counter()
    for dump in dumps:
        for row in dump["rows"]:
            for stack in row.get("stacks", []):
                stacks[";".join(reversed(stack["frames"]))] += stack["samples"]
    return stacks


def count(stacks, pattern):
    return sum(samples for stack, samples in stacks.items() if re.search(pattern, stack))


def check_most(stacks, among, whole):
    """The first samples come before their tables, and on a busy machine those are many."""
    right = count(stacks, f"^{whole}($|;asm_)")
    assert right >= max(3, count(stacks, among) / 2), (whole, stacks.most_common(40))


def test_every_kind_of_frame_is_unwound_or_marked(memlens, frames):
    dumps = memlens.dumps("run", *TIMER, "--", frames, 1.2)
    stacks = stacks_of(dumps)
    for among, whole in CHAINS.items():
        check_most(stacks, among, whole)
    counters = collections.Counter(dumps[0]["counters"])
    assert counters["stack_cut"] >= count(stacks, "(;deep){126}")
    assert counters["stack_incomplete"] == count(stacks, r"^\[incomplete")
    # A stack without the mark has passed over no frame.
    assert not count(stacks, "^_start.*(?<!main;realigned;variable;)large;spin")


def test_data_is_not_taken_for_frames_while_a_table_is_missing(memlens, tmp_path):
    program = build(tmp_path / "false_chain", PROGRAMS / "false_chain.c", *FLAGS)
    stacks = stacks_of(memlens.dumps("run", *TIMER, "--freq", 20_000, "--", program))
    assert count(stacks, "main$") and not count(stacks, r"\[unknown\];main"), stacks


def test_a_rule_may_read_below_the_stack_pointer(memlens, tmp_path):
    program = build(tmp_path / "red_zone", PROGRAMS / "red_zone.c", *FLAGS)
    check_most(stacks_of(memlens.dumps("run", *TIMER, "--", program)), "below", f"{MAIN};below")


def test_faults_are_unwound(memlens, frames):
    stacks = stacks_of(memlens.dumps("run", "--source", "faults", "--period", 7, "-g", "-s", "comm",
                                     "--", frames, 0.6))
    check_most(stacks, "faulting$", f"{MAIN};faulting")


def test_stacks_pass_through_lazy_binding(memlens, frames):
    stacks = stacks_of(memlens.dumps("run", *TIMER, "--", "env", "LD_BIND_NOT=1", frames, 0.6))
    check_most(stacks, "in_vdso;.*;.*;", f"{MAIN};in_vdso;.*;.*;.*")


def test_a_library_does_not_inherit_the_table_of_the_one_it_replaces(memlens, frames, tmp_path):
    libraries = []
    for name, size in (("small", 40), ("big", 104)):
        (tmp_path / "visit.c").write_text(
            f"__attribute__((noinline)) static void {name}(void (*f)(void))"
            f"{{ volatile char bytes[{size}]; bytes[0] = 0; f(); }}"
            f"void visit(void (*f)(void)) {{ {name}(f); }}")
        libraries.append(build(tmp_path / f"{name}.so", tmp_path / "visit.c", "-shared", *FLAGS))
    # The new mapping is noticed at the next drain, and each interval ends with one.
    stacks = stacks_of(memlens.dumps("run", *TIMER, "--interval", 0.1, "--", frames, 0.5,
                                     *libraries))
    check_most(stacks, "small;spin", f"{MAIN};visit;small;spin")
    check_most(stacks, "big;spin", f"{MAIN};visit;big;spin")


def test_tables_exist_only_with_stacks_and_go_with_their_code(memlens, spawn, tmp_path):
    """It is static, so that no other process keeps any of its code."""
    program = build(tmp_path / "frames", PROGRAMS / "frames.c", "-static", *FLAGS)
    idle, busy = spawn("sleep", 100), spawn(program, 100)
    options = ("run", "--source", "timer", "--interval", "200ms", "--format", "json", "-p",
               f"{idle.pid},{busy.pid}")
    plain, agent = memlens.start(*options), memlens.start(*options, "-g")
    assert plain.stdout.readline() and not any("unwind" in name for name in maps_of(plain))
    plain.terminate()
    wait_for(lambda: count(stacks_of(parse_dumps(agent.stdout.readline())), "^_start.*;large"),
             "whole stacks")
    maps = maps_of(agent)

    def entries(name):
        return len(keys_of(maps[name]))

    # One request, of 64 pages, can make the first stack whole.
    wait_for(lambda: agent.stdout.readline() and entries("unwind_pages") > 64, "a second request")
    assert entries("unwind_procs")
    busy.kill()
    busy.wait()
    # The vDSO's pages stay.
    wait_for(lambda: total(parse_dumps(agent.stdout.readline())) == 0
             and not entries("unwind_procs") and entries("unwind_pages") <= 64, "the tables to go")


def test_the_stack_copies_of_a_recording_are_unwound_alike(memlens, frames, tmp_path):
    subprocess.run(["perf", "record", "-qN", "-e", "cpu-clock", "-F", "2999", "--call-graph",
                    "dwarf,16384", "-o", tmp_path / "data", frames, "0.5"], check=True)
    dumps = memlens.dumps("report", "-g", "-s", "comm", tmp_path / "data")
    stacks = stacks_of(dumps)
    # The copy holds neither a large frame nor the stack that a handler has left.
    for among, whole in {**CHAINS, "deep;spin": f"{MAIN}(;deep){{201}};spin",
                         "large;spin": r"\[incomplete\];large;spin",
                         "handler;spin": r"\[incomplete\];.*;handler;spin"}.items():
        if not among.startswith("realigned"):
            assert count(stacks, f"^{whole}($|;asm_)") >= 0.9 * count(stacks, among) > 0, whole
    assert dumps[0]["counters"]["stack_incomplete"] == count(stacks, r"^\[incomplete")
