# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Names from ELF files: layouts, debug files, DWARF, and files that are huge or damaged."""
import collections
import os
import random
import re
import struct

import pytest

from binaries import PROGRAMS, UNKNOWN, addresses, build, faults, names, recording, tool
from harness import parse_dumps, select, total

LAYOUTS = {
    "bfd": "",
    "gold": "-fuse-ld=gold",
    "lld": "-fuse-ld=lld",
    "fixed": "-no-pie -fno-pic",
    "shared-page": "-Wl,-z,noseparate-code",
    "ibt": "-fcf-protection -Wl,-z,ibtplt",
    "32-bit": "-m32",
    "32-bit-fixed": "-m32 -no-pie -fno-pic",
    "static": "-static",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_named(memlens, tmp_path, layout):
    dumps = faults(memlens, build(tmp_path / "program", *LAYOUTS[layout].split()))
    assert total(select(dumps, dso="program", sym="touch_pages")) >= 500


def test_vdso_is_named(memlens, tmp_path):
    dumps = faults(memlens, build(tmp_path / "program"))
    assert total(select(dumps, dso="[vdso]", sym="__vdso_time")) >= 100


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "static"])
def test_plt_stubs_agree_with_objdump(memlens, tmp_path, layout):
    program = build(tmp_path / "program", "-s", *LAYOUTS[layout].split())
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", tool("objdump", "-d", program), re.M)
    assert "mmap@plt" in [name for _, name in stubs]
    assert names(memlens, program, [int(at, 16) + 5 for at, _ in stubs]) == [n for _, n in stubs]


@pytest.mark.parametrize("flags", ["", "-m32", "-m32 -no-pie -fno-pic", "-Wl,-z,now"])
def test_plt_stubs_of_mold_are_named_when_stripped(memlens, tmp_path, flags):
    program = build(tmp_path / "program", "-fuse-ld=mold", *flags.split())
    stubs = re.findall(r"^(\w+) . (\w+)\$plt$", tool("nm", program), re.M)
    assert "mmap" in [name for _, name in stubs]
    tool("strip", program)
    assert (names(memlens, program, [int(at, 16) + 5 for at, _ in stubs])
            == [f"{name}@plt" for _, name in stubs])


def test_bounds_and_aliases(memlens, tmp_path):
    library = build(tmp_path / "library", "-shared", "-nostdlib", source="shapes.s")
    start = addresses(library)["outer"]
    expected = {0: "outer", 16: "inner", 23: "inner", 24: "outer", 31: "outer", 32: UNKNOWN,
                48: "sizeless", 63: "sizeless", 64: f"library+{start + 64:#x}", 80: "best_alias"}
    assert names(memlens, library, [start + at for at in expected]) == list(expected.values())


@pytest.mark.parametrize("order", [("head", "whole"), ("whole", "head")], ids="-".join)
def test_symbols_with_one_start_keep_their_own_names(memlens, tmp_path, order):
    library = build(tmp_path / "library", "-shared", "-nostdlib", source="shapes.s")
    start = addresses(library)["whole"]
    wanted = [start + {"head": 4, "whole": 12}[name] for name in order]
    assert names(memlens, library, wanted) == list(order)


