# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The arm64 decoder against llvm-objdump, and the recipes and probes that come of it."""
import collections
import random
import re
import subprocess
from array import array

import pytest

from arm64_tools import LIBRARIES, objdump
from binaries import PROGRAMS, tool
from harness import BUILD, ROOT

BASE = 0x10000000  # where decode_arm64.c has the code
LOAD, STORE, LOAD_STORE, PREFETCH, _, NONE, OTHER = range(7)
UPDATES = "(add|clr|eor|set|[su]m(ax|in))"
ATOMIC = re.compile(rf"cas|swp|(ld|st){UPDATES}|(ld|st)[al]?x")
OPS = [(rf"cas|swp|cpy|(ld|st){UPDATES}", LOAD_STORE), ("ld", LOAD), ("prf", PREFETCH),
       (r"st|setg?[pme]|dc g?z?va", STORE), ("", NONE)]
OPERAND = re.compile(r"\[(x\d+|sp|z\d+\.\w)(?:, #(-?\d+)(, mul vl)?"
                     r"|, (\w+(?:\.\w)?)(?:, (\w+)(?: #(\d))?)?)?\](!|, #-?\d+|, x\d+)?")
WRITES_NOTHING = re.compile(r"st|c?cm[pn]|tst|[ct]bn?z|b|ret|prf|cterm|rmif|setf|wf")
WIDTHS = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
Sample = collections.namedtuple("Sample", "has_recipe updates probed chases sibling")


@pytest.fixture(scope="module")
def decode(tmp_path_factory):
    program = tmp_path_factory.mktemp("decoder") / "decode"
    tool("gcc", "-O1", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", "-o", program,
         PROGRAMS / "decode_arm64.c", BUILD / "libmemlens.a", "-lZydis", "-lcapstone", "-lxxhash")

    def run(mode, words):
        return subprocess.run([program, mode], input=bytes(words), check=True,
                              stdout=subprocess.PIPE).stdout.splitlines()
    return run


def words_of(path, folder):
    tool("llvm-objcopy", "-O", "binary", "--only-section=.text", path, folder / "text")
    return array("I", (folder / "text").read_bytes())


def disassemble(words, folder):
    """The mnemonic and operands of each word, by llvm-objdump."""
    (folder / "words").write_bytes(words)
    tool("llvm-objcopy", "-I", "binary", "-O", "elf64-littleaarch64", "--strip-all",
         "--rename-section=.data=.text,code,alloc,contents", folder / "words", folder / "words.o")
    return re.findall(r"^ +\w+: +\t(\S+)\t?(.*)", objdump(folder / "words.o"), re.M)


def number(register):
    return 31 if register.endswith("sp") else None if "z" in register else int(register[1:])


def value(register):
    """As in decode_arm64.c."""
    n = number(register)
    return 0 if n is None else 0x0500000180000000 + 0x100001 * n * (n + 3)


