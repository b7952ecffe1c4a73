# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The perf.data format: public recordings, and made-up ones for each of its corners."""
import collections
import json
import os
import pty
import random
import re
import signal
import struct
import subprocess

import pytest

from harness import BUILD, ROOT, parse_dumps, total, wait_for
from perfdata import (CONTEXT_DEFERRED, CONTEXT_KERNEL, CONTEXT_USER, FIELDS, KERNEL, L1_LOAD,
                      POISON, RAM_LOAD, ROUND, Event, compressed, file_form, padded, pipe_form,
                      record, string, tracing_data, words)

FORMS = [file_form, pipe_form]


@pytest.fixture
def report(memlens, tmp_path):
    """Reports on these bytes. The result has the dumps by event, and the first one's rows."""
    def run(content, *args, piped=False, **kwargs):
        path = tmp_path / "perf.data"
        path.write_bytes(content)
        prefix = ("sh", "-c", 'cat "$0" | "$@"', path) if piped else ()
        result = memlens.run("report", "--format=json", "--top=0", *args, "-" if piped else path,
                             prefix=prefix, **kwargs)
        dumps = parse_dumps(result.stdout)
        result.events = {dump["event"]: dump for dump in dumps}
        result.rows = {tuple(row["keys"].values()): row["samples"]
                       for dump in dumps[:1] for row in dump["rows"]}
        return result
    return run


def totals(dump):
    found = {"samples": dump["samples"], "cost": dump["cost"]}
    for group in dump["measured"]:
        found[group] = sum((collections.Counter(row[group]) for row in dump["rows"]),
                           collections.Counter())
    if level := found.pop("level", None):
        cached = found["cost"] - found["cache"]["other"]
        assert level["cache"] <= cached <= level["cache"] + level["peer"]
        assert level["peer"] >= max(found["snoop"]["hitm"], found["cache"]["peer"])
        assert level["ram"] + level["peer"] >= found["memory"]["ram"]
        assert level["ram"] <= found["cost"] - found["memory"]["other"]
    return found


@pytest.mark.parametrize("piped", [False, True])
def test_public_recordings_give_the_expected_totals(report, data, piped):
    for name, expected in json.loads((data / "expected.json").read_text()).items():
        result = report((data / name).read_bytes(), piped=piped)
        assert {event: totals(dump) for event, dump in result.events.items()} == expected, name
        assert "warning" not in result.stderr, name
        assert ("AUX data (Intel PT)" in result.stderr) == ("intel-pt" in name)


@pytest.mark.parametrize("form", FORMS)
def test_any_mix_of_fields_is_read(report, form):
    chance, events, records, expected = random.Random(1), [], [], {}
    optional = sorted(set(FIELDS) - {"identifier", "data_src", "weight", "weight_struct"})
    for number in range(1, 200):
        weight = chance.choice(["weight", "weight_struct"])
        fields = ["identifier", "data_src", weight, *chance.sample(optional, number % 22)]
        read_format, index, counters = chance.randrange(32) & ~4, number & 1, number >> 1 & 1
        count = chance.randrange(4)
        times, extra = bin(read_format & 3).count("1"), read_format >> 4
        event = Event(f"e{number}", " ".join(fields), number, read_format=read_format,
                      branch_type=index << 17 | counters << 19)
        records.append(event.sample(
            weight=2**32 + number, weight_struct=7 << 32 | number, data_src=RAM_LOAD,
            read=words(count, *[POISON] * (times + count * (1 + extra))) if read_format & 8
            else words(*[POISON] * (1 + times + extra)),
            callchain=words(count, *[0x1100] * count),
            raw=struct.pack("<I", 4 + 8 * count) + b"z" * (4 + 8 * count),
            branches=words(count, *[POISON] * (index + count * (3 + counters))),
            regs_user=words(2, *[POISON] * 3) if count else words(0),
            regs_intr=words(2, *[POISON] * 2) if count & 1 else words(0),
            stack_user=words(8 * count, *[POISON] * count, 8) if count else words(0),
            aux=words(8, POISON)))
        events.append(event)
        expected[event.name] = {"ram": number + (2**32 if weight == "weight" else 0)}
    result = report(form(events, records))
    assert {name: totals(dump)["memory"] for name, dump in result.events.items()} == expected


@pytest.mark.parametrize("form", FORMS)
def test_attrs_of_any_size(report, form):
    for size in (64, 80, 136, 512):
        events = [Event(name, "ip tid id", id, period=id * 10, size=size)
                  for id, name in ((1, "a"), (2, "b"))]
        result = report(form(events, [event.sample() for event in events]))
        assert {name: dump["cost"] for name, dump in result.events.items()} == {"a": 10, "b": 20}


