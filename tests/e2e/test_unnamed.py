# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Code without names: its rows, the cause, and naming it later from a log."""
import functools
import http.server
import json
import re
import shutil
import threading

import pytest

from binaries import addresses, build, names, tool
from harness import parse_dumps, select, total
from perfdata import Event, file_form

FAULTS = ("run", "--source", "faults", "--period", "1")


class Stripped:
    """A stripped program, and its debug file where nothing looks for one."""

    def __init__(self, folder, *flags):
        folder.mkdir(exist_ok=True)
        self.path = build(folder / "program", "-g", "-fno-omit-frame-pointer", *flags)
        self.start = addresses(self.path)["touch_pages"]
        self.row = f"program+{self.start:#x}"
        self.id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", self.path))[1]
        self.whole = shutil.copy(self.path, folder / "whole")
        self.debug = folder / "kept"
        tool("objcopy", "--only-keep-debug", self.path, self.debug)
        tool("strip", self.path)

    def by_id(self, folder):
        return folder / ".build-id" / self.id[:2] / f"{self.id[2:]}.debug"


def put(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def log_of(memlens, path, *arguments):
    memlens.run(*FAULTS, "--format", "json", "--top", "0", "-o", path, *arguments)
    return path


@pytest.fixture
def server(tmp_path):
    """A debuginfod on loopback that serves .folder, with the environment that leads to it."""
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            self.server.asked.append(self.path)

    folder = tmp_path / "served"
    with http.server.HTTPServer(("127.0.0.1", 0),
                                functools.partial(Handler, directory=folder)) as httpd:
        httpd.folder, httpd.asked = folder, []
        httpd.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{httpd.server_port}", "no_proxy": "*",
                     "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        threading.Thread(target=httpd.serve_forever, args=(0.02,)).start()
        yield httpd
        httpd.shutdown()


def test_a_nameless_function_has_one_row(memlens, tmp_path):
    program = Stripped(tmp_path)
    assert names(memlens, program.path, [program.start, program.start + 9]) == [program.row] * 2
    assert names(memlens, program.path, [program.start + 9], key="symoff") == [
        f"program+{program.start + 9:#x}"]


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_a_log_is_named_later_and_elsewhere(memlens, tmp_path, flags):
    program = Stripped(tmp_path / "host", flags)
    other = Stripped(tmp_path / "other", flags, "-Wl,--build-id=md5")
    log = log_of(memlens, tmp_path / "log", "-g", "-s", "sym,symoff", "--", program.path)
    dump, = parse_dumps(log.read_text())
    count = total(select([dump], sym=program.row))
    entry, = (entry for entry in dump["objects"] if entry["dso"] == "program")
    assert (entry["build_id"], entry["path"]) == (program.id, str(program.path))
    assert entry["causes"]["no_symbol"] >= count >= 500
    program.path.unlink()
    places = {"id": program.by_id(tmp_path / "id" / "usr/lib/debug"),
              "folder": program.by_id(tmp_path / "folder"),
              "path": tmp_path / "path" / program.path.relative_to("/")}
    for symfs, place in places.items():
        for source, name in ((other, program.row), (program, "touch_pages")):
            put(source.whole if symfs == "path" else source.debug, place)
            later, = memlens.dumps("report", "-g", "-s", "sym,symoff", "--symfs", tmp_path / symfs,
                                   log)
            assert total(select([later], sym=name)) == count
        row = select([later], sym="touch_pages")[0]
        assert row["keys"]["symoff"].startswith("touch_pages+0x")
        assert row["stacks"][0]["frames"][0] == "touch_pages"
        assert later.get("counters", {}).get("unnamed", 0) <= dump["counters"]["unnamed"] - count


def test_every_dump_of_a_long_log_is_named(memlens, tmp_path):
    """The rows of all but the first few dumps are made ready before they get their names."""
    program = Stripped(tmp_path)
    log = log_of(memlens, tmp_path / "log", "-s", "sym", "--", program.path)
    dump = json.loads(log.read_text())
    log.write_text("".join(json.dumps({**dump, "host": f"web-{n}"}) + "\n" for n in range(50)))
    shutil.copy(program.whole, program.path)
    assert total(select(memlens.dumps("report", "-s", "sym", log), sym="touch_pages")) == (
        50 * total(select([dump], sym=program.row)))


def test_two_builds_of_one_name_lend_each_other_no_names(memlens, tmp_path):
    first, twin = Stripped(tmp_path / "1"), Stripped(tmp_path / "2", "-Wl,--build-id=md5")
    fixed = Stripped(tmp_path / "3", "-no-pie")
    assert first.row == twin.row != fixed.row
    log = log_of(memlens, tmp_path / "log", "-s", "sym", "--", "sh", "-c",
                 f"{first.path}; {twin.path}; {fixed.path}")
    own = {entry["build_id"]: entry["addresses"] for entry in json.loads(log.read_text())["objects"]
           if entry["dso"] == "program"}
    assert hex(first.start) not in own[first.id] and hex(fixed.start) in own[fixed.id]
    for program in (first, twin, fixed):
        put(program.debug, program.by_id(tmp_path / "debug"))
    dumps = memlens.dumps("report", "-s", "sym", "--symfs", tmp_path / "debug", log)
    assert total(select(dumps, sym=first.row)) // 500 == 2
    assert total(select(dumps, sym="touch_pages")) // 500 == 1


def test_a_file_offset_is_never_taken_for_an_address(memlens, tmp_path):
    program = Stripped(tmp_path)
    log = log_of(memlens, tmp_path / "log", "-s", "sym", "--", program.path)
    dump = json.loads(log.read_text())
    for entry in dump["objects"]:
        entry["file_offsets"] = True
    log.write_text(json.dumps(dump) + "\n")
    shutil.copy(program.whole, program.path)
    assert select(memlens.dumps("report", "-s", "sym", log), sym=program.row)


def test_only_report_and_diff_ask_debuginfod(memlens, tmp_path, server):
    program = Stripped(tmp_path / "host")
    put(program.debug, server.folder / "buildid" / program.id / "debuginfo")
    log = tmp_path / "log"
    memlens.run(*FAULTS, "--format", "json", "-s", "sym", "-o", log, "--", program.path,
                env=server.env)
    assert names(memlens, program.path, [program.start]) == [program.row]
    listing = memlens.run("annotate", program.row, tmp_path / "host/perf.data", env=server.env)
    assert "program lacks symbols" in listing.stdout and not server.asked
    assert names(memlens, program.path, [program.start], env=server.env) == ["touch_pages"]
    program.path.unlink()
    for command in (("report", log), ("diff", log, log)):
        shutil.rmtree(tmp_path / "cache")
        assert "touch_pages" in memlens.run(*command, "-s", "sym", env=server.env).stdout
    assert "debuginfod" not in tool("ldd", memlens.path)


def test_a_file_that_no_server_has_is_pointed_out(memlens, tmp_path, server):
    program = Stripped(tmp_path / "host")
    log = log_of(memlens, tmp_path / "log", "-s", "sym", "--", program.path)
    assert program.id in memlens.run("report", log, env=server.env).stderr
    assert "debuginfod" not in memlens.run("report", log).stderr
    put(program.debug, server.folder / "buildid" / program.id / "debuginfo")
    shutil.rmtree(tmp_path / "cache")
    assert program.id not in memlens.run("report", log, env=server.env).stderr


def test_a_missing_libdebuginfod_is_named(memlens, tmp_path, server):
    event, data = Event(), tmp_path / "perf.data"
    data.write_bytes(file_form([event], [event.sample()]))
    assert "libdebuginfod" not in memlens.run("report", data, env=server.env).stderr
    (tmp_path / "libdebuginfod.so.1").touch()
    broken = {**server.env, "LD_LIBRARY_PATH": str(tmp_path)}
    assert "install libdebuginfod" in memlens.run("report", data, env=broken).stderr
    assert not memlens.run("report", data, env={**broken, "DEBUGINFOD_URLS": ""}).stderr


@pytest.mark.parametrize("path, cause, words", [
    ("/no/such/program", "no_file", "program could not be opened"),
    ("//anon", "no_map", "[anon] has no perf map"),
    (None, "no_mapping", "[unknown] is in no known mapping")])
def test_the_cause_is_given(memlens, tmp_path, path, cause, words):
    event, data = Event(), tmp_path / "perf.data"
    data.write_bytes(file_form([event], ([event.mmap(path)] if path else [])
                               + [event.sample()] * 3))
    dump, = memlens.dumps("report", "-s", "sym", data)
    assert [entry["causes"] for entry in dump["objects"]] == [{cause: 3}]
    assert f"unnamed (100.0% as {words})" in memlens.run("report", data).stdout


@pytest.mark.parametrize("library, switch", [
    ("libjvm.so", "Compiler.perfmap"), ("node", "--perf-basic-prof"),
    ("libcoreclr.so", "DOTNET_PerfMapEnabled=1"), ("libpython3.13.so.1.0", "-X perf")])
def test_a_runtime_gets_its_advice_once(memlens, tmp_path, library, switch):
    event, data = Event(), tmp_path / "perf.data"
    for unnamed, times in ((100, 1), (10, 0)):
        records = []
        for pid in (5_000_001, 5_000_002):
            records += [event.mmap(f"/opt/{library}", 0x9000, pid=pid),
                        event.mmap("//anon", pid=pid)] + [event.sample(pid=pid)] * unnamed
        data.write_bytes(file_form([event], records))
        assert memlens.run("report", data).stderr.count(switch) == times
