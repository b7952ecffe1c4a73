# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Input past each limit is refused by name, under a cap on memory and on CPU time."""
import gzip
import json
import os
import random
import subprocess

import pytest

from harness import ROOT, total
from logs import dump, line, row, write_log
from perfdata import Event, file_form, pipe_form, record, words

MIB = 1 << 20
CPU_SECONDS = 5


def metrics(**expressions):
    return json.dumps([{"MetricName": name, "MetricExpr": text}
                       for name, text in expressions.items()]).encode()


def chain_of_metrics():
    return metrics(**{f"m{n}": f"m{n + 1}" for n in range(20_000)}, m20000="1")


def many_event_ids():
    event = Event()
    ids = [words(*range(start, start + 8000)) for start in range(1, 2_200_000, 8000)]
    return pipe_form([], [record(64, event.attr + some) for some in ids])


def huge_section():
    content = file_form([Event()], [Event().sample()])
    size_at = int.from_bytes(content[40:48], "little") + int.from_bytes(content[48:56], "little")
    return content[:size_at + 8] + words(1 << 39) + content[size_at + 16:]


def compressed_mappings():
    def block(content, size, repeated=False):
        return (size << 3 | repeated << 1).to_bytes(3, "little") + content

    event, path = Event(), "a" * 60_000
    head, tail = event.mmap(path).split(path.encode())
    packed = block(head, len(head)) + block(b"a", len(path), True) + block(tail, len(tail))
    return file_form([event], [record(81, b"\x28\xb5\x2f\xfd\x00\x38"),
                               *[record(81, packed)] * 100_000])


def many_values(start):
    return lambda: (start + "0," * 12_000_000 + "0]}\n").encode()


def one_dump():
    return line(dump()).encode()


REPORT, LIST = ["report", "FILE"], ["list", "metrics", "--metrics", "FILE"]
# A bad metric is an error only where it is used.
USE = ["report", ROOT / "tests" / "fixtures" / "log-v1.json", "--metrics", "FILE", "-m"]
# The input, the arguments, the MiB that it may take, and what the refusal says.
CASES = {
    "endless metric file": (bytes, [*LIST[:-1], "/dev/zero"], 32, "limit of 8 MiB"),
    "metric file once parsed": (lambda: b"[" + b"{}," * 2_500_000 + b"{}]", LIST, 320, "256 MiB"),
    "expression": (lambda: metrics(a="1+" * MIB + "1"), [*USE, "a"], 32, "limit of 1 MiB"),
    "parentheses": (lambda: metrics(a="(" * 500_000), [*USE, "a"], 32, "limit of 1000"),
    "chain of metrics": (chain_of_metrics, [*USE, "m0"], 64, "limit of 1000"),
    "endless line": (bytes, ["report", "/dev/zero"], 128, "seems to have no end"),
    "gzip bomb": (lambda: gzip.compress(b"a" * MIB) * 256, REPORT, 128, "limit is 64 MiB"),
    "dump once parsed": (many_values('{"version":1,"rows":['), REPORT, 384,
                         "line 1: skipped a line"),
    "wrapped line once parsed": (many_values('{"log":['), REPORT, 320, "line 1: skipped a line"),
    "events in logs": (lambda: "".join(line(dump(rows=[row(1, comm="a", dso="a", sym="f")],
                                                 event=f"e{n}")) for n in range(5000)).encode(),
                       REPORT, 32, "limit of 1024"),
    "events in a recording": (lambda: pipe_form([Event(id=n) for n in range(20_000)], []),
                              REPORT, 32, "past a limit"),
    "event ids": (many_event_ids, REPORT, 128, "past a limit"),
    "section of a header": (huge_section, REPORT, 32, "past a limit"),
    "mapping records": (compressed_mappings, REPORT, 576, "limit of 512 MiB"),
    "fields": (one_dump, [*REPORT, *(f"-mm{n}=1" for n in range(3000))], 32, "at most 2048 fields"),
    "name of a key": (one_dump, [*REPORT, "-s", "a" * 100_000], 32, "longer than 255 bytes"),
    "processes": (bytes, ["run", "-p", ",".join(map(str, range(1, 10_000)))], 32, "64"),
    "CPUs": (bytes, ["run", "-C", "0-4000000000"], 32, "8191"),
    "cells": (bytes, ["run", "--map-size", "4000000000"], 32, "4194304"),
}


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(memlens, tmp_path, case):
    content, args, mib, refusal = CASES[case]
    path = tmp_path / "input"
    path.write_bytes(content())
    if content is huge_section:
        os.truncate(path, 1 << 40)
    # ASan's shadow memory and slowness would break both caps.
    caps = ["prlimit", f"--data={mib * MIB}", f"--cpu={CPU_SECONDS}"]
    process = memlens.start(*(path if arg == "FILE" else arg for arg in args),
                            prefix=caps if memlens.variant == "plain" else ())
    stdout, stderr = process.communicate(timeout=120)
    path.unlink()
    assert process.returncode in (1, 2) and refusal in stderr and not stdout, stderr[:500]


