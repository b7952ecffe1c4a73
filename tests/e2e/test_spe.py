# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""`report` on recordings of Arm SPE, all of them made up."""
import json

import pytest

import spe
import spe_cases
from harness import parse_dumps, select, total
from perfdata import ROUND, file_form, pipe_form, record, words
from spe import Recording, operation

PERF = json.loads(spe_cases.FIXTURE.read_text())
PERF_CACHES = {1: "l1", 2: "l2", 3: "l3", 11: "peer", 12: "l1_buf"}
PERF_IO, PERF_RAM = 10, 13


@pytest.fixture
def report(memlens, tmp_path):
    def run(content, *args, piped=False, format="json", **kwargs):
        path = tmp_path / "perf.data"
        path.write_bytes(content if isinstance(content, bytes) else content.bytes())
        prefix = ("sh", "-c", 'cat "$0" | "$@"', path) if piped else ()
        result = memlens.run("report", f"--format={format}", "--top=0", *args,
                             "-" if piped else path, prefix=prefix, **kwargs)
        result.dumps = parse_dumps(result.stdout) if format == "json" else []
        result.rows = {tuple(row["keys"].values()): row["samples"] for row in select(result.dumps)}
        return result
    return run


def started(cpus=1, **options):
    recording = Recording([spe.NEOVERSE_N1] * cpus, **options)
    recording.thread(7, 7, "app")
    recording.records.append(recording.event.mmap("/app"))
    return recording


def buckets_by_perf(word, events):
    """Reads perf's data_src field by field. It has no level for a load that left the caches."""
    store, level, remote, peer = word & 4, word >> 33 & 15, word >> 37 & 1, word >> 39 & 1
    snoop, dtlb = word >> 19 & 0x1f, word >> 26 & 0x7f
    if word >> 5 & 4 or level == 15:
        level = 0
    if not (level or store or peer) and events & (spe.LLC_MISS | spe.REMOTE):
        level = 11 if events & spe.SNOOPED else PERF_RAM
    cache = PERF_CACHES.get(level, "other")
    return {
        "op": "store" if store else "load",
        "cache": "peer" if peer or (remote and cache != "other") else cache,
        "memory": {PERF_RAM: "remote_ram" if remote else "ram", PERF_IO: "io"}.get(level, "other"),
        "snoop": "hitm" if snoop & 0x10 else "hit" if peer or snoop & 4 else "other",
        "dtlb": "miss" if dtlb & 4 else "any_hit" if dtlb & 2 else "other",
    }


