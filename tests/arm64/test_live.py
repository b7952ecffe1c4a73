# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens in an arm64 guest, against programs that say what they do."""
import contextlib
import json
import re

import pytest

from harness import parse_dumps, select, total
from test_addresses import touched
from test_types import EXPECTED
from test_unwinding import CHAINS, MAIN, count, stacks_of

BIN = "/usr/local/bin"
TIMER = "--source timer --freq 199"
FAULTS = "--source faults --period 1"
# The small page, the huge page, and how many of each fill 32 MiB.
PAGES = {"4K": ("2M", 8192, 16), "16K": ("32M", 2048, 1), "64K": ("512M", 512, 1)}


def run(guest, options, command, prefix=""):
    return guest.run(f"{prefix} memlens run --format json --top 0 --max-cpu 0 {options} "
                     f"-- {command}")


def profile(*args, **kwargs):
    return parse_dumps(run(*args, **kwargs).stdout)


def given_time(check):
    """Runs check(factor) with ever longer workloads. Recipes and unwind tables come from the
    symbolizer, which under emulation takes seconds, and more on a busy machine."""
    for factor in (1, 3):
        with contextlib.suppress(AssertionError):
            return check(factor)
    return check(9)


def page_size(guest):
    return guest.kernel.partition("-")[2].upper() or "4K"


def spinners(dumps, **keys):
    return {row["keys"]["sym"] for row in select(dumps, **keys)
            if row["keys"]["sym"].startswith("spin_")}


def test_doctor_finds_everything_but_what_emulation_hides(guest):
    output = guest.run("memlens doctor").stdout
    assert re.findall(r"^no +(.*?)  ", output, re.M) == ["source pmu", "timer IP", "probing"]
    assert "on aarch64" in output and "that does not tell, as under emulation\n" in output


@pytest.mark.brief
def test_each_addressing_form_gives_the_exact_byte(guest):
    def check(factor):
        variables = {"base": "by_base", "scaled": "by_index", "rip": "by_rip", "tls": "[unknown]"}
        result = run(guest, f"{TIMER} -s sym,cacheline,data_offset,data_sym",
                     f"addresses {0.5 * factor} target target target {' '.join(variables)} "
                     "rep overwritten")
        dumps = parse_dumps(result.stdout)
        known = {name: int(address, 16)
                 for name, address in re.findall(r"^(\w+) (0x\w+)$", result.stderr, re.M)}
        for loop, variable in variables.items():
            assert touched(dumps, loop) == {known[loop]: variable}
        offsets = {address - known["rep"] for address in touched(dumps, "rep")}
        assert offsets and offsets <= set(range(8, 4096 * 8, 8))
        assert not touched(dumps, "overwritten")
        assert total(select(dumps, sym="overwritten"), "op.load")
        assert total(select(dumps, sym="tls"), "op.store")

    given_time(check)


def test_a_cpu_that_stops_on_the_load_has_it_blamed(guest):
    def check(factor):
        dumps = profile(guest, f"{TIMER} -s sym,data_member", f"chase {2 * factor}",
                        prefix="MEMLENS_TIMER_IP=on")
        assert total(select(dumps, sym="main", data_member="only_link.next"), "op.load") > 10

    given_time(check)


def test_each_fault_has_its_node_and_page_size(guest):
    huge, small_count, huge_count = PAGES[page_size(guest)]
    dumps = profile(guest, f"{FAULTS} --user -s sym,data_node,page_size", "placed 1 0 0")
    small = select(dumps, sym="small_pages", data_node=1, page_size=page_size(guest))
    assert total(small) == total(small, "op.store") == small_count
    assert total(select(dumps, sym="huge_pages", data_node=0, page_size=huge)) == huge_count


def test_the_timer_finds_node_and_page_size(guest):
    def check(factor):
        dumps = profile(guest, f"{TIMER} --user -s sym,data_node,page_size",
                        f"placed 0 1 {3 * factor}")
        small = page_size(guest)
        for sym, place in (("small_pages", (0, small)), ("huge_pages", (1, PAGES[small][0]))):
            found = {(row["keys"]["data_node"], row["keys"]["page_size"])
                     for row in select(dumps, sym=sym)}
            assert found - {(-1, "[unknown]"), (-1, "[none]")} == {place}

    given_time(check)


