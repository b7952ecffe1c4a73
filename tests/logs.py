# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Writes logs of format version 1 with chosen numbers."""
import gzip
import json


def row(cost, op="load", **keys):
    """op is one bucket, or a dict of them. Without keys this is a rest."""
    counts = {"samples": cost, "period": cost, "cost": cost,
              "op": op if isinstance(op, dict) else {op: cost}}
    return {"keys": keys, **counts} if keys else counts


def dump(second=10, rows=None, **fields):
    rows = [row(10, comm="app", dso="app", sym="f")] if rows is None else rows
    cost = sum(part["cost"] for part in rows + [fields.get("rest", row(0))])
    return {"version": 1, "time": f"2026-01-05T14:00:{second:02}Z", "seconds": 10.0,
            "host": "web-1", "source": "timer", "event": "cpu-clock", "measured": ["op"],
            "samples": cost, "period": cost, "cost": cost, "lost": 0, "rows": rows, **fields}


def line(item):
    return json.dumps(item, separators=(",", ":"), ensure_ascii=False) + "\n"


def write_log(path, *dumps):
    pack = gzip.compress if path.suffix == ".gz" else bytes
    path.write_bytes(b"".join(pack(line(item).encode()) for item in dumps))
    return path