def test_memory_events_count_as_in_perf_mem_report(report):
    event = Event("loads", "ip tid time period weight data_src")
    content = file_form([event], [event.sample(period=1000, weight=0, data_src=L1_LOAD),
                                  event.sample(period=1000, weight=300, data_src=RAM_LOAD),
                                  event.sample(period=1000, weight=0, data_src=1)])
    dump = report(content).events["loads"]
    assert (dump["period"], totals(dump)["op"]) == (3, {"load": 301, "other": 1})
    assert report(content, "--weight=count").events["loads"]["cost"] == 3


def test_a_leader_samples_for_its_group(report):
    events = [Event(name, "ip tid time id period read", id, read_format=1 | 4 | 8 | 16)
              for id, name in ((1, "leader"), (2, "member"))]
    records = [events[0].sample(read=words(2, POISON, first, 1, 0, second, 2, 0))
               for first, second in ((100, 7), (250, 7), (300, 9))]
    assert {name: totals(dump) for name, dump in report(file_form(events, records)).events.items()
            } == {"leader": {"samples": 3, "cost": 300}, "member": {"samples": 2, "cost": 9}}


@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("form", FORMS)
def test_records_straddle_compressed_ones(report, form, kind):
    event = Event()
    records = [event.comm("packed"), *(event.sample(period=n) for n in range(9000))]
    result = report(form([event], list(compressed(records, kind))), "-s", "comm")
    assert result.rows == {("packed",): 9000}
    assert result.events["cycles"]["cost"] == sum(range(9000))


def test_payloads_behind_records_are_skipped(report):
    event, trace = Event(), b"\xff" * 300_000
    records = [record(66, struct.pack("<II", 4096, 0)) + trace[:4096], record(70, words(4)),
               event.sample(), record(71, words(len(trace), 0, 0, 0, 0)) + trace,
               record(200, words(POISON)), event.sample()]
    result = report(pipe_form([event], records), piped=True)
    assert result.events["cycles"]["samples"] == 2
    assert "AUX data (Arm SPE)" in result.stderr


@pytest.mark.parametrize("form, piped", [(file_form, False), (pipe_form, True)])
@pytest.mark.parametrize("marked", [False, True])
def test_records_out_of_time_order(report, form, piped, marked):
    """One CPU's ring has all the samples; another, emptied a round later, has the execs."""
    event, records, changes = Event(), [], []
    for turn in range(6):
        start = 1000 * (turn + 1)
        records += [event.sample(time=start + 900), event.sample(time=start + 100)] * 15_000
        records += changes + [ROUND] * marked
        changes = [event.mmap(f"/lib{turn}", time=start + 501),
                   event.comm(f"p{turn}", time=start + 500, exec=True)]
    result = report(form([event], [event.comm("p"), event.mmap("/lib"), *records, *changes]),
                    "-s", "comm,dso", piped=piped)
    assert result.rows == {("p", "lib"): 15_000, ("p5", "lib5"): 15_000,
                           **{(f"p{turn}", f"lib{turn}"): 30_000 for turn in range(5)}}


def test_without_times_the_order_of_records_holds(report):
    event = Event(fields="ip tid", flags=0)
    records = [event.comm("first"), event.sample(), event.comm("second"), *[event.sample()] * 2]
    assert report(file_form([event], records), "-s", "comm").rows == {("first",): 1, ("second",): 2}


def test_keys_that_come_from_the_recording(report):
    event = Event(fields="ip tid time addr cpu data_src cgroup page_size")
    nodes = struct.pack("<I", 2) + b"".join(struct.pack("<IQQ", node, 0, 0) + string(cpus)
                                            for node, cpus in ((0, "0-1"), (3, "2,5")))
    records = [event.other(19, words(99) + padded("/web.slice")),
               event.sample(cpu=5, addr=0x7000_0008, cgroup=99, page_size=2 << 20)]
    result = report(file_form([event], records, {3: string("db-1"), 14: nodes}),
                    "-s", "host,pid,cpu,node,cgroup,data_offset,page_size")
    assert result.rows == {("db-1", 7, 5, 3, "/web.slice", 8, "2M"): 1}
    plain = file_form([Event()], [Event().sample()])
    assert "holds no cgroups" in report(plain, "-s", "pod").stderr


