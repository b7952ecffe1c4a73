# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What only a machine of our own can show: old kernels, cgroup modes, sysctls and the clock."""
import pytest

from harness import parse_dumps, select, total
from rig import JSON, RAM_LOAD, Daemon, access, accesses, profile

CAPABILITIES = "-all,+bpf,+perfmon"
UNPRIVILEGED = (f"/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "
                f"--inh-caps {CAPABILITIES} --ambient-caps {CAPABILITIES}")


def test_without_a_pmu_the_timer_steps_in(guest):
    refusal = guest.run("load-pmu none; memlens run --source pmu -d 1", status=1)
    assert "virtual machine" in refusal.stderr
    result = guest.run(f"memlens run {JSON} --max-cpu 0 --user -- patterns arithmetic 1")
    assert "no memory PMU" in result.stderr
    dump, = parse_dumps(result.stdout)
    assert (dump["source"], dump["measured"]) == ("timer", ["op"])
    rows = select([dump], dso="patterns", sym="arithmetic")
    assert total(rows, "op.none") > 0.9 * total(rows, "cost") > 0


def test_faults_carry_their_addresses(guest):
    dumps = profile(guest, "none", "--source faults --period 1 --user -s sym,data_object",
                    "touch_pages 1000 write")
    assert total(select(dumps, sym="write_pages", data_object="[anon]"), "op.store") == 1000


PLACES = "--max-cpu 0 --user -s sym,data_node,page_size"


def test_each_fault_has_its_node_and_page_size(guest):
    dumps = profile(guest, "none", f"--source faults --period 1 {PLACES}", "placed 1 0 0")
    assert total(select(dumps, sym="small_pages", data_node=1, page_size="4K")) == 8192
    assert total(select(dumps, sym="huge_pages", data_node=0, page_size="2M")) == 16


def test_the_timer_finds_node_and_page_size(guest):
    dumps = profile(guest, "none", f"--source timer --freq 199 {PLACES}", "placed 0 1 1.5")
    for sym, place in (("small_pages", (0, "4K")), ("huge_pages", (1, "2M"))):
        found = {(row["keys"]["data_node"], row["keys"]["page_size"])
                 for row in select(dumps, sym=sym)}
        assert found - {(-1, "[unknown]")} == {place}


def test_paranoid_level_3_is_explained_and_2_suffices(guest):
    command = f"{UNPRIVILEGED} memlens run {JSON} --source faults --period 1 --user -- /bin/true"
    refusal = guest.run(command, status=1).stderr
    assert "perf_event_paranoid" in refusal and "CAP_SYS_ADMIN" in refusal
    result = guest.run(f"echo 2 >/proc/sys/kernel/perf_event_paranoid; {command}")
    assert total(parse_dumps(result.stdout)) > 0


def test_rings_fit_into_the_locked_memory_that_is_left(guest):
    def run(limits, status=0):
        return guest.run(f"{limits}; {UNPRIVILEGED} memlens run {JSON} --source faults "
                         "-- /bin/sh -c 'echo inherited $(ulimit -l) >&2'", status)

    # The same as when another profiler of this user has taken the whole allowance.
    guest.run("cd /proc/sys/kernel; echo 2 >perf_event_paranoid; echo 0 >perf_event_mlock_kb")
    raised = run("ulimit -l 8192; ulimit -S -l 4").stderr
    assert "locked memory" not in raised and "inherited 4\n" in raised
    shrunk = run("ulimit -l 64")
    assert "16 KiB a CPU instead of 256" in shrunk.stderr
    assert parse_dumps(shrunk.stdout)[0]["cpus"] == 3
    refusal = run("ulimit -l 16", status=1).stderr
    assert all(word in refusal for word in ("perf_event_mlock_kb", "16 KiB", "CAP_IPC_LOCK"))


def hide_from_btf(guest, *names):
    """The kernel seems to lack these types or fields from now on."""
    guest.run(f"""cat /sys/kernel/btf/vmlinux >btf
        for at in $(strings -n 12 -t d btf | grep -E ' ({"|".join(names)})$' | tr -dc '0-9\\n'); do
            printf X | dd of=btf bs=1 seek=$at conv=notrunc
        done
        mount --bind btf /sys/kernel/btf/vmlinux""")


def test_kernels_are_judged_by_their_features(guest):
    hide_from_btf(guest, "sample_flags", "bpf_perf_link", "BPF_FUNC_find_vma", "time_namespace")
    loads, _ = profile(guest, "skylake", "--period 1", accesses(access(RAM_LOAD, 250, count=3)))
    assert total(select([loads], sym="first_site"), "memory.ram") == 750
    fallback = guest.run("load-pmu zen; memlens run -- /bin/true").stderr
    assert "using the timer" in fallback and "IBS driver reports no data source" in fallback
    assert "cannot link a BPF program" in guest.run("memlens doctor").stdout


@pytest.mark.parametrize("mount", ["-t cgroup2", "-t cgroup -o cpu,cpuacct"], ids=["v2", "v1"])
def test_workloads_get_a_row_each_under_either_cgroup_version(guest, mount):
    root = "/sys/fs/cgroup"
    guest.run(f"load-pmu skylake; mount {mount} none {root}; mkdir -p {root}/shop/web {root}/db")
    try:
        with Daemon(guest, "--period 1 -s cgroup") as daemon:
            for cgroup, count in (("shop/web", 3), ("db", 5)):
                guest.run(f"echo 0 >{root}/{cgroup}/cgroup.procs; {accesses(access(count=count))}")
        move = f"echo 0 >{root}/shop/web/cgroup.procs"
        filtered = profile(guest, "skylake", f"--period 1 --cgroup {root}/shop", f"""sh -c '
            {accesses(access(count=5))}; {move}; {accesses(access(count=3))}'""")
    finally:
        guest.run(f"rmdir {root}/shop/web {root}/shop {root}/db; umount {root}")
    assert total(select(daemon.dumps, cgroup="/shop/web")) == 3
    assert total(select(daemon.dumps, cgroup="/db")) == 5
    assert total(filtered) == 3


def test_steps_of_the_wall_clock_leave_intervals_alone(guest):
    def uptime():
        return float(guest.run("cat /proc/uptime").stdout.split()[0])

    start = uptime()
    with Daemon(guest, "--source faults --user") as daemon:
        for year in (2037, 2001):
            guest.run(f"date -s {year}-06-01")
            daemon.wait_intervals(2)
    elapsed = uptime() - start
    assert {"2037", "2001"} <= {dump["time"][:4] for dump in daemon.dumps}
    assert all(dump["seconds"] >= 0 for dump in daemon.dumps)
    assert total(daemon.dumps, "seconds") < elapsed
    assert len(daemon.dumps) <= elapsed / 0.2 + 1
