#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills the folder $1 with small recordings that hold every kind of record we read.
set -eu
PYTHONPATH=$(dirname "$0")/../.. /usr/bin/python3 -B - "$1" <<'END'
import pathlib, struct, sys
import spe
from perfdata import *

plain = Event("plain", "identifier ip tid time period", 1)
rich = Event("", " ".join(set(FIELDS) - {"weight"}), 2, type=3, read_format=31)
traced = Event("", "identifier ip tid time callchain", 3, type=2, config=8)
unwound = Event("", "identifier ip tid time callchain regs_user stack_user", 4)
unwound.attr = unwound.attr[:80] + words(0xff0fff) + unwound.attr[88:]  # x86-64's user registers
build_id = record(67, bytes(4) + bytes(range(24)) + padded("/app"), USER)
records = [
    plain.comm("app", exec=True), plain.mmap("/app"), plain.other(19, words(9) + padded("/slice")),
    plain.sample(), build_id, ROUND, plain.other(2, words(1, 4)), plain.other(13, words(4)),
    rich.sample(read=words(1, 0, 0, 5, 2, 0), callchain=words(3, CONTEXT_KERNEL, 1, CONTEXT_USER),
                raw=bytes(4), branches=words(0), regs_user=words(0), stack_user=words(0),
                regs_intr=words(0), cgroup=9),
    unwound.sample(callchain=words(0), regs_user=words(2, *range(20)),
                   stack_user=words(16, 1, 2, 16)),
    plain.exit(7, 9), record(32775, bytes(8)), plain.user_frames(5, 0x1100),
    *(traced.sample(callchain=words(2, CONTEXT_DEFERRED, cookie)) for cookie in (5, 6))]
trace = [record(71, words(8, 0, 0, 0, 0)) + bytes(8)]
features = {1: tracing_data({"sched": {"wake": 8}}),
            2: build_id, 3: string("host"), 29: struct.pack("<IIQQ", 1, 1, 9, 1),
            14: struct.pack("<IIQQ", 1, 0, 0, 0) + string("0-3")}
for form in (file_form, pipe_form):
    for kind in (0, 81, 83):
        body = list(compressed(records, kind, 300)) if kind else records + trace
        path = pathlib.Path(sys.argv[1], f"{form.__name__}-{kind}")
        path.write_bytes(form([plain, rich, traced, unwound], body, features))
    for version in (1, 2):
        arm = spe.Recording([spe.NEOVERSE_N1, spe.HIP12], version)
        arm.thread(7, 7, "app")
        arm.records.append(arm.event.other(15, words(7 | 7 << 32), 1 << 13))
        arm.trace(spe.operation(tid=None) + spe.operation(source=9, ticks=None), version - 1, 9)
        pathlib.Path(sys.argv[1], f"{form.__name__}-spe{version}").write_bytes(arm.bytes(form))
END
