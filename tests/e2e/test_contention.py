# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Verdicts on real threads through the timer, and on recordings like those of perf c2c."""
import json

import pytest

from harness import parse_dumps, select, total, workload
from perfdata import L1_LOAD, Event, file_form, pipe_form

pytestmark = pytest.mark.alone
# data_src words of a Skylake.
HITM_LOAD, HIT_LOAD, L1_STORE = 0x10668800842, 0x10668200842, 0x1e05080144


def sample(memlens, mode, *args, seconds=0.2):
    return memlens.run("run", "--source", "timer", "--format", "json", "--max-cpu", 0, *args,
                       "--", workload("sharing"), mode, seconds).stdout


@pytest.mark.parametrize("mode, verdict", [
    ("false", "false_sharing"), ("false-locked", "false_sharing"), ("true", "true_sharing"),
    ("read-only", "none"), ("hand-over", "none"), ("one-cpu", "none")])
def test_two_threads_on_one_line(memlens, mode, verdict):
    [dump] = parse_dumps(sample(memlens, mode, "--probe", "off", "-s", "data_sym,cacheline"))
    line = select([dump], data_sym="stats")[0]
    assert (line["sharing"], dump["sharing_evidence"]) == (verdict, "inferred")
    assert len(line["threads"]) == 2
    assert len(line["cpus"]) == (1 if mode == "one-cpu" else 2)


@pytest.mark.parametrize("mode, variable, verdict", [
    ("pool", "tasks", "false_sharing"), ("padded-pool", "padded_tasks", "none"),
    ("histogram", "histogram", "false_sharing"), ("true", "stats", "true_sharing"),
    ("fence", "stats", "false_sharing"), ("padded-fence", "padded_stats", "none")])
def test_probes_see_what_happens_at_the_same_time(memlens, mode, variable, verdict):
    lines = select(parse_dumps(sample(memlens, mode, "-s", "data_sym,cacheline", "--top", 0,
                                      seconds=0.6)), data_sym=variable)
    right = [line for line in lines
             if (line["sharing"], line["sharing_evidence"]) == (verdict, "probed")]
    assert total(right) > 0.7 * total(lines), lines[:3]


def test_what_cannot_be_judged_is_not_called_uncontended(memlens, tmp_path):
    log = tmp_path / "log.json"
    log.write_text(sample(memlens, "histogram", "--probe", "off", "-s", "cacheline", "--top", 0,
                          seconds=0.05))
    dump, = memlens.dumps("report", "--contention", "-s", "cacheline", log)
    assert dump["unjudged_cost"] > dump["cost"] / 2
    assert "% of the cost not judged" in memlens.run("report", "--contention", "-s", "cacheline",
                                                     log).stdout
    assert "  too few samples  " in memlens.run("report", log).stdout


def test_padding_is_the_fix(memlens):
    dumps = parse_dumps(sample(memlens, "padded-locked", "-s", "data_sym,cacheline"))
    lines = select(dumps, data_sym="padded_stats")[:2]
    assert [(line["sharing"], len(line["threads"])) for line in lines] == [("none", 1)] * 2


def test_the_preset_names_the_members_and_survives_a_log(memlens, tmp_path):
    log = tmp_path / "log.json"
    log.write_text(sample(memlens, "false-locked", "--contention", seconds=0.5))
    line = json.loads(log.read_text())["rows"][0]
    parts = sorted(line["children"][:2], key=lambda part: part["keys"]["data_offset"])
    assert [(p["keys"]["data_offset"], p["keys"]["data_member"], p["keys"]["sym"])
            for p in parts] == [(0, "stats.requests", "count_locked"),
                                (8, "stats.replies", "count_locked")]
    assert all(part["keys"]["srcline"].startswith("sharing.c:") for part in parts)
    assert sorted(parts[0]["threads"] + parts[1]["threads"]) == line["threads"]

    assert memlens.dumps("report", "--contention", log)[0]["rows"][0] == line
    assert "false_sharing (probed)" in memlens.run("report", "--contention", log).stdout
    assert ",false_sharing,inferred," in memlens.run("report", "-s", "cacheline", "--format", "csv",
                                                     log).stdout


