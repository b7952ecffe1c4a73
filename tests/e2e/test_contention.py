# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Verdicts on real threads, through the timer."""
import json

import pytest

from harness import parse_dumps, select, total, workload


def sample(memlens, mode, *args):
    # Few samples stand behind the store of a plain increment, so that takes longer to prove.
    seconds = 0.6 if mode == "false" else 0.2
    return memlens.run("run", "--source", "timer", "--format", "json", "--max-cpu", 0, *args,
                       "--", workload("sharing"), mode, seconds).stdout


@pytest.mark.parametrize("mode, verdict", [
    ("false", "false_sharing"), ("false-locked", "false_sharing"), ("true", "true_sharing"),
    ("read-only", "none"), ("hand-over", "none"), ("one-cpu", "none")])
def test_two_threads_on_one_line(memlens, mode, verdict):
    [dump] = parse_dumps(sample(memlens, mode, "-s", "data_sym,cacheline"))
    line = select([dump], data_sym="stats")[0]
    assert (line["sharing"], dump["sharing_evidence"]) == (verdict, "inferred")
    assert len(line["threads"]) == 2
    assert len(line["cpus"]) == (1 if mode == "one-cpu" else 2)


def test_padding_is_the_fix(memlens):
    dumps = parse_dumps(sample(memlens, "padded-locked", "-s", "data_sym,cacheline"))
    lines = select(dumps, data_sym="padded_stats")[:2]
    assert [(line["sharing"], len(line["threads"])) for line in lines] == [("none", 1)] * 2


def test_the_preset_names_the_members_and_survives_a_log(memlens, tmp_path):
    log = tmp_path / "log.json"
    log.write_text(sample(memlens, "false-locked", "--contention"))
    line = json.loads(log.read_text())["rows"][0]
    parts = sorted(line["children"][:2], key=lambda part: part["keys"]["data_offset"])
    assert [(p["keys"]["data_offset"], p["keys"]["data_member"], p["keys"]["sym"])
            for p in parts] == [(0, "stats.requests", "count_locked"),
                                (8, "stats.replies", "count_locked")]
    assert all(part["keys"]["srcline"].startswith("sharing.c:") for part in parts)
    assert sorted(parts[0]["threads"] + parts[1]["threads"]) == line["threads"]

    assert memlens.dumps("report", "--contention", log)[0]["rows"][0] == line
    assert "false_sharing (inferred)" in memlens.run("report", "--contention", log).stdout
    assert ",false_sharing,inferred," in memlens.run("report", "-s", "cacheline", "--format", "csv",
                                                     log).stdout


def test_faults_cannot_tell(memlens):
    text = memlens.run("run", "--source", "faults", "--period", 1, "--contention", "--",
                       "true").stdout
    assert "dtlb, sharing" in text.splitlines()[0]
    assert "cannot tell which lines are contended" in text


def test_callers_share_a_row_as_they_share_the_work(memlens):
    dumps = memlens.dumps("run", "--source", "timer", "-g", "--", workload("callers"), 1)
    stacks = select(dumps, sym="checksum")[0]["stacks"]
    reads, writes = (total([s for s in stacks if s["frames"][:3] == ["checksum", caller, "main"]])
                     for caller in ("handle_read", "handle_write"))
    assert reads > writes > 0 and reads + writes > 0.9 * total(stacks)