def signed(integer, bits):
    return (integer + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def named_address(operands):
    return signed(BASE + int(re.search(r"0x\w+", operands)[0], 16), 64)


def addresses(name, operands):
    """From the registers of value(): if they are those before, and if they are those after."""
    if name == "dc":
        return (-1 if "xzr" in operands else signed(value(operands.split()[1]), 56),) * 2
    if name.startswith(("cpy", "set", "ldra")):
        return -1, -1
    match = OPERAND.search(operands)
    if not match:
        return (named_address(operands),) * 2
    base, offset, in_vectors, index, extension, shift, back = match.groups()
    if in_vectors or "." in match[0]:
        return -1, -1
    added = value(index or "xzr")
    added = {"uxtw": added % 2**32, "sxtw": signed(added, 32)}.get(extension, added)
    before = signed(value(base) + int(offset or 0) + (added << int(shift or 0)), 56)
    if not back:
        return before, before
    return before, -1 if "x" in back else before - int(offset or 0 if back == "!" else back[3:])


def size(name, operands):
    """None where the text does not simply tell."""
    if re.match(r"prf|dc|cpy|set|\w*(g[mp]?|64b\w*)$", name) or re.match(r"{? ?[zp]", operands):
        return None
    if operands[0] == "{":
        lanes = re.findall(r"v\d+\.(\d*)(\w)", operands)
        return sum((1 if name[-1] == "r" else int(n or 1)) * WIDTHS[kind] for n, kind in lanes)
    operands = operands.split(", ", 1)[1] if re.match("stl?x", name) else operands
    each = WIDTHS[name[-1]] if name[-1] in "bhw" and name != "ldrab" else WIDTHS[operands[0]]
    return each * (2 if re.match(r"casp|(ld|st)(n|[al]?x)?p(sw)?$", name) else 1)


def written(name, operands):
    """The general registers that it is sure to write, apart from write-back."""
    first, second = (operands.split(", ") + [""])[:2]
    if re.match(rf"swp|ld{UPDATES}", name):
        registers = [second]
    elif re.match(r"casp|ld(n|a?x)?p(sw)?$", name):
        registers = [first, second]
    else:
        registers = [first] if re.match("stl?x", name) or not WRITES_NOTHING.match(
            name.replace("bic", "and").replace("bf", "f")) else []
    return {number(r) for r in registers if re.fullmatch(r"[wx]\d+|w?sp", r)}


def check(line, decoded):
    name, operands = line
    op, touched, atomic, before, after, writes, target = map(int, decoded.split())
    operands = operands.partition("//")[0].strip()
    if name in ("dc", "ic", "at", "sys") and op == OTHER and "zva" not in operands:
        return NONE
    assert op == next(op for pattern, op in OPS if re.match(pattern, f"{name} {operands}")), line
    changed = written(name, operands)
    assert all(writes >> register & 1 for register in changed), line
    if re.fullmatch(r"b|bc?\.\w+|[ct]bn?z", name):
        assert target == named_address(operands), line
    if op == NONE:
        return op
    assert atomic == bool(ATOMIC.match(name)), line
    assert size(name, operands) in (touched, None), line
    expected = addresses(name, operands)
    used = {number(r) for r in re.findall(r"[wx]\d+|sp", "".join(re.findall(r"\[.*?\]", operands)))}
    assert before == expected[0], line
    assert after == (-1 if changed & used else expected[1]) or "64b" in name and after == -1, line
    return op


def compare(decode, words, folder):
    """Returns the mnemonics of the accesses."""
    pairs = zip(disassemble(words, folder), decode("operations", words), strict=True)
    return {line[0] for line, decoded in pairs
            if line[0] != "<unknown>" and check(line, decoded) != NONE}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return [words_of(library, tmp_path_factory.mktemp("text")) for library in LIBRARIES]


def test_all_of_libc_and_libstdcxx(decode, libraries, tmp_path):
    assert all(len(words) > 200000 for words in libraries)
    names = compare(decode, array("I", sorted(set().union(*libraries))), tmp_path)
    assert names >= {"ldp", "ld1b", "st1b", "casa", "ldaddal", "swpl", "stlxr", "stg", "dc", "prfm"}


def test_random_words(decode, tmp_path):
    """A third each of any kind, of loads and stores, and of those of SVE."""
    bits = random.Random(1).getrandbits
    words = [bits(32) & ~mask | fixed for _ in range(15000)
             for mask, fixed in ((0, 0), (0x0a000000, 0x08000000), (0x9e000000, 0x84000000))]
    assert len(compare(decode, array("I", words), tmp_path)) > 250


@pytest.fixture
def samples(decode, tmp_path):
    """What a timer's sample at each instruction comes to."""
    def run(text):
        tool("llvm-mc", "-triple=aarch64", "-filetype=obj", "-o", tmp_path / "code.o",
             input=text.replace(";", "\n"))
        return [Sample(*map(int, line.split()))
                for line in decode("samples", words_of(tmp_path / "code.o", tmp_path))]
    return run


@pytest.mark.parametrize("text, has_recipe", [
    ("ldr x1, [x0], #8; nop; ret", True),
    ("ldr x0, [x0]; nop; ret", False),
    ("ldr x1, [x0]; 1: nop; cbz x2, 1b; ret", False),
    ("ldr x1, [x0]; bti j; ret", False),
    ("ldr x1, [x0]; nop; br x16", True),
    ("ldr x1, [x0]; nop; sub sp, sp, #16; br x3", False)])
def test_an_address_needs_its_registers_and_one_way_in(samples, text, has_recipe):
    assert samples(text)[1].has_recipe == has_recipe


def test_the_cases_of_a_switch_are_ways_in(samples):
    found = samples("""0: ldr x5, [x6]; ldr x5, [x6]; 1: ldr x5, [x6]; ldr x5, [x6];
        cmp w0, #1; b.hi 0b; adr x1, 3f; ldrb w2, [x1, w0, uxtw]; adr x3, 2f;
        add x2, x3, w2, sxtb #2; br x2; 2: ret; 3: .byte (1b - 2b) / 4, 0, (0b + 4 - 2b) / 4, 0""")
    assert [sample.has_recipe for sample in found[1:4]] == [1, 0, 1]


def test_a_table_whose_address_was_spilled_is_not_guessed(samples):
    text = """adr x1, 2f; ldr x5, [x6]; SET; ldrb w2, [x1, w0, uxtw]; adr x3, 1f;
        add x2, x3, w2, sxtb #2; br x2; 1: ret; 2: .byte 0, 0, 0, 0"""
    assert samples(text.replace("SET", "nop"))[2].has_recipe
    assert not samples(text.replace("SET", "ldr x1, [sp, #8]"))[2].has_recipe


def test_a_load_that_is_written_back_is_an_update(samples):
    assert samples("ldr x1, [x0], #8; add x1, x1, #1; stur x1, [x0, #-8]; ret")[1].updates
    assert not samples("ldr x1, [x0], #8; add x1, x1, #1; str x1, [x0]; ret")[1].updates


def test_probes_tell_a_chase_from_a_stream(samples):
    assert samples("1: ldp x1, x0, [x0]; cbnz x0, 1b; ret")[1][2:4] == (0, 1)
    stream = samples("1: ldr x1, [x0], #64; ldr x2, [x0], #64; subs x3, x3, #1; b.ne 1b; ret")
    assert stream[2][2:] == (0, 0, 64)


# Each instruction with a "@" runs while the monitor must hold.
@pytest.mark.parametrize("text", [
    "1: @ldxr x1, [x0]; @add x1, x1, #1; @stxr w2, x1, [x0]; cbnz w2, 1b",
    "1: @ldaxp x1, x2, [x0]; @ldr x4, [x5]; @stlxp w3, x4, x2, [x0]; cbnz w3, 1b",
    "1: @ldaxrb w1, [x0]; @cbnz w1, 2f; @str x4, [x5]; @stxrb w2, w3, [x0]; cbnz w2, 1b; 2: nop",
    # A block that lies far before the load, and one that only a computed jump leads on from.
    "b 1f; 2: @ldr x4, [x5]; @b 3f; " + "nop; " * 80
    + "1: @ldxr x1, [x0]; @b 2b; 3: @stxr w2, x4, [x0]; cbnz w2, 1b",
    "3: @stxr w2, x4, [x0]; cbz w2, 4f; @ldxr x1, [x0]; @ldr x4, [x5]; @br x9; 4: clrex"])
def test_no_probe_in_an_exclusive_sequence(samples, text):
    text = f"ldr x7, [x8]; nop; ret; {text}; ldr x7, [x8]; nop; ret"
    inside = {i for i, instruction in enumerate(text.split(";")) if "@" in instruction}
    probed = {sample.probed for sample in samples(text.replace("@", ""))}
    assert not probed & inside
    assert probed >= {0, text.count(";") - 2}


def test_no_probe_in_the_exclusive_sequences_of_the_libraries(decode, libraries):
    load_exclusive, store_exclusive, mask = 0x08400000, 0x08000000, 0x3fe00000
    for words in libraries:
        loads = [i for i, word in enumerate(words) if word & mask == load_exclusive]
        assert loads
        for load in loads:
            around = words[load - 16:load + 32]
            store = next(i for i in range(16, 48) if around[i] & mask == store_exclusive)
            probed = {int(line.split()[2]) for line in decode("samples", around)}
            assert not probed & set(range(16, store + 1))