def c2c_recording(form):
    """Lines 0x8000, 0x8040 and so on, each used in another way by the threads of process 7."""
    fields = "identifier ip tid time addr cpu weight data_src"
    loads = Event("cpu/mem-loads,ldlat=30/P", fields, id=1)
    stores = Event("cpu/mem-stores/P", fields, id=2)
    uses = [  # process, thread, address, data_src, latency
        (7, 7, 0x8000, HITM_LOAD, 300), (7, 7, 0x8000, L1_STORE, 0),  # a counter each
        (7, 8, 0x8008, HITM_LOAD, 200), (7, 8, 0x8008, L1_STORE, 0),
        (7, 7, 0x8040, HITM_LOAD, 400), (7, 8, 0x8040, L1_STORE, 0),  # reader and writer
        (7, 7, 0x8080, HITM_LOAD, 100), (7, 8, 0x8080, HIT_LOAD, 50),  # a constant by a counter
        (7, 8, 0x80b8, L1_STORE, 0),
        (7, 7, 0x80c0, HIT_LOAD, 900), (7, 8, 0x80c8, HIT_LOAD, 900),  # read-only
        (7, 7, 0x8100, L1_LOAD, 5), (7, 7, 0x8100, L1_STORE, 0),  # private
        (9, 9, 0x8000, L1_LOAD, 5), (9, 9, 0x8000, L1_STORE, 0)]  # the same address elsewhere
    records = [loads.comm("app", pid) for pid in (7, 9)]
    for time, (pid, tid, addr, data_src, weight) in enumerate(uses * 10, 1):
        records.append((stores if data_src == L1_STORE else loads).sample(
            time=time, tid=pid | tid << 32, cpu=tid - 7, addr=addr, data_src=data_src,
            weight=weight))
    return form([loads, stores], records)


@pytest.mark.parametrize("form", [file_form, pipe_form])
def test_hitm_in_a_recording(memlens, tmp_path, form):
    recording, log = tmp_path / "perf.data", tmp_path / "log.json"
    recording.write_bytes(c2c_recording(form))
    loads, stores = dumps = memlens.dumps("report", "--contention", recording)
    assert loads["sharing_evidence"] == "hitm"
    assert [(row["keys"]["cacheline"], row["sharing"], row["cost"], row["threads"], row["cpus"])
            for row in loads["rows"]] == [("0x8000 pid 7", "false_sharing", 5000, [7, 8], [0, 1]),
                                          ("0x8040 pid 7", "true_sharing", 4000, [7, 8], [0, 1]),
                                          ("0x8080 pid 7", "false_sharing", 1500, [7, 8], [0, 1])]
    assert [(part["keys"]["data_offset"], part["threads"])
            for part in loads["rows"][0]["children"]] == [(0, [7]), (8, [8])]
    assert [row["sharing"] for row in stores["rows"]] == [row["sharing"] for row in loads["rows"]]
    assert (loads["rest"]["cost"], stores["rest"]["samples"]) == (18100, 20)

    text = memlens.run("report", "--contention", recording).stdout
    assert "judged by HitM" in text and "false_sharing" in text and "inferred" not in text
    log.write_text("".join(json.dumps(dump) + "\n" for dump in dumps))
    assert [dump["rows"] for dump in memlens.dumps("report", "--contention", log)] == [
        dump["rows"] for dump in dumps]


def test_faults_cannot_tell(memlens):
    text = memlens.run("run", "--source", "faults", "--period", 1, "--contention", "--",
                       "true").stdout
    assert "pattern, sharing" in text.splitlines()[0]
    assert "cannot tell which lines are contended" in text


def test_callers_share_a_row_as_they_share_the_work(memlens):
    dumps = memlens.dumps("run", "--source", "timer", "-g", "--", workload("callers"), 1)
    stacks = select(dumps, sym="checksum")[0]["stacks"]
    reads, writes = (total([s for s in stacks if s["frames"][:3] == ["checksum", caller, "main"]])
                     for caller in ("handle_read", "handle_write"))
    assert reads > writes > 0 and reads + writes > 0.9 * total(stacks)
