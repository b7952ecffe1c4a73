# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens doctor, with one thing at a time taken away."""
import re

import pytest

pytestmark = pytest.mark.alone


def only(*capabilities):
    return ["setpriv", "--bounding-set", ",".join(["-all", *(f"+{c}" for c in capabilities)])]


def hidden(folder):
    return ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {folder} && exec "$@"', "sh"]


def doctor(memlens, status=0, prefix=()):
    """What passed and what failed, each as a text by title. Every failure has a remedy."""
    results = {"ok": {}, "no": {}}
    output = memlens.run("doctor", status=status, prefix=prefix).stdout
    for verdict, title, text in re.findall(r"^(ok|no) +(.{16})(.*(?:\n .*)*)", output, re.M):
        assert ("\n" in text) == (verdict == "no"), output
        results[verdict][title.strip()] = text
    return results["ok"], results["no"]


def test_root_can_sample_and_name(memlens):
    passed, _ = doctor(memlens)
    assert {"kernel", "BTF", "privileges", "kernel names", "deleted files"} <= set(passed)
    assert re.match(r"cpu-clock: [1-9]\d* samples", passed["source timer"])
    assert re.search(r": [1-9]\d* samples", passed["source faults"])
    assert "strverscmp in libc.so.6" in passed["program names"]


def test_without_a_pmu_the_timer_is_enough(memlens):
    _, failed = doctor(memlens, prefix=hidden("/sys/bus/event_source/devices"))
    assert "--source timer" in failed["source pmu"]


@pytest.mark.parametrize("kept, lacking", [("bpf", "CAP_PERFMON"), ("perfmon", "CAP_BPF")])
def test_a_missing_capability_is_named(memlens, kept, lacking):
    passed, failed = doctor(memlens, status=1, prefix=only(kept, "sys_ptrace"))
    assert f"lacks {lacking}\n" in failed["privileges"]
    assert {"source timer", "source faults"} <= set(failed) and "program names" in passed


def test_least_privilege_says_which_names_it_lacks(memlens):
    passed, failed = doctor(memlens, prefix=only("bpf", "perfmon"))
    assert {"source timer", "kernel names", "program names"} <= set(passed)
    assert "CAP_SYS_PTRACE" in failed["processes"]
    assert "CAP_CHECKPOINT_RESTORE" in failed["deleted files"]


def test_missing_btf(memlens):
    passed, failed = doctor(memlens, status=1, prefix=hidden("/sys/kernel/btf"))
    assert "CONFIG_DEBUG_INFO_BTF" in failed["BTF"] and "privileges" in passed


def test_a_kernel_is_not_judged_by_its_version(memlens):
    passed, _ = doctor(memlens, prefix=["setarch", "--uname-2.6"])
    assert "Linux 2.6" in passed["kernel"] and {"BTF", "source timer"} <= set(passed)


def test_a_pid_namespace_is_pointed_out(memlens):
    passed, failed = doctor(memlens, prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    assert "hostPID" in failed["processes"] and "source timer" in passed


def test_the_timer_interrupts_behind_a_slow_load_on_x86(memlens):
    passed, _ = doctor(memlens)
    assert passed["timer IP"].endswith("behind the instruction that waits")