def test_a_metric_with_too_long_a_name_is_left_out(memlens, tmp_path):
    (tmp_path / "input").write_bytes(metrics(**{"a" * MIB: "1"}))
    result = memlens.run(*LIST[:-1], tmp_path / "input")
    assert "limit of 255 bytes" in result.stderr and "unavailable" in result.stdout


def test_forks_share_their_mappings(memlens, tmp_path):
    event = Event(fields="ip tid time addr period")
    # Each is mapped twice, so that there is a history to share as well.
    records = [event.mmap("/parent", (n % 5000 + 1) << 16, time=n + 1) for n in range(10_000)]
    for pid in range(20_000, 24_000):
        own = (pid - 19_999) << 16
        records += [event.fork(pid, 7, pid), event.mmap("/child", own, pid=pid, time=pid)]
        records += [event.sample(pid=pid, time=30_000, addr=at) for at in (own, own + (1 << 16))]
    (tmp_path / "input").write_bytes(file_form([event], records))
    [result] = memlens.dumps("report", tmp_path / "input", "-s", "data_object", prefix=(
        ["prlimit", f"--data={64 * MIB}"] if memlens.variant == "plain" else ()))
    assert {row["keys"]["data_object"]: row["samples"] for row in result["rows"]} == {
        "parent": 4000, "child": 4000}


def test_a_log_of_long_stacks_opens_whole_in_little_memory(memlens, tmp_path):
    """It has 60 MB of frames, but only 200 names."""
    pick = random.Random(1)
    names = [f"{n:0120}" for n in range(200)]
    stacks = [pick.choices(names, k=100) for _ in range(5000)]
    path = write_log(tmp_path / "log.json", *(
        dump(n, [{**row(100, sym="f"), "stacks": [{**row(1), "frames": s} for s in stacks[n::50]]}])
        for n in range(50)))
    memlens.run("report", path, "-g", prefix=(
        ["prlimit", f"--data={32 * MIB}"] if memlens.variant == "plain" else ()))
    result = memlens.run("report", path, "--format", "folded")
    assert sorted(result.stdout.splitlines()) == sorted(";".join(s[::-1]) + " 1" for s in stacks)


def test_a_live_dump_keeps_its_stacks_within_their_limit(memlens, tmp_path):
    """Each page is first touched at the end of a path of its own, through 100 long names."""
    a, b = "a" * 900, "b" * 900
    (tmp_path / "paths.c").write_text("""#include <stdlib.h>
        void A(char *, int, int), B(char *, int, int);
        #define WALK(f) void f(char *page, int path, int depth) \\
            { if (depth) (path & 1 ? A : B)(page, path / 2, depth - 1); else *page = 1; }
        WALK(A) WALK(B)
        int main(void) { char *pages = malloc(400 << 12);
            for (int i = 0; i < 400; i++) A(pages + (i << 12), i, 100); }""")
    subprocess.run(["gcc", "-O0", f"-DA={a}", f"-DB={b}", "paths.c", "-o", "paths"], cwd=tmp_path,
                   check=True)
    [result] = memlens.dumps("run", "--source", "faults", "--period", 1, "-g", "--",
                             tmp_path / "paths")
    assert 15 * MIB < len(json.dumps(result)) < 17 * MIB
    kept = sum(total(part["stacks"]) for part in result["rows"])
    assert result["counters"]["stack_dropped"] == result["samples"] - kept > 100