def test_code_at_one_address_is_kept_apart(guest):
    """Two programs and then two libraries take turns there, all under one name."""
    result = run(guest, f"{TIMER} -s dso,sym",
                 f"spin-a name same spin 400 exec {BIN}/spin-b name same spin 400 "
                 f"dlopen {BIN}/spin-a.so 400 dlopen {BIN}/spin-b.so 400")
    lines = result.stdout.splitlines() + result.stderr.splitlines()
    dumps = parse_dumps("\n".join(line for line in lines if line.startswith("{")))
    first, second = (line for line in lines if line.startswith("0x"))
    assert first == second
    samples = [total(select(dumps, dso=f"spin-{name}{suffix}", sym=f"spin_{name}"))
               for name in "ab" for suffix in ("", ".so")]
    assert min(samples) > max(samples) / 3, samples


def test_generated_code_is_named_by_its_perf_map(guest):
    dumps = profile(guest, f"{TIMER} -s dso,sym", "lifecycle jit generated 800")
    assert total(select(dumps, dso="[jit]", sym="generated")) > 10


@pytest.mark.parametrize("build", ["omit", "signed"])
def test_stacks_without_frame_pointers(guest, build):
    def check(factor):
        stacks = stacks_of(profile(guest, f"{TIMER} -g -s comm", f"frames-{build} {5 * factor}"))
        # Frame pointers lead out of generated code, but not to the stack pointer of its caller.
        chains = {**CHAINS, "through_jit;.*spin": r"\[incomplete\];through_jit;[^;]+;spin"}
        patterns = [whole.replace("entry_SYSCALL", "el0t_64_sync") for whole in chains.values()]
        assert not [pattern for pattern in patterns
                    if not count(stacks, f"^{pattern}($|;el0t_64_irq)")]
        assert not count(stacks, "^_start.*(?<!main;realigned;variable;)large;spin")

    given_time(check)


def test_stacks_by_frame_pointers_alone(guest):
    """A leaf function has no frame, so its caller is passed over."""
    def check(factor):
        stacks = stacks_of(profile(guest, f"{TIMER} -g -s comm", f"frames-keep {3 * factor}"))
        assert count(stacks, f"^{MAIN};realigned;variable;(large;)?spin")

    given_time(check)


def test_types_are_named(guest):
    dumps = profile(guest, f"{FAULTS} -s sym,type,typeoff", "types")
    for name in ("argument", "array", "global", "loaded", "scalar"):
        top = max(select(dumps, sym=f"touch_{name}"), key=lambda row: row["samples"])["keys"]
        assert (top["data_type"], top["data_field"]) == EXPECTED["c"][name]


def test_annotate_marks_the_store_that_faults(guest):
    listing = json.loads(guest.run(f"memlens annotate write_pages {FAULTS} --format json "
                                   "-- touch_pages 100 write").stdout)
    hot, = (line for line in listing["instructions"] if line["samples"] >= 100)
    assert "strb" in json.dumps(hot)


def test_a_container_has_its_name_and_its_own_files(guest):
    container = "c0ffee" * 10 + "0123"
    guest.run(f"""mkdir -p groups root/lib; cp {BIN}/spin-b root/app
        cp /lib/libc.so.6 /lib/ld-linux* root/lib
        mount -t cgroup2 none groups; mkdir -p groups/docker/{container}
        echo 'echo $$ >groups/docker/{container}/cgroup.procs
              exec unshare -mpf chroot root /app spin 800' >enter""")
    try:
        dumps = profile(guest, f"{TIMER} -s container,dso,sym", "sh enter")
    finally:
        guest.run(f"rmdir groups/docker/{container} groups/docker; umount groups")
    assert spinners(dumps, container=container[:12], dso="app") == {"spin_b"}
