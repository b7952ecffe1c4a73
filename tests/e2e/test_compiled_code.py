# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Code that is not where a plain file put it: compiled at run time, copied, or the kernel's."""
import os
import pathlib
import re
import signal
import struct
import subprocess

import pytest

from binaries import addresses, build, tool
from harness import parse_dumps, select, total
from perfdata import Event, file_form, padded, string

pytestmark = pytest.mark.alone
TIMER = ("--source", "timer", "--user", "--freq", "999", "--max-cpu", "0", "-s", "sym")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("elsewhere") / "elsewhere", source="elsewhere.c")


def remove_map(stderr):
    pathlib.Path(f"/tmp/perf-{re.search(r'pid ([0-9]+)', stderr)[1]}.map").unlink(missing_ok=True)


def share(dumps, name):
    return total(select(dumps, sym=name)) / total(dumps)


def record(folder, *arguments):
    argv = ["perf", "--buildid-dir", folder / "cache", "record", "-q", "--no-bpf-event", *arguments]
    return subprocess.run(argv, cwd=folder, check=True, text=True, stderr=subprocess.PIPE).stderr


CASES = [("shared", "map", "compiled"), ("memfd", "map", "compiled"), ("file", "map", "compiled"),
         ("anon", "fork", "compiled"), ("anon", "dump", "compiled"), ("text", "none", "own_loop"),
         ("data", "map", "compiled")]


@pytest.mark.parametrize("memory, naming, name", CASES)
def test_code_is_named_live(memlens, program, tmp_path, memory, naming, name):
    result = memlens.run("run", "--format", "json", *TIMER, "--", program, memory, naming, "0.1",
                         cwd=tmp_path)
    remove_map(result.stderr)
    assert share(parse_dumps(result.stdout), name) > 0.8


@pytest.mark.parametrize("memory, naming, name", CASES[2:])
def test_code_is_named_in_a_recording(memlens, program, tmp_path, memory, naming, name):
    stderr = record(tmp_path, "-B", "-e", "cpu-clock:u", program, memory, naming, "0.1")
    dumps = memlens.dumps("report", "-s", "sym", tmp_path / "perf.data")
    remove_map(stderr)
    assert share(dumps, name) > 0.8


@pytest.mark.parametrize("memory, naming, name", CASES[3:])
def test_code_that_ran_before_us_is_named(memlens, spawn, program, tmp_path, memory, naming, name):
    line = spawn(program, memory, naming, "20", cwd=tmp_path,
                 stderr=subprocess.PIPE).stderr.readline().decode()
    worker = int(line.split()[3])
    try:
        dumps = memlens.dumps("run", *TIMER, "--pid", worker, "--duration", "0.3")
    finally:
        os.kill(worker, signal.SIGKILL)
        remove_map(line)
    assert share(dumps, name) > 0.8


@pytest.mark.parametrize("naming", ["exit", "flush"])
def test_a_map_that_is_written_at_exit_names_all_that_came_before(memlens, program, tmp_path,
                                                                  naming):
    result = memlens.run("run", "--format", "json", *TIMER, "--", program, "anon", naming, "1.5")
    remove_map(result.stderr)
    assert share(parse_dumps(result.stdout), "compiled") > 0.9


def test_code_without_a_map_is_in_the_dump_of_its_interval(memlens, program):
    dumps = memlens.dumps("run", *TIMER, "--interval", "0.3", "--", program, "anon", "none", "0.7")
    anon, = (entry for entry in dumps[0]["objects"] if entry["dso"] == "[anon]")
    assert list(anon["causes"]) == ["no_map"] and "name_late" not in dumps[0]["counters"]


@pytest.mark.parametrize("host", ["zip", "program"])
def test_elf_files_within_another_file_are_told_apart(memlens, program, tmp_path, host):
    event, records = Event(), []
    archive = b"PK" if host == "zip" else pathlib.Path("/bin/true").read_bytes()
    for pid, path, name in ((5_000_001, program, "own_loop"),
                            (5_000_002, build(tmp_path / "touch"), "touch_pages")):
        archive += bytes(-len(archive) % 4096)
        where = struct.pack("<II3Q", pid, pid, 0x11000, 0x9000, len(archive) + 0x1000)
        records += [event.other(1, where + padded(str(tmp_path / "app.zip")), time=0),
                    event.sample(pid=pid, ip=0x10000 + addresses(path)[name])]
        archive += path.read_bytes()
    (tmp_path / "app.zip").write_bytes(archive)
    (tmp_path / "perf.data").write_bytes(file_form([event], records))
    dumps = memlens.dumps("report", "-s", "pid,sym", tmp_path / "perf.data")
    assert select(dumps, pid=5_000_001, sym="own_loop")
    assert select(dumps, pid=5_000_002, sym="touch_pages")


