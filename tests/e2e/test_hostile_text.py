# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Every string of a recording, a log and a metric file stays text, in every output."""
import gzip
import json
import os
import pty
import re
import select
import struct
import termios

import pytest

from harness import wait_for, workload
from perfdata import (CONTEXT_USER, KERNEL, L1_LOAD, USER, Event, file_form, padded, pipe_form,
                      record, string, tracing_data, words)
from programs import BASE, instructions

CONTROLS = "\x1b]0;X\x07\x9b\u202e\x7f\b"
VALID = CONTROLS + "\r\nforged"
INVALID = VALID + "\udcff\udcc3"
SHOWN = r"\x1b]0;X\x07\xc2\x9b\xe2\x80\xae\x7f\x08"
HARMFUL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u202e]|^forged", re.M)
KEYS = "host,comm,dso,sym,cgroup,data_object"


def recording(form, text):
    fields = "identifier ip tid time addr callchain data_src cgroup"
    named, traced = Event(f"event{text}", fields), Event("", fields, 2, type=2, config=9)
    kernel = 2**64 - 2**20
    records = [named.comm(f"comm{text}"), named.mmap(f"/dso{text}"),
               named.other(19, words(5) + padded(f"/cgroup{text}")),
               named.other(17, struct.pack("<QIHH", kernel, 64, 1, 0) + padded(f"bpf{text}"))]
    records += [event.sample(mode, ip=ip, addr=0x1200, data_src=L1_LOAD, cgroup=5,
                             time=mode * 10**9, callchain=words(2, CONTEXT_USER, 0x1100))
                for event in (named, traced) for mode, ip in ((USER, 0x1100), (KERNEL, kernel))]
    return form([named, traced], records, {
        1: tracing_data({f"system{text}": {f"point{CONTROLS}": 9}}), 3: string(f"host{text}"),
        2: record(67, bytes(4) + bytes(range(24)) + padded(f"/dso{text}"), USER)})


def log(text):
    tally = {"samples": 1, "period": 1, "cost": 1, "op": {text: 1}}
    row = {"keys": {**{key: key + text for key in KEYS.split(",")[1:]}, text: text}, **tally,
           "sharing": text, "stacks": [{"frames": [f"frame{text}"], **tally}]}
    dump = {"version": 1, "time": "2026-01-01T00:00:10Z", "seconds": 1, "host": f"host{text}",
            "source": text, "event": f"event{text}", "measured": ["op", text], **tally,
            "lost_by": {text: 1}, "rows": [row]}
    lines = [json.dumps(dump), json.dumps({**dump, "time": text}),
             json.dumps(dump).replace('"host"', CONTROLS + "\udcff")]
    return "\n".join([*lines, ""]).encode(errors="surrogateescape")


def metric_file(text):
    name = text[:100]
    rest = {"ScaleUnit": f"1{text}", "MetricGroup": text, "Unit": text, "BriefDescription": text}
    return json.dumps([
        {"MetricName": f"bad{name}", "MetricExpr": f"1 + {CONTROLS}", **rest},
        {"MetricName": f"good{name}", "MetricExpr": "cost", "MetricThreshold": CONTROLS, **rest},
        {"MetricName": f"lacks{name}", "MetricExpr": "cycles", **rest},
        {"MetricName": f"typed{name}", "MetricExpr": 1},
        {"MetricName": text * 20, "MetricExpr": "1"}]).encode()


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / f"{name}{CONTROLS}\udcff"
        path.write_bytes(content)
        return path
    return write


def checked(memlens, *args, status=0):
    """Both streams as one text, which must be valid UTF-8 and harmless."""
    result = memlens.run(*args, status=status, text=False)
    output = result.stdout
    if "pprof" in args:
        output = b"\n".join(pprof_strings(gzip.decompress(output)))
    text = output.decode() + result.stderr.decode()
    assert not HARMFUL.search(text.replace("\r\n", "\n") if "csv" in args else text), args
    if "json" in args and not status:
        for line in output.splitlines():
            assert not re.search(r"\\u00[01]|\\[nrb]", json.dumps(json.loads(line))), args
    return text.replace("\\\\", "\\")


def pprof_strings(message):
    stream = iter(message)

    def varint(byte):
        return byte if byte < 128 else byte - 128 + (varint(next(stream)) << 7)

    for tag in map(varint, stream):
        number = varint(next(stream))
        body = bytes(next(stream) for _ in range(number if tag & 7 == 2 else 0))
        if tag >> 3 == 6:
            yield body


