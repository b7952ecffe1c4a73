# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens annotate, live and on recordings whose samples stand on known instructions."""
import csv
import io
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import workload
from perfdata import L1_LOAD
from programs import LOADS, build, instructions, record, record_sessions

SOURCE = b"int peek(int *p)\n{\n\treturn *p; /* %s */\n}\nint main(void) { return 0; }\n"


@pytest.fixture
def recording(tmp_path):
    return record_sessions(tmp_path / "perf.data")


def listings(memlens, *args):
    lines = memlens.run("annotate", "--format", "json", *args).stdout.splitlines()
    found = [json.loads(line) for line in lines]
    for listing in found:
        assert sum(line["cost"] for line in listing["instructions"]) == listing["cost"]
    return found


def hottest(listing):
    return max(listing["instructions"], key=lambda line: line["cost"])


def record_entries(path, function, *programs):
    return record(path, [(program, instructions(program, function)[0], LOADS, L1_LOAD, 5)
                         for program in programs])


@pytest.mark.alone
def test_timer_cost_sits_on_the_memory_instruction(memlens):
    listing, = listings(memlens, "locked_adds", "--source", "timer", "--",
                        workload("patterns"), "locked", 0.3)
    line = hottest(listing)
    assert line["text"].startswith("lock ")
    assert line["op"] == {"load_store": line["cost"]}
    assert "__atomic_fetch_add" in line["source"] and line["file"].endswith("patterns.c")


def test_a_running_process(memlens, spawn):
    process = spawn(workload("patterns"), "arithmetic", 60)
    text = memlens.run("annotate", "arithmetic", "--source", "timer", "-p", process.pid,
                       "-d", "0.5").stdout
    assert "imul" in text and "NoMem" in text and "Latency" not in text


def test_every_instruction_has_its_own_numbers(memlens, recording):
    addresses = instructions(workload("sessions"), "find_session")
    listing, = listings(memlens, "find_session", recording)
    assert [int(line["address"], 16) for line in listing["instructions"]] == addresses
    sampled = [(i, line["samples"], line["metrics"]["avg_latency"], line["memory"])
               for i, line in enumerate(listing["instructions"]) if line["samples"]]
    assert sampled == [(1, 4, 50, {"other": 200}), (3, 2, 300, {"ram": 600})]

    text = memlens.run("annotate", "find_session", recording).stdout
    assert "find_session in sessions: 6 samples, 80.00% of mem-loads" in text
    assert re.search(rf"^ +75\.00% +2 .*100\.0%.* 300\.00 +{addresses[3]:x}:  \w", text, re.M)
    assert re.search(r"sessions\.c:\d+  while \(session->id != id\)", text)


def test_a_crossed_threshold_is_marked_in_every_format(memlens, recording):
    args = "find_session", recording, "-m", "dram_share"
    listing, = listings(memlens, *args)
    assert [line.get("crossed") for line in listing["instructions"] if line["samples"]] == [
        None, ["dram_share"]]
    rows = csv.DictReader(io.StringIO(memlens.run("annotate", "--format", "csv", *args).stdout))
    assert [(row["cost"], row["crossed"]) for row in rows if row["crossed"]] == [
        ("600", "dram_share")]
    assert memlens.run("annotate", *args).stdout.count("!100.00") == 1


def test_events_stay_apart_and_csv_has_one_header(memlens, recording):
    text = memlens.run("annotate", "sign_reply", "--format", "csv", recording).stdout
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["samples"] != "0"]
    assert [(row["event"], row["percent"], row["op.load"], row["op.store"]) for row in rows] == [
        ("mem-loads", "100.0000", "200", "0"), ("mem-stores", "100.0000", "0", "2")]
    loads, stores = memlens.run("annotate", "sign_reply", recording).stdout.split("\n\n")
    assert "Latency" in loads and "Latency" not in stores


@pytest.mark.parametrize("typed, advice", [("find_sesion", "did you mean"),
                                           ("SESSION", "did you mean"), ("zzz", "have the most")])
def test_an_unknown_symbol_lists_candidates(memlens, recording, typed, advice):
    result = memlens.run("annotate", typed, recording, status=1)
    assert advice in result.stderr and "6 samples  find_session  in sessions" in result.stderr
    assert not result.stdout