@pytest.mark.parametrize("machine", spe_cases.MACHINES)
def test_every_sample_agrees_with_perf(report, machine):
    result = report(spe_cases.recording(machine), "--time-quantum=1ms",
                    "-s", "symoff,pid,tid,cpu,cacheline,data_offset,locked,time")
    rows = {int(row["keys"]["symoff"].rpartition("0x")[2], 16): (dump["event"], row)
            for dump in result.dumps for row in dump["rows"]}
    cases = list(spe_cases.cases(machine))
    assert len(rows) == len(cases) == len(PERF[machine].split())
    for (cpu, case), word in zip(cases, PERF[machine].split()):
        event, row = rows[case["ip"] - (0 if case["level"] else spe_cases.PROGRAM)]
        keys, expected = row["keys"], buckets_by_perf(int(word, 16), case["events"])
        assert {group: max(row[group], key=row[group].get) for group in expected} == expected, (
            word, case)
        assert (event, row["samples"], row["cost"]) == (
            f"mem-{expected['op']}s", 1, case["latency"])
        assert (keys["pid"], keys["tid"], keys["cpu"]) == (
            {8: 7}.get(case["tid"], case["tid"]), case["tid"], cpu)
        assert f"{spe_cases.untagged(case) - keys['data_offset']:#x}" in keys["cacheline"]
        assert (keys["locked"] == "Yes") == (case["op"] in (spe.ATOMIC, spe.EXCLUSIVE))
        assert float(keys["time"]) == pytest.approx(spe.nanoseconds(case["ticks"]) // 10**6 / 1000)


@pytest.mark.parametrize("fields, buckets", [
    (dict(source=9), "cache.peer snoop.hit level.peer"),
    (dict(source=13), "cache.peer level.peer"),
    (dict(source=14, events=spe.REMOTE), "memory.remote_ram level.ram"),
    (dict(events=spe.LLC_MISS | spe.TLB_ACCESS | spe.TLB_WALK), "memory.ram dtlb.miss"),
    (dict(events=spe.TLB_ACCESS), "cache.other dtlb.any_hit"),  # perf takes this for L1
])
def test_worked_cases(report, fields, buckets):
    recording = started()
    recording.trace(operation(**fields))
    [dump] = report(recording).dumps
    assert (dump["pmu"], dump["event"]) == ("arm_spe_0", "mem-loads")
    assert {total(dump["rows"], bucket) for bucket in buckets.split()} == {40}


@pytest.mark.parametrize("form, piped", [(file_form, False), (pipe_form, False), (pipe_form, True)])
def test_data_that_comes_rounds_late_finds_its_process(report, form, piped):
    recording = started(2)
    event = recording.event
    recording.records += [event.comm("next", time=spe.nanoseconds(3000), exec=True),
                          event.mmap("/next", time=spe.nanoseconds(3000))]
    for n in range(1, 5):
        time = n * 10**9
        recording.records += [event.mmap("/other", pid=9, time=time + i) for i in range(4100)]
        recording.trace(operation(ticks=time // 40 + 1000) * 25_000, time=time + 50_000)
        recording.records.append(ROUND)
    recording.trace(operation(ticks=2999) + operation(ticks=3000), cpu=1, time=5 * 10**9)
    result = report(recording.bytes(form), "-s", "comm,dso", piped=piped)
    assert result.rows == {("app", "app"): 1, ("next", "next"): 100_001}
    assert not result.stderr


def test_losses_are_counted(report):
    recording, good = started(), operation()
    recording.trace(good + good[:20], flags=spe.TRUNCATED | spe.PARTIAL)
    recording.trace(good + b"\x07" + good + bytes(70) + good, flags=spe.COLLISION)
    recording.trace(operation(kind=0x4a) + good)
    [dump] = report(recording).dumps
    assert (dump["samples"], dump["lost"], dump["counters"]["not_memory"]) == (4, 4, 1)
    assert dump["lost_by"] == {"truncated": 1, "collided": 1, "damaged": 2}


def test_prefixes_alignment_and_unknown_indexes(report):
    unknown = b"\x21" + spe.packet(0xb0, 5) + spe.packet(0xb6, 6) + b"\x23" + spe.packet(0x98, 7)
    first = b"\x20" + operation()[:-9] + unknown + operation()[-9:] + b"\x23\0"
    recording = started()
    recording.trace(first + b"\xff" * (-len(first) % 16) + operation())
    [dump] = report(recording).dumps
    assert (dump["samples"], dump["cost"], dump["lost"], len(dump["rows"])) == (2, 80, 0, 1)


@pytest.mark.parametrize("form, piped", [(file_form, False), (pipe_form, True)])
def test_a_cut_file_gives_what_is_there(report, form, piped):
    recording = started()
    recording.trace(operation(source=0) * 100)
    content = recording.bytes(form)
    size = content.index(operation(source=0)) + 10 * len(operation(source=0)) + 12
    result = report(content[:size], piped=piped)
    assert (total(result.dumps), total(result.dumps, "lost")) == (10, 1)
    assert "cut off" in result.stderr


@pytest.mark.parametrize("version, cut, peer", [(1, False, 40), (1, True, 0), (2, True, 40)])
def test_a_file_that_has_lost_its_cpu_model_says_so(report, version, cut, peer):
    recording, snoop = started(version=version), operation(source=9)
    recording.trace(snoop)
    content = recording.bytes()
    result = report(content[:content.index(snoop) + len(snoop)] if cut else content)
    assert (total(result.dumps), total(select(result.dumps), "cache.peer")) == (1, peer)
    assert ("does not name its CPU" in result.stderr) == (not peer)


@pytest.mark.parametrize("at", [0, 50, 100])
@pytest.mark.parametrize("flip", [1 << 30, 1 << 50])
def test_a_damaged_timestamp_does_not_stretch_the_recording(report, at, flip):
    ticks = [(1 << 30) + n * 2_500_000 for n in range(100)]
    recording = started()
    recording.trace(b"", time=spe.nanoseconds(ticks[0]))
    end = spe.nanoseconds(ticks[-1])
    ticks.insert(at, ticks[50] ^ flip)
    recording.trace(b"".join(operation(ticks=tick) for tick in ticks), time=end)
    [dump] = report(recording).dumps
    assert (dump["samples"], dump["seconds"]) == (101, pytest.approx(9.9))


def test_context_switches_stand_in_for_the_context_packet(report):
    recording = started(2)
    recording.thread(9, 10, "other")
    for cpu, ticks, last, following in ((0, 1000, 0, 7), (0, 3000, 7, 10), (1, 1000, 0, 10)):
        pid = {10: 9}.get(following, following)
        recording.records.append(recording.event.other(
            15, words(pid | following << 32), 1 << 13, cpu=cpu, tid=last | last << 32,
            time=spe.nanoseconds(ticks)))
    for cpu in (0, 1):
        recording.trace(operation(tid=None, ticks=2999) + operation(tid=None, ticks=3001), cpu)
    assert report(recording, "-s", "cpu,pid,comm").rows == {
        (0, 7, "app"): 1, (0, 9, "other"): 1, (1, 9, "other"): 2}


def test_a_threads_own_buffer_needs_neither_time_nor_context(report):
    recording = started()
    recording.records.append(recording.event.exit(7, 900))
    recording.trace(operation(tid=None, ticks=None) * 3, cpu=-1, tid=7)
    result = report(recording, "-s", "comm,dso")
    assert result.rows == {("app", "app"): 3}
    assert "3 SPE samples have no usable time" in result.stderr


def test_what_spe_lacks_is_said(report):
    recording = started()
    recording.trace(operation(tid=None))
    stderr = report(recording, "-g").stderr
    assert "1 SPE samples name no thread" in stderr and "no call stacks, since SPE" in stderr


def test_a_later_version_is_skipped_with_a_note(report):
    recording = started()
    recording.records[1] = record(70, words(4, 3, 4, spe.PMU_TYPE, 0))
    recording.trace(operation())
    assert "skipped its AUX data (Arm SPE)" in report(recording, status=None).stderr


@pytest.mark.parametrize("offset, count, op, verdict", [
    (8, 20, spe.LOAD, "false_sharing"), (0, 20, spe.LOAD, "true_sharing"),
    (0, 1, spe.LOAD, None), (0, 1, spe.ATOMIC, "true_sharing")])
def test_peer_snoops_are_evidence_of_contention(report, offset, count, op, verdict):
    recording = started(2)
    recording.thread(7, 8, "app")
    for cpu in (0, 1):
        shared = operation(address=0x5000 + cpu * offset, tid=7 + cpu, op=op, source=9)
        recording.trace(shared * count + operation(address=0x6000, tid=7 + cpu, source=0) * 20, cpu)
    [dump] = report(recording, "--contention").dumps
    assert [(row["keys"]["cacheline"].split()[0], row["sharing"]) for row in dump["rows"]] == (
        [("0x5000", verdict)] if verdict else [])
    assert dump["sharing_evidence"] == "peer"
    assert "judged by peer snoops" in report(recording, "--contention", format="text").stdout


def test_the_wall_clock_is_not_advised(report):
    """With -k, perf leaves out what converts the times of SPE."""
    recording = started()
    recording.trace(operation())
    said = report(recording, "--since=2h", status=1).stderr
    assert "leave out --since" in said and "-k" not in said