def test_call_stacks(report):
    event = Event(fields="ip tid time callchain")
    chain = words(5, CONTEXT_KERNEL, 2**64 - 2**20, CONTEXT_USER, 0x1100, 0x2100)
    records = [event.mmap("/inner"), event.mmap("/outer", 0x2000),
               event.sample(KERNEL, ip=2**64 - 2**20, callchain=chain)]
    (stack,) = report(file_form([event], records), "-g").events["cycles"]["rows"][0]["stacks"]
    assert len(stack["frames"]) == 3
    assert "inner" in stack["frames"][1] and "outer" in stack["frames"][2]


def stacks(result):
    """The samples of each stack, as the objects of its frames, innermost first."""
    found = collections.Counter()
    for row in result.events["cycles"]["rows"]:
        for stack in row.get("stacks", []):
            found[" ".join(re.search("kernel|lib.|$", frame)[0] or "?"
                           for frame in stack["frames"])] += stack["samples"]
    return found


@pytest.mark.parametrize("form, piped", [(file_form, False), (pipe_form, True)])
def test_deferred_user_frames_join_their_samples(report, form, piped):
    event, ip = Event(fields="ip tid time callchain"), 2**64 - 2**20
    a, b, c = 0x1100, 0x2100, 0x3100

    def in_kernel(cookie):
        return event.sample(KERNEL, ip=ip, time=5,
                            callchain=words(4, CONTEXT_KERNEL, ip, CONTEXT_DEFERRED, cookie))

    def busy_round(time):
        return [*[event.comm("other", 8, time)] * 4200, *[record(200, bytes(65000))] * 16, ROUND]

    records = [event.mmap("/liba"), event.mmap("/libb", 0x2000), event.mmap("/libc", 0x3000),
               event.sample(callchain=words(2, CONTEXT_DEFERRED, 1)), event.user_frames(1, a, b),
               in_kernel(2), in_kernel(2), event.user_frames(2, a), event.user_frames(2, a),
               in_kernel(3), in_kernel(4), event.user_frames(5, c, b), *busy_round(10),
               # This sample's ring was emptied a round after that of its frames.
               in_kernel(5), event.mmap("/libz", 0x2000, time=15),
               # The thread sleeps, and its frames must be named as they were at the sample.
               *busy_round(20), *busy_round(30), *busy_round(40), event.user_frames(3, b, c)]
    result = report(form([event], records), "-g", piped=piped)
    assert stacks(result) == {"liba libb": 1, "kernel liba": 2, "kernel libb libc": 1,
                              "kernel libc libb": 1, "kernel": 1}
    assert result.events["cycles"]["counters"]["stack_cut"] == 1
    assert "user frames of 1 samples were not found" in result.stderr