def test_dso_chooses_among_namesakes(memlens, tmp_path):
    twins = [tmp_path / name for name in ("one", "two")]
    for twin in twins:
        shutil.copy(workload("sessions"), twin)
    path = record_entries(tmp_path / "perf.data", "find_session", *twins)
    for options in ([], ["--dso", "three"]):
        message = memlens.run("annotate", "find_session", path, *options, status=1).stderr
        assert "--dso" in message and "in one" in message and "in two" in message
    assert [found["samples"] for found in listings(memlens, "find_session", "--dso", "two", path)
            ] == [1]


def test_a_short_name_finds_a_method(memlens, tmp_path):
    source = tmp_path / "table.c"
    source.write_text('int find(int *p) asm("_ZN5store5TableISt4pairIiiEE4findEi");\n'
                      "int find(int *p) { return *p; } int main(void) { return 0; }")
    path = record_entries(tmp_path / "perf.data", "_ZN5store5TableISt4pairIiiEE4findEi",
                          build(tmp_path / "table", source))
    for typed in ("find", "Table::find", "store::Table::find(int) const",
                  "_ZN5store5TableISt4pairIiiEE4findEi"):
        listing, = listings(memlens, typed, path)
        assert listing["sym"] == "store::Table<std::pair<int, int> >::find"
    for typed in ("pair", "fin", "finder", "Table::fin(int)"):
        memlens.run("annotate", typed, path, status=1)


def test_source_is_untrusted(memlens, tmp_path):
    source = tmp_path / "peek.c"
    source.write_bytes(SOURCE % b"plain")
    path = record_entries(tmp_path / "perf.data", "peek", build(tmp_path / "peek", source))

    def shown():
        return hottest(listings(memlens, "peek", path)[0])

    source.write_bytes(b"\xef\xbb\xbf" + (SOURCE % b"plain").replace(b"\n", b"\r\n"))
    assert shown()["source"] == "return *p; /* plain */"
    source.write_bytes(SOURCE % b"\x1b[2J\xff")
    assert shown()["source"] == r"return *p; /* \x1b[2J\xff */"
    os.truncate(source, 1 << 40)
    assert "source" not in shown()
    source.unlink()
    os.mkfifo(source)
    assert shown()["line"] == 3 and "source" not in shown()


def test_a_huge_function_shows_its_hot_regions(memlens, tmp_path):
    source = tmp_path / "huge.s"
    source.write_text(".globl main; .type main, @function\n"
                      "main: .fill 5 << 20, 2, 0x078b; ret; .size main, . - main\n")
    program = build(tmp_path / "huge", "-g0", "-z", "noexecstack", source)
    symbols = subprocess.check_output(["nm", program], text=True)
    start = int(re.search(r"(\w+) T main", symbols)[1], 16)
    path = record(tmp_path / "perf.data", [(program, start + offset, LOADS, L1_LOAD, 5)
                                           for offset in (1000, 9_000_000)])
    listing, = listings(memlens, "main", path)
    assert [line["offset"] for line in listing["instructions"]] == [
        *range(988, 1014, 2), *range(8_999_988, 9_000_014, 2)]
    assert "... 988 bytes without samples" in memlens.run("annotate", "main", path).stdout


def test_without_code_addresses_and_counts_remain(memlens, tmp_path):
    path = record(tmp_path / "perf.data", [(tmp_path / "gone", 0x1234, LOADS, L1_LOAD, 5)])
    text = memlens.run("annotate", "[unknown]", path).stdout
    assert "cannot be read" in text and re.search(r"100\.00% +1 .* 1234:$", text, re.M)


def test_refusals_say_why(memlens, recording, tmp_path):
    log = tmp_path / "log.json"
    memlens.run("report", "--format", "json", "-o", log, recording)
    assert "no instructions" in memlens.run("annotate", "find_session", log, status=1).stderr
    assert "not both" in memlens.run("annotate", "f", recording, "--", "true", status=2).stderr
    assert "json or csv" in memlens.run("annotate", "f", "--format", "pprof", status=2).stderr


def test_a_bad_output_is_refused_before_sampling(memlens, tmp_path):
    for path, remedy in ((tmp_path / "no/file", "create its folder"), (tmp_path, "name a file")):
        result = memlens.run("annotate", "f", "-o", path, "--", "touch", tmp_path / "ran", status=1)
        assert remedy in result.stderr and not (tmp_path / "ran").exists()
