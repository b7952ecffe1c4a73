#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills the folder $1 with short logs in each wrapping that we read.
set -eu
PYTHONPATH=$(dirname "$0")/../.. /usr/bin/python3 -B - "$1" <<'END'
import gzip, json, pathlib, sys
from logs import dump, line, row

leaf = {**row(7, cacheline="0x40 (pid 1)", data_offset=8), "sharing": "false_sharing",
        "threads": [1, 2], "cpus": [0], "stacks": [{"frames": ["f", "main"], **row(5)}]}
tree = line(dump(20, rows=[{**row(10, comm="a"), "children": [leaf], "rest": row(3)}],
                 lost_by={"map": 1}, counters={"unnamed": 2}))
flat = line(dump(rest=row(1)))
probed = {"level": {"ram": 10}, "pattern": {"chase": 10}, "probes": 3, "footprint": 64, "stride": 8}
owner = {"cgroup": "/a", "container": "a", "pod": "[none]"}
rich = line(dump(
    rows=[{**row(10, sym="app+0x40", dso="app", time="2026-01-05T14:00:05Z", **owner), **probed}],
    measured=["op", "level", "pattern"], time_quantum=5, labels={"region": "eu"},
    workloads=[{**row(10, **owner), **probed, "usage": {"anon_bytes": 9, "minor_faults": 2}}],
    objects=[{"dso": "app", "build_id": "ab12", "path": "/app", "addresses": ["0x40"],
              "causes": {"no_symbol": 10}}]))
seeds = [rich.encode(), flat.encode(), tree.encode(), flat.encode("utf-16"),
         gzip.compress(flat.encode(), 0, mtime=0)[:90] + gzip.compress(tree.encode(), 0, mtime=0),
         f"t stdout P {flat[:40]}\nt stdout F {flat[40:]}".encode(),
         json.dumps({"log": flat, "stream": "stdout"}).encode(),
         json.dumps(dump(), indent=1).encode(), f"unit[1]: {flat[:60]}{flat}".encode()]
for number, seed in enumerate(seeds):
    pathlib.Path(sys.argv[1], str(number)).write_bytes(seed)
END