class Stripped:
    """A stripped program whose main is in .dynsym and whose touch_pages is not."""

    def __init__(self, folder, *flags):
        self.path = build(folder / "program", "-g", "-rdynamic", *flags)
        self.wanted = [addresses(self.path)[name] for name in ("touch_pages", "main")]
        self.nameless = f"program+{self.wanted[0]:#x}"
        self.debug = folder / "program.debug"
        tool("objcopy", "--only-keep-debug", self.path, self.debug)
        tool("strip", self.path)


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_no_section_headers(memlens, tmp_path, hash_style):
    program = Stripped(tmp_path, f"-Wl,--hash-style={hash_style}")
    tool("llvm-objcopy", "--strip-sections", program.path)
    assert names(memlens, program.path, program.wanted) == [program.nameless, "main"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debuglink_of_this_build_only(memlens, tmp_path, build_id):
    program = Stripped(tmp_path, f"-Wl,--build-id={build_id}")
    tool("objcopy", f"--add-gnu-debuglink={program.debug}", program.path)
    assert names(memlens, program.path, program.wanted) == ["touch_pages", "main"]
    assert "touch.c:" in names(memlens, program.path, program.wanted, key="srcline")[0]
    (tmp_path / ".debug").mkdir()
    hidden = program.debug.rename(tmp_path / ".debug/program.debug")
    build(program.debug, "-g", "-rdynamic", "-Dtouch_pages=other", f"-Wl,--build-id={build_id}")
    assert names(memlens, program.path, program.wanted) == ["touch_pages", "main"]
    hidden.unlink()
    os.mkfifo(hidden)
    assert names(memlens, program.path, program.wanted) == [program.nameless, "main"]


def test_debug_file_by_build_id_in_the_programs_root(memlens, tmp_path):
    program = Stripped(tmp_path, "-static", "-Wl,--build-id=0xabcdef0123456789")
    store = tmp_path / "usr/lib/debug/.build-id/ab"
    store.mkdir(parents=True)
    debug = program.debug.rename(store / "cdef0123456789.debug")

    def busiest():
        agent = memlens.start("run", "--source", "faults", "--period", "1", "--interval", "0.05",
                              "--format", "json", "--", "unshare", f"--root={tmp_path}",
                              "/program", "stay")
        seen = collections.Counter()
        while max(seen.values(), default=0) < 500:
            for row in select(parse_dumps(agent.stdout.readline() or "ended"), dso="program"):
                seen[row["keys"]["sym"]] += row["samples"]
        agent.terminate()
        agent.communicate()
        return seen.most_common(1)[0][0]

    assert busiest() == "touch_pages"
    build(debug, "-static", "-Wl,--build-id=0xabcdef0123456780")
    assert busiest() == program.nameless


def test_minidebuginfo(memlens, tmp_path):
    program = Stripped(tmp_path)
    tool("objcopy", "-S", "--keep-symbol=touch_pages", program.debug)
    tool("xz", program.debug)
    tool("objcopy", "--add-section", f".gnu_debugdata={program.debug}.xz", program.path)
    assert names(memlens, program.path, program.wanted) == ["touch_pages", "main"]


@pytest.mark.parametrize("command", ["gcc -g", "gcc -gdwarf-4 -gz=zlib-gnu", "clang -g -gz",
                                     "gcc -g -Wl,--compress-debug-sections=zstd"])
def test_lines_and_members(memlens, tmp_path, command):
    compiler, *flags = command.split()
    program = build(tmp_path / "program", "-O0", *flags, source="variables.c", compiler=compiler)
    at = addresses(program)
    line = (PROGRAMS / "variables.c").read_text().split("int main")[0].count("\n") + 2
    assert names(memlens, program, [at["main"]], key="srcline") == [f"variables.c:{line}"]
    history, = (address for name, address in at.items() if "history" in name)
    members = {0: "stats.generation", 5: "stats.high", 6: "stats", 8: "stats.slots[0][0].hits",
               8 + 5 * 16 + 8: "stats.slots[1][2].tag", 111: "stats.text"}
    wanted = [at["stats"] + offset for offset in members] + [history + 7]
    assert names(memlens, program, wanted, key="data_member") == [*members.values(), "history[3]"]
    assert names(memlens, program, wanted[:2], key="data_sym") == ["stats", "stats"]


def test_paths_named_by_dwarf_cannot_block(memlens, tmp_path):
    program = build(tmp_path / "program", "-g", "-gsplit-dwarf", source="variables.c")
    split, = tmp_path.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    (tmp_path / "link").write_bytes(bytes(split) + b"\0" + bytes(20))
    tool("objcopy", "--add-section", f".gnu_debugaltlink={tmp_path}/link", program)
    at = addresses(program)
    assert "variables.c:" in names(memlens, program, [at["main"]], key="srcline")[0]
    assert names(memlens, program, [at["stats"]], key="data_member") == ["stats"]


def section_header(path, name):
    """Where the header of a section is in a 64-bit file."""
    index = re.search(rf"\[ *(\d+)\] {re.escape(name)} ", tool("readelf", "-SW", path))[1]
    return struct.unpack_from("<Q", path.read_bytes(), 0x28)[0] + 64 * int(index)


def move_section(path, name, offset, size):
    header = section_header(path, name)
    with path.open("r+b") as file:
        file.seek(header + 24)
        file.write(struct.pack("<QQ", offset, size))


def test_a_million_symbols(memlens, tmp_path):
    """Each byte of main becomes a function of that name, in no order."""
    program = tmp_path / "program"
    tool("gcc", "-x", "c", "-", "-o", program,
         input='int main(void) { __asm__(".fill 1000000, 1, 0x90"); }')
    start, content = addresses(program)["main"], program.read_bytes()
    table, size = struct.unpack_from("<QQ", content, section_header(program, ".symtab") + 24)
    main, = (entry for entry in struct.iter_unpack("<IBBHQQ", content[table:table + size])
             if entry[4] == start)
    head = struct.pack("<IBBH", *main[:4])
    program.write_bytes(content + b"".join(head + struct.pack("<QQ", start + n * 7919 % 10**6, 1)
                                           for n in range(10**6)))
    move_section(program, ".symtab", len(content), 24 * 10**6)
    wanted = [start, start + 999999, start + 10**6]
    # A limit on data, which ASan's shadow memory would break, proves that there is no spike.
    limit = ["prlimit", f"--data={32 << 20}"] if memlens.variant == "plain" else []
    assert names(memlens, program, wanted, prefix=limit) == [
        "main", "main", f"program+{start:#x}"]
    assert "main" not in names(memlens, program, wanted, "--max-memory", "8M")


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".eh_frame", ".debug_info"])
def test_a_sparse_section_of_a_terabyte(memlens, tmp_path, section):
    intact = build(tmp_path / "intact", "-g", "-rdynamic")
    program = tmp_path / "program"
    program.write_bytes(intact.read_bytes())
    move_section(program, section, 1 << 20, 1 << 40)
    os.truncate(program, (1 << 40) + (1 << 20))
    (tmp_path / "data").write_bytes(recording([program], addresses(intact).values(), intact))
    dumps = memlens.dumps("report", "-s", "sym,srcline", tmp_path / "data")
    assert select(dumps, sym="main")


def test_damage_costs_only_that_files_names(memlens, tmp_path):
    intact = build(tmp_path / "intact", "-g")
    content, wanted, seeded = intact.read_bytes(), addresses(intact).values(), random.Random(1)
    paths = [intact]
    for n in range(60):
        damaged = bytearray(content[:seeded.randrange(len(content))] if n % 3 == 0 else content)
        for _ in range(n * 4 if n % 3 else 0):
            damaged[seeded.randrange(len(damaged))] = seeded.choice([0, 255, seeded.randrange(256)])
        paths.append(tmp_path / f"damaged{n}")
        paths[-1].write_bytes(damaged)
    (tmp_path / "data").write_bytes(recording(paths, wanted, intact))
    dumps = memlens.dumps("report", "-s", "dso,sym,srcline,data_member", tmp_path / "data")
    assert total(dumps) == len(paths) * len(wanted)
    assert select(dumps, dso="intact", sym="touch_pages")
