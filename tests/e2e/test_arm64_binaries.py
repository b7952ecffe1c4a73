# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Programs and recordings from arm64, read on whatever machine this is."""
import functools
import re
import struct
import subprocess

import pytest

import arm64_tools
import programs
from arm64_tools import NATIVE, functions
from binaries import UNKNOWN, names
from perfdata import CONTEXT_USER, L1_LOAD, Event, file_form, words
from test_types import EXPECTED, FOLDED

SIGNED = "-mbranch-protection=standard"
ALL_REGISTERS, LINK_REGISTER, VECTOR_LENGTH = 2**33 - 1, 1 << 30, 1 << 46
STACKS = {"main;variable;large;leaf", "main;variable;large", "main;pair_at_bottom;leaf",
          "main;bare_leaf", "main;signalled;restorer;on_illegal;leaf"}
UNDESCRIBED = "main;through_undescribed;undescribed;leaf"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return functools.cache(lambda source, flags: arm64_tools.build(
        tmp_path_factory.mktemp("arm64") / "program", source, *flags.split()))


def members(memlens, program):
    """What each touch_NAME stores to, beside its stack."""
    stores = [(name[6:], address) for name, lines in functions(program).items()
              for address, text in lines
              if name.startswith("touch_") and re.match(r"st(?!.*\[(sp|x29, #-))", text)]
    found = {}
    for (name, _), field in zip(stores, names(memlens, program, [s[1] for s in stores],
                                              key="data_field")):
        found.setdefault(name.split(".")[0], set()).add(field)
    return found


def check_members(found):
    for name, (_, field) in FOLDED.items():
        assert found.pop(name) <= {field, UNKNOWN}, name
    assert found.pop("switched") == {"order.id", "book.length", "book.cells"}
    assert found == {name: {field} for name, (_, field) in EXPECTED["c"].items()
                     if name != "switched"}


@pytest.mark.parametrize("flags", ["-O2", "-O0", f"-O1 -no-pie -fno-pie {SIGNED}"])
def test_members_are_named_and_nothing_is_guessed(memlens, compiled, flags):
    check_members(members(memlens, compiled("types.c", flags)))


def test_pairs_and_globals_that_share_an_anchor(memlens, compiled):
    assert members(memlens, compiled("types_arm64.c", "-O2 -mglobal-merge")) == {
        "anchor": {"first.b", "second.d", "third.f"}, "pair": {"first.a", "second.c"},
        "product": {"third.f"}, "either_global": {UNKNOWN}}


@pytest.mark.parametrize("flags", ["-O1", f"-O1 {SIGNED} -Wl,-z,force-bti,-z,pac-plt"])
def test_plt_stubs_are_named(memlens, compiled, flags):
    program = compiled("types.c", flags)
    stubs = [(name, address) for name, lines in functions(program).items()
             for address, _ in lines[:4] if name.endswith("@plt")]
    assert len(stubs) > 12
    assert names(memlens, program, [stub[1] for stub in stubs]) == [stub[0] for stub in stubs]


def test_mapping_symbols_name_nothing(memlens, compiled):
    program = compiled("types_arm64.c", "-O2 -mglobal-merge")
    start = functions(program)["unsized"][0][0]
    assert names(memlens, program, [start, start + 4, start + 8]) == ["unsized"] * 3


def test_listing(memlens, compiled, tmp_path):
    program = compiled("types_arm64.c", "-O2 -mglobal-merge")
    load = functions(program)["listed"][0][0]
    path = programs.record(tmp_path / "perf.data", [
        (program, load - text_shift(program), programs.LOADS, L1_LOAD, 5)])
    text = memlens.run("annotate", "listed", path).stdout
    assert re.search(r"100\.00%.*ldp x1, x2, \[x0, #0x10\]\n.*ldaddal w1, w2, \[x0\]\n"
                     r".*casp x2, x4, \[sp\]\n.*\.inst 0xa400a020 // load, base x1\n"
                     r".*bti j\n.*paciasp\n.*retab\n", text), text


def segment(program):
    """The offset in the file, the address and the size of the code."""
    listing = subprocess.check_output(["readelf", "-lW", program], text=True)
    return [int(field, 16) for field in
            re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", listing).groups()]


def text_shift(program):
    offset, address, _ = segment(program)
    return address - offset


def snapshots(program, *arguments):
    """The registers and the stack at each stop of frames_arm64.c."""
    emulator = [] if NATIVE else ["qemu-aarch64", "-cpu", "max,pauth-impdef=on"]
    output = subprocess.check_output([*emulator, program, *arguments], timeout=60)
    while output:
        *registers, size = struct.unpack_from("<34Q", output)
        yield registers, output[34 * 8:][:size]
        output = output[34 * 8 + size:]


def stacks(memlens, program, fields, mask, samples, page=4096):
    event = Event("cycles", f"ip tid time period callchain {fields}")
    event.attr = event.attr[:80] + words(mask) + event.attr[88:]
    offset, address, size = segment(program)
    slack = offset % page
    mapping = struct.pack("<II", 7, 7) + words(address - slack, size + slack, offset - slack)
    path = program.with_name("perf.data")
    path.write_bytes(file_form([event], [
        event.other(1, mapping + bytes(program).ljust(512, b"\0"), time=0),
        *(event.sample(**sample) for sample in samples)]))
    text = memlens.run("report", "--format", "folded", path).stdout
    return {line.split()[0] for line in text.splitlines()}


@pytest.mark.parametrize("flags, mask, page", [
    ("-O2 -fomit-frame-pointer", ALL_REGISTERS, 4096),
    (f"-O2 {SIGNED}", ALL_REGISTERS | VECTOR_LENGTH, 65536),
    ("-O0 -mbranch-protection=pac-ret+leaf+b-key", ALL_REGISTERS, 16384)])
def test_copies_of_stacks_are_unwound(memlens, compiled, flags, mask, page):
    program = compiled("frames_arm64.c", f"-static {flags}")
    chained = [] if "omit" in flags else [UNDESCRIBED]
    found = stacks(memlens, program, "regs_user stack_user", mask, [
        dict(ip=registers[32], callchain=words(0),
             regs_user=words(2, *registers, *[8] * (mask >> 46)),
             stack_user=words(len(stack)) + stack + words(len(stack)))
        for registers, stack in snapshots(program, *chained)], page)
    assert all(";_start;" in f";{stack}" for stack in found), found
    assert {stack[stack.index(";main;") + 1:] for stack in found} == {*STACKS, *chained}


def test_the_link_register_gives_the_caller_of_a_leaf(memlens, compiled):
    """A leaf has no frame record, so `perf record -g` adds that register to the kernel's chain."""
    def chain(registers, stack):
        frame = registers[29] - registers[31]
        while 0 <= frame < len(stack):
            next_frame, address = struct.unpack_from("<QQ", stack, frame)
            yield address % 2**48
            frame = next_frame - registers[31]

    program = compiled("frames_arm64.c", f"-static -O2 {SIGNED}")
    found = stacks(memlens, program, "regs_user", LINK_REGISTER, [
        dict(ip=registers[32], regs_user=words(2, registers[30]),
             callchain=words(len(frames) + 2, CONTEXT_USER, registers[32], *frames))
        for registers, stack in list(snapshots(program))[:2]
        for frames in [list(chain(registers, stack))]])
    assert {stack[stack.index(";main;") + 1:] for stack in found} == {
        "main;variable;large;leaf", "main;variable;large"}