def test_a_library_whose_code_was_copied_is_unwound(memlens, tmp_path):
    library = build(tmp_path / "libelsewhere.so", "-shared", "-fPIC", "-Dmain=enter",
                    "-Wl,-Bsymbolic", source="elsewhere.c")
    tool("gcc", "-xc", "-", "-xnone", library, "-o", tmp_path / "host",
         input="int enter(int, char **); int main(int c, char **v) { return enter(c, v); }")
    dumps = memlens.dumps("run", *TIMER, "-g", "--", tmp_path / "host", "text", "none", "1")
    whole = [stack for row in select(dumps, sym="own_loop") for stack in row["stacks"]
             if stack["frames"][:3] == ["own_loop", "enter", "main"]]
    assert total(whole) > 0.6 * total(dumps)


def reads_the_clock(dumps):
    return total(row for row in dumps[0]["rows"]
                 if row["keys"]["sym"].startswith("__vdso_clock_gettime")) > 0


def test_vdso_of_a_32_bit_process_is_named(memlens, tmp_path):
    assert reads_the_clock(memlens.dumps("run", *TIMER, "--",
                                         build(tmp_path / "clock", "-m32", source="clock.c")))


@pytest.mark.parametrize("flag, is_named", [("-m32", True), ("-mx32", False)])
def test_an_x32_process_gets_no_names_from_the_vdso_of_i386(memlens, tmp_path, flag, is_named):
    tool("gcc", flag, "-nostdlib", "-static", "-xc", "-", "-o", tmp_path / "app",
         input="void _start(void) {}")
    event, vdso = Event(), 0xf7000000
    (tmp_path / "perf.data").write_bytes(file_form(
        [event], [event.mmap(str(tmp_path / "app")), event.mmap("[vdso]", vdso, 0x2000),
                  *(event.sample(ip=vdso + at) for at in range(0, 0x2000, 8))],
        {3: string(os.uname().nodename), 4: string(os.uname().release)}))
    rows = select(memlens.dumps("report", "-s", "dso,sym", tmp_path / "perf.data"), dso="[vdso]")
    assert total(rows) == 1024
    assert any(row["keys"]["sym"] != "[unknown]" for row in rows) == is_named


@pytest.mark.parametrize("event, flags", [("cpu-clock", "-m64"), ("cpu-clock:u", "-m32")])
def test_vdso_is_named_in_a_recording_that_has_no_build_id_for_it(memlens, tmp_path, event, flags):
    record(tmp_path, "--buildid-mmap", "-e", event,
           build(tmp_path / "clock", flags, source="clock.c"))
    assert reads_the_clock(memlens.dumps("report", "-s", "sym", tmp_path / "perf.data"))
    os.utime(tmp_path / "perf.data", (1, 1))
    assert reads_the_clock(memlens.dumps("report", "-s", "sym", tmp_path / "perf.data")) == (
        event == "cpu-clock"), "only a kernel's build id vouches for a file of another boot"


def test_node_is_named_from_its_jitdump_and_after_perf_inject(memlens, tmp_path):
    record(tmp_path, "--buildid-mmap", "-k", "mono", "-e", "cpu-clock:u", "node", "--perf-prof",
           "--no-turbo-inlining", "-e", "function mix(n) { let x = 1; while (n--) x = x * 7 ^ n;"
           "return x } for (let i = 0; i < 1000; i++) mix(1e5)")
    tool("perf", "--buildid-dir", tmp_path / "cache", "inject", "--jit", "-i", "perf.data", "-o",
         "injected.data", cwd=tmp_path)
    direct, injected = (sum(row["samples"] for row in dump["rows"] if "mix" in row["keys"]["sym"])
                        for name in ("perf.data", "injected.data")
                        for dump in memlens.dumps("report", "-s", "sym", tmp_path / name))
    assert injected > 100 and direct > 0.9 * injected