def test_deferred_user_frames_are_limited_and_checked(report):
    event = Event(fields="ip tid time callchain")
    sample = event.sample(callchain=words(2, CONTEXT_DEFERRED, 1))
    result = report(file_form([event], [sample, event.user_frames(1, *[0x1100] * 1025)]), "-g")
    assert result.events["cycles"]["counters"]["stack_cut"] == 1
    assert "too short" in report(file_form([event], [sample, record(22, words(1, 2**61))]), "-g",
                                 status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_records_of_unknown_types_are_skipped(report, form):
    event = Event()
    unknown = [record(kind, bytes(size)) for kind, size in (
        (63, 8), (255, 0), (256, 8), (32775, 32), (32772, 65527), (2**32 - 1, 16))]
    records = [part for other in unknown for part in (other, event.sample())]
    for body in (records, list(compressed(records, 81))):
        result = report(form([event], body))
        assert result.events["cycles"]["samples"] == 6
        assert "skipped 4 records" in result.stderr and "warning" not in result.stderr


@pytest.mark.parametrize("form, piped", [(file_form, False), (pipe_form, False), (pipe_form, True)])
def test_tracepoints_are_named_from_the_tracing_data(report, form, piped):
    given = [("", 2, 301), ("", 2, 5), ("", 2, 301), ("mine", 2, 302), ("", 2, 9), ("", 1, 5)]
    events = [Event(name, "ip id", id, type, config)
              for id, (name, type, config) in enumerate(given, 1)]
    data = tracing_data({"ftrace": {"print": 5}, "many": {f"e{n}": 1000 + n for n in range(400)},
                         "sched": {"sched_waking": 302, "sched_switch": 301}})
    result = report(form(events, [event.sample() for event in events], {1: data}), piped=piped)
    assert {name: dump["samples"] for name, dump in result.events.items()} == {
        "sched:sched_switch": 2, "ftrace:print": 1, "mine": 1, "tracepoint 9": 1, "minor-faults": 1}


def test_tracepoints_are_named_from_the_old_list_of_types(report):
    event = Event("", type=2, config=301)
    entry = words(301) + b"sched:sched_switch".ljust(64, b"\0")
    content = file_form([event], [event.sample()])
    for old in (content[:56] + words(len(content), 2 * 72) + content[72:] + bytes(72) + entry,
                pipe_form([event], [record(65, entry[:32]), event.sample()])):
        result = report(old)
        assert (list(result.events), result.stderr) == (["sched:sched_switch"], "")


def test_each_loss_is_counted_once(report):
    event = Event(read_format=16)
    records = [event.sample(), event.other(2, words(1, 40)), event.other(13, words(2), time=5),
               event.other(13, words(1000), misc=1 << 15, time=0)]
    assert report(file_form([event], records)).events["cycles"]["lost"] == 42
    records.append(event.other(13, words(43), time=0))
    assert report(file_form([event], records)).events["cycles"]["lost"] == 45


def test_samples_of_no_event_are_lost(report):
    events = [Event("a", "ip id"), Event("b", "ip id", 2)]
    result = report(file_form(events, [events[0].sample(), events[0].sample(id=9)]))
    assert (result.events["a"]["samples"], result.events["a"]["lost"]) == (1, 1)


def test_unnamed_events_are_spelt_as_by_perf(report):
    named = {"instructions": (0, 1, 0), "cpu-clock:u": (1, 0, 3 << 5),
             "LLC-load-misses": (3, 0x10002, 0), "raw 0x1cd:pppH": (4, 0x1cd, 3 << 15 | 1 << 20)}
    events = [Event("", "ip id", id, type, config, flags=flags)
              for id, (type, config, flags) in enumerate(named.values(), 1)]
    assert list(report(file_form(events, [e.sample() for e in events])).events) == list(named)


def test_the_wall_clock_selects_samples(report):
    event, second = Event(), 10**9
    records = [event.sample(time=n * second) for n in range(1, 11)]
    clock = {29: struct.pack("<IIQQ", 1, 1, 1_800_000_000 * second, 0)}
    dump = report(file_form([event], records, clock), "--since=2027-01-15T08:00:03.5Z",
                  "--until=2027-01-15T08:00:08Z").events["cycles"]
    assert (dump["samples"], dump["seconds"], dump["time"]) == (5, 4, "2027-01-15T08:00:08Z")
    assert "when it was recorded" in report(file_form([event], records), "--since=2h",
                                            status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_off_file_gives_what_is_there(report, form):
    event = Event()
    content = form([event], [event.sample()] * 100)
    start = content.index(event.sample())
    for piped in (False, True):
        result = report(content[:start + 60 * len(event.sample()) + 5], piped=piped)
        assert result.events["cycles"]["samples"] == 60
        assert "cut off" in result.stderr
    for size in (9, 20, 110):
        assert "cut off" in report(content[:size], status=1).stderr


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_joined_recordings_are_not_lost_in_silence(report, form, piped):
    event = Event()
    first = form([event], [event.sample()] * 3)
    for second in FORMS:
        result = report(first + second([event], [event.sample()]), piped=piped)
        assert result.events["cycles"]["samples"] == 3
        assert f"goes on at byte {len(first)}" in result.stderr
    assert report(first, piped=piped).stderr == ""


def test_a_log_behind_a_recording_is_not_lost_in_silence(report):
    recording, log = file_form([Event()], [Event().sample()]), ROOT / "tests/fixtures/log-v1.json"
    assert "name each" in report(recording + log.read_bytes()).stderr
    assert report(recording + bytes(4)).stderr == ""


def test_a_killed_writer_left_no_size(report):
    event = Event()
    content = file_form([event], [event.sample()] * 100)
    end = content.rindex(event.sample()) + len(event.sample())
    result = report(content[:48] + words(0) + content[56:end] + bytes(4096))
    assert result.events["cycles"]["samples"] == 100
    assert "writer was killed" in result.stderr


def test_the_old_magic_and_a_garbled_host_cost_no_sample(report):
    event = Event()
    result = report(b"PERFFILE" + file_form([event], [event.sample()], {3: words(999)})[8:])
    assert result.events["cycles"]["samples"] == 1
    assert "garbled" in result.stderr


def test_bad_files_are_refused_by_cause(report):
    event = Event()
    good = file_form([event], [event.sample()])
    for content, cause in [
        (b"2ELIFREP" + good[8:], "byte order"),
        (b"PERFFILE" + good[8:16][::-1] + good[16:], "byte order"),
        (b"\x7fELF" + good[4:], "neither a perf.data file nor"),
        (good[:8] + words(3) + good[16:], "header has an impossible size"),
        (good[:16] + words(0) + good[24:], "table of events"),
        (good[:32] + words(144 << 40) + good[40:], "past a limit"),
        (file_form([event], [bytes(8)]), "shorter than its own header"),
        (file_form([event], [b"no record" * 5000]), "impossible type"),
        (file_form([event], [record(9, words(1))]), "a sample is shorter"),
        (file_form([event], [record(1, words(1))]), "too short for its type"),
        (file_form([event], [event.sample()[:-8]]), "past the end of the data"),
        (file_form([event], [record(81, b"no zstd here")]), "zstd"),
        (file_form([event], [ROUND], {2: words(999)}), "build ids"),
        (pipe_form([], [event.sample()]), "describes no event"),
        (pipe_form([Event(id=id) for id in range(16385)], []), "past a limit"),
    ]:
        result = report(content, status=1)
        assert cause in result.stderr and "perf.data" in result.stderr and not result.stdout


def peak_kib(memlens, path, piped):
    with open(path, "rb") as source:
        feeder = subprocess.Popen(["cat"], stdin=source, stdout=subprocess.PIPE) if piped else None
        result = memlens.run("report", "-", stdin=feeder.stdout if piped else source,
                             prefix=("busybox", "time", "-f", "%M"))
    if feeder:
        feeder.stdout.close()
        feeder.wait()
    return int(result.stderr.split()[-1])


@pytest.mark.parametrize("memlens", ["plain"], indirect=True)
def test_memory_does_not_follow_the_size(memlens, tmp_path):
    """Each millisecond a process comes and goes, and nothing marks the rounds."""
    event, peaks, pid, time = Event(), [], 0x11223344, POISON
    life = event.comm("short", pid, time) + event.sample(pid=pid, time=time) * 5
    life += event.exit(pid, time)
    records = [life.replace(words(pid)[:4], words(n)[:4]).replace(words(time), words(n * 10**6))
               for n in range(1, 160_000)]
    for count in (80_000, 160_000):
        (tmp_path / "big").write_bytes(pipe_form([event], records[:count]))
        peaks.append([peak_kib(memlens, tmp_path / "big", piped) for piped in (False, True)])
    for small, large in zip(*peaks):
        assert large < small * 1.25


def test_on_a_terminal_progress_shows_and_ctrl_c_leaves_the_end_to_perf(memlens):
    event, (ours, theirs) = Event(), pty.openpty()
    os.set_blocking(ours, False)
    process = memlens.start("report", "--format=json", "-", stdin=subprocess.PIPE, stderr=theirs,
                            text=False)
    process.stdin.write(pipe_form([event], []))
    sent = []

    def feed_and_look():
        sent.append(process.stdin.write(event.sample() * 5000))
        try:
            return b"MB read" in os.read(ours, 4096)
        except BlockingIOError:
            return False

    wait_for(feed_and_look, "a sign of progress")
    process.send_signal(signal.SIGINT)
    assert total(parse_dumps(memlens.finish(process).stdout)) == 5000 * len(sent)
    os.close(ours)
    os.close(theirs)


def test_summing_by_function_changes_no_row(report):
    """Processes change their name and their code, and are forgotten, while their sums are held."""
    event, chance, program = Event(), random.Random(1), str(BUILD / "memlens")
    records, time = [], 1
    for pid in (10, 11, 12):
        base = pid << 24
        records.append(event.mmap(program, base, 1 << 20, pid, time))
        for change in ("first", "second", 0x1100):
            records.append(event.comm(change, pid, time) if isinstance(change, str) else
                           event.mmap(program, base + change, 1 << 20, pid, time))
            records += [event.sample(pid=pid, ip=base + chance.randrange(0x40000, 0x50000),
                                     time=time + n) for n in range(1, 10_000)]
            time += 10_000
        records += [event.exit(pid, time), *[event.mmap("/other", pid=9, time=time)] * 9000, ROUND]
        time += 20 * 10**9
    content = file_form([event], records)
    for keys, least in (("comm,dso,sym", 50), ("pid,sym", 50), ("comm,dso", 2), ("pid,comm", 6)):
        summed, apart = (report(content, "-s", sort).rows for sort in (keys, keys + ",cpu"))
        assert len(summed) >= least
        assert summed == {key[:-1]: count for key, count in apart.items()}
