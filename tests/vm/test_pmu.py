# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Chosen samples go through the kernel's overflow path and come out with exactly their cost."""
import collections
import json
import re

import pytest

import plausibility
from harness import parse_dumps, select, total
from rig import (HITM_LOAD, JSON, L1_LOAD, L3_LOAD, RAM_LOAD, access, accesses, counted, of_event,
                 profile, store)

GROUPS = ["op", "cache", "memory", "snoop", "dtlb"]

# data_src, latency, and the bucket in each group.
INTEL_LOADS = [
    (L1_LOAD, 37, "load l1 other other any_hit"),
    (0x11868100242, 47, "load l1_buf other other any_hit"),
    (0x10468100442, 53, "load l2 other other any_hit"),
    (0x10650100842, 89, "load l3 other other miss"),
    (HITM_LOAD, 131, "load l3 other hitm any_hit"),
    (RAM_LOAD, 277, "load other ram hit any_hit"),
    (0x13a68100042, 419, "load other remote_ram other any_hit"),
    (0x13668800042, 523, "load peer other hitm any_hit"),
    (0x10668080082, 601, "load other other other any_hit"),
]
INTEL_STORES = [
    (0x5080144, 0, "store l1 other other other"),
    (0x1e05080184, 0, "store other other other other"),
    (0x10468100444, 14, "store l2 other other any_hit"),
]
IBS_OPS = [
    (0x29080142, 0, "load l1 other other l1_hit"),
    (0x49080442, 12, "load l2 other other l2_hit"),
    (0x81629088842, 47, "load l3 other other l1_hit"),
    (0x51080242, 61, "load l1_buf other other miss"),
    (0x83629808042, 173, "load peer other hitm l1_hit"),
    (0x29081042, 311, "load other ram other l1_hit"),
    (0x103a29082042, 487, "load other remote_ram other l1_hit"),
    (0x1e29080024, 0, "store other other other l1_hit"),
]


def spell(cases, period, **fields):
    """The nth case makes n samples, so that no two can be swapped unnoticed."""
    return [access(src, weight, count=n * period, **fields)
            for n, (src, weight, _) in enumerate(cases, 1)]


def expected(cases, period):
    row = {"samples": 0, "period": 0, "cost": 0, **{g: collections.Counter() for g in GROUPS}}
    for n, (_, weight, buckets) in enumerate(cases, 1):
        cost = n * period * max(weight, 1)
        row["samples"] += n
        row["period"] += n * period
        row["cost"] += cost
        for group, bucket in zip(GROUPS, buckets.split()):
            row[group][bucket] += cost
    return row


def check_sites(dump, cases, period, sites=("first_site", "second_site")):
    assert (dump["source"], dump["measured"], dump["lost"]) == ("pmu", [*GROUPS, "level"], 0)
    want = expected(cases, period)
    assert {row["keys"]["sym"]: {field: row[field] for field in want} for row in dump["rows"]} \
        == dict.fromkeys(sites, want)


# On Alder Lake, CPU 2 is an E-core: another PMU, other encodings, and stores that say "load".
PLACES = [{"site": 0, "cpu": 0}, {"site": 1, "cpu": 2, "nmi": True}]


@pytest.mark.parametrize("model", ["skylake", "sapphire", "alderlake"])
def test_pebs_costs_are_exact(guest, model):
    kinds = [access(weight=30, count=70)]  # not above the default --ldlat
    for place in PLACES:
        kinds += spell(INTEL_LOADS, 7, **place) + spell(INTEL_STORES, 7, store=True, **place)
    dumps = profile(guest, model, "--period 7", accesses(*kinds))
    tables = {None: ["first_site", "second_site"]}
    if model == "alderlake":
        tables = {"cpu_atom": ["second_site"], "cpu_core": ["first_site"]}
    assert [(dump.get("pmu"), dump["event"]) for dump in dumps] \
        == [(pmu, event) for pmu in tables for event in ("mem-loads", "mem-stores")]
    for dump in dumps:
        cases = INTEL_LOADS if dump["event"] == "mem-loads" else INTEL_STORES
        check_sites(dump, cases, 7, tables[dump.get("pmu")])


def test_cores_without_a_pmu_are_owned_up_to(guest):
    loads, _ = profile(guest, "pcores", "--period 1", accesses(access(count=3), access(cpu=2)))
    assert (loads["samples"], loads["cpus"], loads["cpus_missing"]) == (3, 2, 1)


def test_ibs_costs_are_exact_and_other_ops_are_dropped(guest):
    kinds = [access(src=0, weight=0, count=5 * 160), access(0x1e05080021, 0, count=6 * 160),
             access(site=2, count=160)]  # in the kernel, which IBS itself cannot exclude
    for place in PLACES:
        kinds += spell(IBS_OPS, 160, **place)
    dump, = profile(guest, "zen", "--period 160 --user", accesses(*kinds))
    assert dump["event"] == "ibs_op"
    check_sites(dump, IBS_OPS, 160)
    assert counted([dump], "not_memory") == 11


