# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Inline frames, the user's own line, and static functions that share a name."""
import gzip
import json
import os
import re
import shutil

import pytest

from binaries import PID, PROGRAMS, addresses, names, recording, tool
from harness import flat_rows, wait_for
from programs import LOADS, RAM_LOAD, instructions, record


def marked(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    return f"{source}:{[line.endswith('// ' + mark) for line in lines].index(True) + 1}"


def link_twice(folder, *flags, compiler="gcc", sources=("left/util.c", "right/util.c")):
    for source, entry in zip(sources, ("other", "main")):
        (folder / source).parent.mkdir(parents=True, exist_ok=True)
        (folder / source).write_text((PROGRAMS / "nested.c").read_text())
        tool(compiler, "-O2", *flags, f"-DENTRY={entry}", "-c", source, "-o", f"{entry}.o",
             cwd=folder)
    tool(compiler, "other.o", "main.o", "-o", "program", cwd=folder)
    return folder / "program"


def starts_of_work(program):
    return sorted(int(at, 16) for at in re.findall(r"^(\w+) t work\b", tool("nm", "-C", program),
                                                   re.M))


def stacks(memlens, program, wanted):
    data = program.with_name("perf.data")
    data.write_bytes(recording([program], wanted, program))
    dump, = memlens.dumps("report", "-g", "-s", "tid", data)
    found = {row["keys"]["tid"]: row["stacks"][0]["frames"] for row in dump["rows"]}
    return [found[PID + n] for n in range(len(wanted))]


@pytest.mark.parametrize("compiler,version,layout", [
    ("gcc", 5, "separate"), ("gcc", 5, "dwo"), ("gcc", 4, "dwp"),
    ("clang", 5, "whole"), ("clang", 5, "dwo"), ("clang", 5, "dwp")])
def test_frames_agree_with_llvm(memlens, tmp_path, compiler, version, layout):
    program = link_twice(tmp_path, f"-gdwarf-{version}", compiler=compiler)
    wanted = [start + at for start in starts_of_work(program) for at in range(0, 120, 3)]
    theirs = json.loads(tool("llvm-symbolizer", "--output-style=JSON", "-e", program,
                             *map(hex, wanted)))
    expected = [[frame["FunctionName"] for frame in place["Symbol"][:-1]] for place in theirs]
    assert ["inner", "outer"] in expected[:40] and ["inner", "outer"] in expected[40:]
    if layout == "separate":
        tool("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "debug",
             cwd=tmp_path)
        tool("objcopy", "--strip-all", "--add-gnu-debuglink=debug", program, cwd=tmp_path)
    elif layout != "whole":
        link_twice(tmp_path, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    if layout == "dwp":
        tool("llvm-dwp", "other.dwo", "main.dwo", "-o", "program.dwp", cwd=tmp_path, timeout=60)
        for name in ("other.dwo", "main.dwo"):
            (tmp_path / name).unlink()
    found = stacks(memlens, program, wanted)
    assert [frames[:-1] for frames in found] == expected
    assert [frames[-1] for frames in found] == names(memlens, program, wanted)
    assert [frames[0].split("@")[0] for frames in found] == [
        name.split("@")[0] for name in names(memlens, program, wanted, key="inlined")]


def test_a_wrong_dwo_costs_only_its_inline_frames(memlens, tmp_path):
    program = link_twice(tmp_path, "-g", "-gsplit-dwarf")
    wanted = [start + 24 for start in starts_of_work(program)]
    assert all(len(frames) > 1 for frames in stacks(memlens, program, wanted))
    (tmp_path / "other.dwo").rename(tmp_path / "main.dwo")
    os.mkfifo(tmp_path / "other.dwo")
    assert sorted(stacks(memlens, program, wanted)) == [["work@util.c#1"], ["work@util.c#2"]]
    assert all(line.startswith("util.c:") for line in names(memlens, program, wanted,
                                                            key="app_line"))


@pytest.mark.parametrize("compiler,version", [("gcc", 4), ("gcc", 5), ("clang", 5)])
def test_a_view_of_types_says_that_dwo_files_are_missing(memlens, tmp_path, compiler, version):
    program = link_twice(tmp_path, f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    data = tmp_path / "data"
    data.write_bytes(recording([program], instructions(program, "work"), program))
    assert "split DWARF" not in memlens.run("report", "-s", "data_type", data).stderr
    for name in ("main.dwo", "other.dwo"):
        (tmp_path / name).unlink()
    assert memlens.run("report", "-s", "data_type", data).stderr.count(
        "the data types of program, and perhaps of others, are unknown, since its split DWARF") == 1
    assert not memlens.run("report", data).stderr


@pytest.mark.parametrize("flags,sources,expected", [
    ([], ("a.c", "b.c"), ["work@a.c", "work@b.c"]),
    ([], ("a/util.c", "b/util.c"), ["work@util.c#1", "work@util.c#2"]),
    (["-g"], ("a/src/util.c", "ba/src/util.c"), ["work@a/src/util.c", "work@ba/src/util.c"])])
def test_static_namesakes_have_rows_of_their_own(memlens, tmp_path, flags, sources, expected):
    program = link_twice(tmp_path, *flags, sources=sources)
    unique = [addresses(program)[name] for name in ("main", "frame_dummy")]
    found = names(memlens, program, unique + starts_of_work(program))
    assert found[:2] == ["main", "frame_dummy"]
    assert (sorted(found[2:]) if "#" in expected[0] else found[2:]) == expected
    log = tmp_path / "log"
    log.write_text(memlens.run("report", "--format", "json", tmp_path / "perf.data").stdout)
    assert set(expected) < {row["keys"]["sym"] for row in memlens.dumps("report", log)[0]["rows"]}


def inner_rows(memlens, program):
    wanted = [start + at for start in starts_of_work(program) for at in range(0, 120, 3)]
    return {name for name in names(memlens, program, wanted, key="inlined") if "inner" in name}


@pytest.mark.parametrize("compiler,sources,files", [
    ("gcc", ("a.c", "b.c"), {"a.c", "b.c"}),
    ("clang", ("a/util.c", "b/util.c"), {"a/util.c", "b/util.c"}),
    ("g++", ("a.cpp", "b.cpp"), {"a.cpp", "b.cpp"}),
    ("clang++", ("a.cpp", "b.cpp"), {"a.cpp", "b.cpp"})])
def test_inlined_namesakes_have_rows_of_their_own(memlens, tmp_path, compiler, sources, files):
    program = link_twice(tmp_path, "-g", compiler=compiler, sources=sources)
    assert inner_rows(memlens, program) == {f"inner@{file}" for file in files}


def link_hashes(folder, compiler, suffix, first, second):
    """Each source defines a function hash, which is inlined into left() or right()."""
    body = "static inline __attribute__((always_inline)) long hash(long *p) { return *p * 31; }"
    for name, text in (("left", first), ("right", second + "int main() { return 0; }")):
        (folder / f"{name}{suffix}").write_text(
            text.replace("HASH", body) + f"\nlong {name}(long *p) {{ return hash(p); }}")
    tool(compiler, "-O2", "-g", "-fcf-protection=none", f"left{suffix}", f"right{suffix}", "-o",
         "program", cwd=folder)
    return folder / "program"


def test_long_frames_are_shortened_in_text_only(memlens, tmp_path):
    (tmp_path / "box.cpp").write_text(
        "struct a_rather_long_name_of_a_type {}; volatile int sum;"
        "template <class A, class B> struct Box {"
        "  __attribute__((noinline)) static void add() { sum = 1; } };"
        "int main() { Box<a_rather_long_name_of_a_type, unsigned long>::add(); }")
    tool("g++", "-O2", "box.cpp", "-o", "box", cwd=tmp_path)
    address = instructions(tmp_path / "box", "_ZN3BoxI28a_rather_long_name_of_a_typemE3addEv")[0]
    data = record(tmp_path / "data", [(tmp_path / "box", address, LOADS, RAM_LOAD, 9)])
    text = memlens.run("report", "-g", data).stdout
    assert "%  Box<a_rather_long_name_of_a_type, unsig...>::add\n" in text
    assert "unsigned long>::add " in memlens.run("report", "--format", "folded", data).stdout


def test_a_function_has_one_row_whether_inlined_or_not(memlens, tmp_path):
    program = link_hashes(tmp_path, "clang", ".c", "HASH void *kept = hash;", "HASH")
    at = addresses(program)
    assert names(memlens, program, [at["hash"], at["left"], at["right"]], key="inlined") == [
        "hash@left.c", "hash@left.c", "hash@right.c"]


def test_a_namespace_is_enough_to_tell_functions_apart(memlens, tmp_path):
    program = link_hashes(tmp_path, "clang++", ".cpp", *(
        f"namespace {space} {{ HASH }} using {space}::hash;" for space in "ab"))
    at = addresses(program)
    assert names(memlens, program, [at["_Z4leftPl"], at["_Z5rightPl"]], key="inlined") == [
        "a::hash", "b::hash"]


@pytest.mark.parametrize("second,expected", [("a.h", {"inner"}),
                                             ("b.h", {"inner@a.h", "inner@b.h"})])
def test_copies_from_one_header_share_a_row(memlens, tmp_path, second, expected):
    (tmp_path / "a.h").write_text((PROGRAMS / "nested.c").read_text())
    (tmp_path / "b.h").write_text("\n" + (PROGRAMS / "nested.c").read_text())
    for entry, header in (("other", "a.h"), ("main", second)):
        (tmp_path / f"{entry}.c").write_text(f'#define ENTRY {entry}\n#include "{header}"\n')
    tool("gcc", "-O2", "-g", "other.c", "main.c", "-o", "program", cwd=tmp_path)
    assert inner_rows(memlens, tmp_path / "program") == expected


@pytest.mark.parametrize("compiler,sources,files", [
    ("gcc", ("a/src/util.c", "ba/src/util.c"), ["a/src/util.c", "ba/src/util.c"]),
    ("clang", ("x/a/util.c", "x/b/util.c"), ["a/util.c", "b/util.c"]),
    ("gcc", ("a/util.c", "a/netutil.c"), ["util.c", "netutil.c"])])
def test_app_line_tells_files_of_one_name_apart(memlens, tmp_path, compiler, sources, files):
    program = link_twice(tmp_path, "-g", compiler=compiler, sources=sources)
    for key, expected in (("app_line", files), ("srcline", list(map(os.path.basename, files)))):
        lines = names(memlens, program, starts_of_work(program), key=key)
        assert [line.split(":")[0] for line in lines] == expected


def test_discarded_code_lends_no_lines(memlens, tmp_path):
    """The linker moves its lines to address 0, from where they reach into the real code."""
    program, source = tmp_path / "program", tmp_path / "a.c"
    for size, expected in ((9, {"a.c:3"}), (2000, {"a.c:3", "[unknown]"})):
        source.write_text(f"volatile long n;\nvoid unused(void) {{ {'n++;' * size} }}\n"
                          f"int main(void) {{ return {'n + ' * 9} 1; }}\n")
        tool("gcc", "-O1", "-g", "-ffunction-sections", "-Wl,--gc-sections", source, "-o", program)
        assert set(names(memlens, program, instructions(program, "main"),
                         key="srcline")) <= expected


def test_a_skeleton_with_inline_frames_gets_no_file_of_another(memlens, tmp_path):
    program = link_twice(tmp_path, "-gdwarf-4", "-gsplit-dwarf", "-fsplit-dwarf-inlining",
                         compiler="clang", sources=("a.c", "b.c"))
    wanted = range(starts_of_work(program)[1], starts_of_work(program)[1] + 120, 3)
    lines = names(memlens, program, wanted, key="app_line")
    assert {line.split(":")[0] for line in lines} <= {"b.c", "[unknown]"}


def test_a_function_that_was_split_does_not_call_itself(memlens, tmp_path):
    tool("gcc", "-O2", "-g", PROGRAMS / "split.c", "-o", tmp_path / "program")
    for name, deepest in (("split", 1), ("recursive", 2)):
        wanted = instructions(tmp_path / "program", name)
        theirs = json.loads(tool("llvm-symbolizer", "--output-style=JSON", "-e",
                                 tmp_path / "program", *map(hex, wanted)))
        assert max(len(place["Symbol"]) for place in theirs) > 1
        assert min(max(map(len, stacks(memlens, tmp_path / "program", wanted))), 2) == deepest


def test_frames_with_quotes_and_backslashes_stay_whole(memlens, tmp_path):
    program = link_twice(tmp_path, sources=("a.c", "b.c"))
    start = addresses(program)["other"]
    tool("objcopy", "--redefine-sym", 'other="a\\\nb"', program)
    assert stacks(memlens, program, [start]) == [names(memlens, program, [start])]


def locked_instruction(program):
    listing = tool("objdump", "--disassemble=serve", program)
    return int(re.search(r"^ +(\w+):.*\block ", listing, re.M)[1], 16)


@pytest.fixture(scope="module", params=["g++", "clang++ -gsplit-dwarf"])
def containers(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("containers")
    tool(*request.param.split(), "-O2", "-g", "-pthread", PROGRAMS / "containers.cpp", "-o",
         "program", cwd=folder)
    return folder / "program"


def test_app_line_separates_containers(memlens, containers):
    wanted = instructions(containers, "serve")
    lines = set(names(memlens, containers, wanted, key="app_line")) - {"[unknown]"}
    assert lines >= {marked("containers.cpp", mark) for mark in ("hash", "tree", "list", "atomic")}
    assert all(line.startswith("containers.cpp:") for line in lines)
    assert any("stl_tree.h:" in line for line in names(memlens, containers, wanted, key="srcline"))


def test_every_output_has_the_inlined_call(memlens, containers, tmp_path):
    data = record(tmp_path / "data",
                  [(containers, locked_instruction(containers), LOADS, RAM_LOAD, 9)])
    name, line = "std::__atomic_base<long>::fetch_add", marked("containers.cpp", "atomic")
    assert f"serve;{name} " in memlens.run("report", "--format", "folded", data).stdout
    memlens.run("report", "-g", "--format", "pprof", "-o", tmp_path / "pprof", data)
    assert name.encode() in gzip.decompress((tmp_path / "pprof").read_bytes())
    assert f"[inlined {name}, for {line}]" in memlens.run("annotate", "serve", data).stdout
    listing = json.loads(memlens.run("annotate", "serve", "--format", "json", data).stdout)
    hot, = [each for each in listing["instructions"] if each["samples"]]
    assert (hot["inlined"], hot["app_line"]) == ([name], line)
    header, *records = memlens.run("annotate", "serve", "--format", "csv", data).stdout.splitlines()
    assert header.endswith(",inlined,app_line")
    assert any(",lock " in text.replace('"', "") and text.endswith(f",{name},{line}")
               for text in records)


@pytest.mark.parametrize("containers", ["g++"], indirect=True)
@pytest.mark.alone
def test_contended_atomic_shows_the_users_line(memlens, containers):
    def shown():
        dump, = memlens.dumps("run", "--source", "timer", "--contention", "--", containers)
        return {(row["keys"].get("srcline", "").split(":")[0], row["keys"].get("app_line"))
                for row in flat_rows(dump["rows"])}

    # On a busy machine the threads may not run at once, and then nothing is contended.
    wait_for(lambda: ("atomic_base.h", marked("containers.cpp", "atomic")) in shown(), "contention")


def test_contention_has_app_line_after_its_older_columns(memlens, tmp_path):
    program = link_twice(tmp_path, "-g")
    stacks(memlens, program, starts_of_work(program))
    text = memlens.run("report", "--contention", "--format", "csv", tmp_path / "perf.data").stdout
    columns = text.splitlines()[0].split(",")
    assert columns.index("app_line") > columns.index("pmu")


@pytest.mark.alone
def test_a_library_function_that_is_not_inlined_gives_its_callers_line(memlens, tmp_path):
    tool("g++", "-O2", "-fno-inline", "-g", "-pthread", "-DROUNDS=5000000",
         PROGRAMS / "containers.cpp", "-o", tmp_path / "program")
    dump, = memlens.dumps("run", "--source", "timer", "-s", "srcline,app_line", "--",
                          tmp_path / "program")
    lines = {row["keys"]["app_line"] for row in dump["rows"]
             if row["keys"]["srcline"].startswith(("hashtable", "stl_tree.h"))}
    assert lines >= {marked("containers.cpp", "hash"), marked("containers.cpp", "tree")}


@pytest.mark.alone
def test_the_runtime_libraries_give_their_callers_line(memlens, tmp_path):
    (tmp_path / "a.cpp").write_text(
        "#include <set>\nint main() { std::set<int> all; volatile long sum;\n"
        "for (int i = 0; i < 1000; i++) all.insert(i);\n"
        "for (int i = 0; i < 200000; i++) for (int each : all) sum = each; }\n")
    tool("g++", "-O2", "-g", "a.cpp", "-o", "program", cwd=tmp_path)
    dump, = memlens.dumps("run", "--source", "timer", "-s", "sym,app_line", "--",
                          tmp_path / "program")
    assert "a.cpp:4" in {row["keys"]["app_line"] for row in dump["rows"]
                         if "_Rb_tree_increment" in row["keys"]["sym"]}


@pytest.mark.parametrize("name,line", [("libc-2.31.so", "a.c:2"), ("libc-ares.so", "[unknown]")])
def test_an_older_c_library_is_known_by_its_name(memlens, tmp_path, name, line):
    """Until glibc 2.34, libc.so.6 was a link to a file with the version in its name."""
    (tmp_path / "lib.c").write_text(
        "void fill(volatile char *at) { for (int i = 0; i < 64; i++) at[i << 16] = 1; }\n")
    (tmp_path / "a.c").write_text(
        "void fill(char *); char all[64 << 16];\nint main(void) { fill(all); return 0; }\n")
    tool("gcc", "-shared", "-fPIC", "lib.c", "-o", name, cwd=tmp_path)
    tool("gcc", "-g", "a.c", tmp_path / name, "-o", "program", cwd=tmp_path)
    dump, = memlens.dumps("run", "--source", "faults", "--period", 1, "-s", "sym,app_line", "--",
                          tmp_path / "program")
    assert line in {row["keys"]["app_line"] for row in dump["rows"] if row["keys"]["sym"] == "fill"}


@pytest.mark.parametrize("folder,shown,split", [
    (".", "", "off"), (".", "", "packed"), ("src/net", "shop/src/net/", "unpacked")])
def test_rust_atomic(memlens, tmp_path, folder, shown, split):
    program, crate = tmp_path / "program", tmp_path / "shop"
    (crate / folder).mkdir(parents=True)
    shutil.copy(PROGRAMS / "atomic.rs", crate / folder)
    # Debian 12's compiler still counts split DWARF as unstable.
    tool("/usr/bin/rustc", "-O", "-g", "-Zunstable-options", f"-Csplit-debuginfo={split}",
         "-Zsplit-dwarf-inlining=no", f"{folder}/atomic.rs", "-o", program, cwd=crate,
         env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    wanted = [locked_instruction(program)]
    assert names(memlens, program, wanted, key="app_line") == [
        shown + marked("atomic.rs", "atomic")]
    assert stacks(memlens, program, wanted)[0][-3:] == [
        "core::sync::atomic::AtomicUsize::fetch_add", "atomic::count", "serve"]


def with_large_dwarf(folder, megabytes, *flags):
    program = link_twice(folder, "-g", *flags, sources=("a.c", "b.c"))
    (folder / "filler").write_bytes(bytes(megabytes << 20))
    tool("objcopy", "--add-section", ".debug_ranges=filler", program, cwd=folder)
    return program


def test_large_dwarf_leaves_the_next_file_its_suffixes(memlens, tmp_path):
    program, stripped = with_large_dwarf(tmp_path, 40), tmp_path / "stripped"
    tool("objcopy", "--strip-debug", "--keep-file-symbols", program, stripped)
    data = tmp_path / "data"
    data.write_bytes(recording([program, stripped], starts_of_work(program), program))
    dump, = memlens.dumps("report", "-s", "dso,sym,srcline", "--max-memory", "64M", data)
    assert {(row["keys"]["dso"], row["keys"]["sym"]) for row in dump["rows"]} == {
        (dso, sym) for dso in ("program", "stripped") for sym in ("work@a.c", "work@b.c")}


def test_copied_symbol_tables_leave_room_for_inline_frames(memlens, tmp_path):
    (tmp_path / "many.h").write_text("".join(
        f"static __attribute__((used)) int small{n}(void) {{ return {n}; }}" for n in range(100)))
    program = with_large_dwarf(tmp_path, 7, "-include", "many.h")
    others = [tmp_path / name for name in "xyz"]
    (tmp_path / "options").write_text(f"--add-symbol {'n' * 600_000}=0")
    for other in others:
        tool("objcopy", "--strip-debug", "@options", program, other, cwd=tmp_path)
    wanted = [int(at, 16) for at in re.findall(r"(\w+) t small", tool("nm", program))]
    wanted.append(starts_of_work(program)[0] + 24)
    data = tmp_path / "data"
    data.write_bytes(recording([*others, program], wanted, program))
    result = memlens.run("report", "--format", "folded", "--max-memory", "16M", data)
    assert "work@a.c;outer" in result.stdout and "inline frames" not in result.stderr


def test_large_dwarf_leaves_stacks_their_names(memlens, tmp_path):
    program = with_large_dwarf(tmp_path, 40)
    data = tmp_path / "data"
    data.write_bytes(recording([program], [starts_of_work(program)[0] + 24], program))
    small, large = (memlens.run("report", "--format", "folded", "--max-memory", size, data)
                    for size in ("64M", "256M"))
    assert "work@a.c 1" in small.stdout and small.stderr.count("lack inline frames") == 1
    assert "work@a.c;outer" in large.stdout and "inline frames" not in large.stderr
