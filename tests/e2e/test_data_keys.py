# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Data keys, on page faults at known addresses."""
import subprocess

from harness import parse_dumps, select, total, workload

PAGES = 64


def faults(memlens, tmp_path, keys, program=workload("regions")):
    log = tmp_path / "log.json"
    result = memlens.run("run", "--source", "faults", "--period", "1", "--user", "-s", keys,
                         "--format", "json", "--top", "0", "-o", log, "--", program,
                         tmp_path / "table.db")
    return parse_dumps(log.read_text()), result.stdout.split()


def test_objects(memlens, tmp_path):
    dumps, _ = faults(memlens, tmp_path, "sym,data_object")
    for sym, name, pages in [("touch_global", "regions", 2 * PAGES),
                             ("touch_heap", "[heap]", PAGES - 1),
                             ("touch_stack", "[stack]", PAGES - 2),
                             ("touch_private", "[anon]", 2 * PAGES),
                             ("touch_shared", "[shm]", 2 * PAGES),
                             ("touch_file", "table.db", 3 * PAGES)]:
        assert total(select(dumps, sym=sym, data_object=name)) >= pages, sym


def test_variables(memlens, tmp_path):
    dumps, _ = faults(memlens, tmp_path, "sym,data_sym,data_member,data_offset,page_size")
    for name in "in_data", "in_bss":
        rows = select(dumps, sym="touch_global", data_sym=name, data_offset=24, page_size="4K")
        assert total(rows) == PAGES
    assert select(dumps, data_member="in_bss.pages[4120]")
    assert {row["keys"]["data_sym"] for row in select(dumps, sym="touch_heap")} == {"[unknown]"}


def test_variables_with_another_layout(memlens, tmp_path):
    source = workload("regions").parents[2] / "tests/workloads/regions.c"
    subprocess.run(["gcc", "-O1", "-fuse-ld=lld", "-o", tmp_path / "lld", source], check=True)
    dumps, _ = faults(memlens, tmp_path, "sym,data_sym", tmp_path / "lld")
    for name in "in_data", "in_bss":
        assert total(select(dumps, sym="touch_global", data_sym=name)) == PAGES


def test_private_lines_stay_apart_and_shared_ones_merge(memlens, tmp_path):
    dumps, (address, *pids) = faults(memlens, tmp_path, "sym,cacheline")
    for pid in pids:
        assert total(select(dumps, cacheline=f"{address} pid {pid}")) == 1
    for sym in "touch_shared", "touch_file":
        rows = [row for row in select(dumps, sym=sym) if " inode " in row["keys"]["cacheline"]]
        assert len(rows) == PAGES and all(row["samples"] >= 2 for row in rows)