def screen_of_top(memlens, *args):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 400))
    process = memlens.start("top", *args, stdin=theirs, stdout=theirs, stderr=theirs,
                            env={"TERM": "xterm", "LC_ALL": "C.UTF-8"})
    seen = bytearray()

    def read():
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 65536))
        return seen

    wait_for(lambda: b"comm\\x1b" in read(), "the rows")
    os.write(ours, b"q")
    wait_for(lambda: read() and process.poll() is not None, "the end")
    text = read().decode()
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0
    return text


# A long tail of three-byte characters shows where a name is cut within one.
@pytest.mark.parametrize("tail", ["", "\u20ac" * 1500], ids=["short", "long"])
@pytest.mark.parametrize("kind", ["file", "pipe", "log"])
def test_strings_from_files_stay_text(memlens, save, kind, tail):
    path = save(kind, log(VALID + tail) if kind == "log" else
                recording(file_form if kind == "file" else pipe_form, INVALID + tail))
    metrics = "--metrics", save("metrics", metric_file(VALID + tail))
    for format in ("text", "json", "csv"):
        for command in (("report", path, *metrics), ("report", "-H", path, *metrics),
                        ("diff", path, path)):
            text = checked(memlens, *command, "-s", KEYS, "--format", format)
            assert "event" + SHOWN in text and r"dso\x1b" in text, (command, format)
    assert SHOWN in checked(memlens, "annotate", "absent", path, *metrics, status=1)
    for format in ("text", "json", "folded", "pprof"):
        text = checked(memlens, "report", path, "-g", "-s", KEYS, "--format", format)
        assert SHOWN in text.replace(r"\x3b", ";"), format
    if kind != "log":
        assert "system" + SHOWN in checked(memlens, "report", path, "--contention")
    other = save("other", file_form([Event()], [Event().sample(), Event().sample(time=10**9)]))
    assert "event" + SHOWN in checked(memlens, "diff", path, other, "-s", "comm")
    screen = screen_of_top(memlens, path, "-s", "comm,dso", *metrics)
    assert not re.search("\x1b]|[\a\x9b\u202e\x7f]|\nforged", screen)


def test_annotations_stay_text(memlens, save):
    event, program = Event(f"event{INVALID}"), save("program", workload("sessions").read_bytes())
    sample = event.sample(ip=BASE + instructions(workload("sessions"), "find_session")[0])
    path = save("file", file_form([event], [event.mmap(str(program), BASE, BASE), sample],
                                  {3: string(INVALID)}))
    for format in ("text", "json", "csv"):
        assert "event" + SHOWN in checked(memlens, "annotate", "find_session", path, "--format",
                                          format, "--metrics", save("metrics", metric_file(VALID)))


def test_metric_listings_and_messages_stay_text(memlens, save):
    metrics, path = ("--metrics", save("metrics", metric_file(VALID))), save("log", log(VALID))
    assert "good" + SHOWN in checked(memlens, "list", "metrics", *metrics)
    for option, name, status in (("-m", "bad" + VALID, 1), ("-m", "lacks" + VALID, 2),
                                 ("-m", "typed" + VALID, 1), ("-m", "goo" + SHOWN, 2),
                                 ("-F", "goo" + SHOWN, 2)):
        assert SHOWN in checked(memlens, "report", path, *metrics, option, name, status=status)
    for content in (b"", b"PERFILE2", b"\x1b]0;X\x07\xff", b'[{"MetricName": "\xff\x1b"}]'):
        for args in (("report",), ("list", "metrics", "--metrics")):
            assert SHOWN in checked(memlens, *args, save("bad", content), status=1)


def test_arguments_cannot_forge_a_message(memlens, tmp_path):
    path = tmp_path / "a\nforged"
    for content in (None, b"[{", b'[{"MetricName": "m", "MetricExpr": "1 +"}]'):
        if content:
            path.write_bytes(content)
        for args in (("report", path), ("report", "-m", "m", "--metrics", path, path)):
            assert r"a\x0aforged" in checked(memlens, *args, status=1)
    for word in ("--x" + VALID, "--m=" + VALID, "-\x1b"):
        assert r"\x1b" in checked(memlens, "run", word, status=2)