def test_unflagged_fields_never_show(guest):
    dumps = profile(guest, "skylake", "--period 1 -s sym,cacheline,page_size", accesses(
        access(src=0, weight=0, count=3), access(weight=0, site=1, offset=0, count=5, nmi=True)))
    bare, = select(dumps, sym="first_site")
    assert bare["cost"] == 3
    assert all(bare[group] == {"other": 3} for group in GROUPS[1:])
    assert bare["keys"]["cacheline"] == bare["keys"]["page_size"] == "[unknown]"
    placed, = select(dumps, sym="second_site")
    assert placed["cost"] == 5
    assert placed["keys"]["page_size"] == "4K"


def test_perf_mem_record_agrees_with_the_live_result(guest):
    workload = accesses(*spell(INTEL_LOADS, 1, offset=8), *spell(INTEL_STORES, 1, store=True),
                        *spell(INTEL_LOADS, 1, site=1, cpu=1, nmi=True), rounds=3)
    # perf leaves exclude_guest clear.
    live = profile(guest, "skylake guests=0", "--period 1",
                   f"perf mem record -a -c 1 -q -N --no-bpf-event -o recording {workload}")
    recorded = parse_dumps(guest.run(f"memlens report {JSON} recording").stdout)
    assert total(live) == 3 * (45 + 6 + 45)
    assert [dump["rows"] for dump in recorded] == [dump["rows"] for dump in live]


def test_nodes_and_module_symbols(guest):
    dumps = profile(guest, "skylake", "--period 1 --ldlat 3 -s node,dso,sym", accesses(
        access(weight=4, cpu=0, count=2), access(cpu=1, count=3), access(cpu=2, site=2, count=7)))
    assert {tuple(row["keys"].values()): row["samples"] for row in select(dumps)} \
        == {(0, "accesses", "first_site"): 5, (1, "[testpmu]", "testpmu_site"): 7}


@pytest.mark.parametrize("model,period", [("sapphire", 1), ("zen", 144)])
def test_call_stacks_on_a_precise_event(guest, model, period):
    workload = accesses(access(L3_LOAD, 50, count=3 * period, nmi=True),
                        access(L3_LOAD, 40, count=period, site=2))
    folded = guest.run(f"load-pmu {model}; memlens run -g --format folded --period {period} "
                       f"-- {workload}").stdout
    assert re.search(f";work;make_round;first_site {150 * period}$", folded, re.M)
    assert re.search(f";work;make_round;kernel_site;entry_SYSCALL_64.*;testpmu_site\\S* "
                     f"{40 * period}$", folded, re.M)


@pytest.mark.parametrize("limit", [127, 40])
def test_cut_stacks_are_counted(guest, limit):
    guest.run(f"echo {limit} >/proc/sys/kernel/perf_event_max_stack")
    loads, _ = profile(guest, "skylake", "--period 1 -g", accesses(
        access(depth=limit - 25, count=1), access(depth=limit - 25, count=2, site=2),
        access(depth=limit, count=4), access(depth=limit, count=8, site=2)))
    assert (loads["samples"], counted([loads], "stack_cut")) == (15, 12)


def test_a_guest_without_load_latency_falls_back(guest):
    result = guest.run(f"load-pmu kvm; memlens run {JSON} -- /bin/true")
    assert "using the timer" in result.stderr and "hypervisor withholds" in result.stderr
    assert parse_dumps(result.stdout)[0]["source"] == "timer"
    assert "--source timer" in guest.run("memlens run --source pmu -d 1", status=1).stderr


def test_hitm_tells_false_from_true_sharing(guest):
    kinds = [
        store(cpu=0, offset=0), access(HITM_LOAD, cpu=2, offset=8),
        store(cpu=0, offset=64 + 16), access(HITM_LOAD, cpu=2, offset=64 + 16),
        access(cpu=0, offset=128 + 24), access(L3_LOAD, cpu=2, offset=128 + 32),
    ]
    dumps = profile(guest, "skylake", "--period 1 -H -s '{cacheline,data_sym,data_object},"
                    "data_offset'", accesses(*kinds, rounds=50))
    lines = select(of_event(dumps, "mem-loads"), data_sym="shared_table", data_object="accesses")
    assert {min(child["keys"]["data_offset"] for child in line["children"]): line["sharing"]
            for line in lines} == {8: "false_sharing", 16: "true_sharing", 24: "none"}, \
        json.dumps(lines)


def test_the_hardware_check_tells_plausible_from_implausible(guest):
    dumps = profile(guest, "skylake", " ".join(plausibility.OPTIONS) + " --period 1", accesses(
        access(weight=5, count=200), access(RAM_LOAD, 300, site=1, count=200)))

    def failures(small, large):
        return [what for what, figure, least in plausibility.findings(dumps, small, large)
                if figure < least]

    assert total(dumps, "cost") == 400
    assert failures("first_site", "second_site") == ["16 KiB stores, % stores"]
    assert failures("second_site", "first_site")[:2] \
        == ["16 KiB chase, % from L1", "1 GiB chase, % from memory"]
