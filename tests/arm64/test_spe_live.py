# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The live reader of Arm SPE, against a test PMU that fills a real AUX buffer."""
import pytest

import plausibility
import spe
from harness import parse_dumps, select, total, wait_for
from rig import JSON, Daemon, counted, of_event

PERIOD = 1024
EXACT = f"--period {PERIOD} --max-cpu 0"
WRITTEN = "/sys/module/testspe/parameters/written"


@pytest.fixture
def machine(guest):
    guest.load("testspe")
    yield guest
    guest.run("""[ ! -e pid ] || kill -9 $(cat pid) || true
        for try in $(seq 50); do rmmod testspe && exit; sleep 0.1; done; exit 1""")


def buffer_records(machine):
    return ((1024 if machine.kernel.endswith("64k") else 256) << 10) // 45


def kind(samples=1, **fields):
    fields = {"count": samples * PERIOD, "latency": 100, "patient": 1, **fields}
    return ",".join(f"{name}={value:d}" for name, value in fields.items())


def operations(*kinds, rounds=1, cpu=0):
    return f"taskset -c {cpu} spe_operations {rounds} {' '.join(kinds)}"


def profile(machine, options, command):
    return parse_dumps(machine.run(f"memlens run {JSON} {options} -- {command}").stdout)


def test_auto_gives_exact_costs_in_two_tables(machine):
    # This guest's CPU may be of no known family, so the events say what the codes do.
    hit = spe.L1_ACCESS | spe.TLB_ACCESS
    far = spe.LLC_MISS | spe.REMOTE | spe.TLB_ACCESS | spe.TLB_WALK
    dumps = profile(machine, f"{EXACT} -s comm,sym,cpu,node,data_sym", operations(
        kind(30, events=hit, latency=40), kind(5, events=far, source=14, latency=700),
        kind(7, store=True, latency=50), kind(9, latency=29), cpu=1))
    [loads], [stores] = of_event(dumps, "mem-loads"), of_event(dumps, "mem-stores")
    assert {(dump["source"], dump["pmu"], dump["lost"]) for dump in dumps} == {
        ("pmu", "arm_spe_0", 0)}
    [row] = select([loads], comm="spe_operations", sym="claim_operations", cpu=1, node=1,
                   data_sym="shared_table")
    assert (row["samples"], row["period"]) == (35, 35 * PERIOD)
    assert [total([row], bucket) / PERIOD for bucket in
            ("cache.l1", "dtlb.any_hit", "memory.remote_ram", "dtlb.miss")] == [
                1200, 1200, 3500, 3500]
    assert (stores["samples"], total(stores["rows"], "op.store")) == (7, 350 * PERIOD)


def test_peer_snoops_show_contention(machine):
    if "0xd0c" not in machine.run("cat /proc/cpuinfo").stdout:
        snoop = dict(events=spe.L2_ACCESS | spe.SNOOPED | spe.MODIFIED)
    else:
        snoop = dict(source=9)
    [loads] = of_event(profile(machine, f"{EXACT} --contention", operations(
        kind(20, **snoop), kind(20, offset=8, thread=True, **snoop))), "mem-loads")
    assert [(row["sharing"], row["sharing_evidence"]) for row in loads["rows"]] == [
        ("false_sharing", "peer")]


def test_the_buffer_wraps_without_loss(machine):
    rounds = 4 * buffer_records(machine) // 100
    dumps = profile(machine, f"{EXACT} -s sym", operations(kind(100), rounds=rounds))
    # Under emulation, more samples can come before the first name than may wait for one.
    named, late = total(select(dumps, sym="claim_operations")), counted(dumps, "name_late")
    assert (named + late, total(dumps), total(dumps, "lost")) == (rounds * 100, rounds * 100, 0)
    assert named > late


def test_losses_are_counted_and_the_event_starts_again(machine):
    capacity = buffer_records(machine)
    with Daemon(machine, f"{EXACT} -s cpu") as daemon:
        machine.run(f"""kill -STOP $(cat pid)
            {operations(kind(100, patient=False), rounds=2 * capacity // 100)}
            kill -CONT $(cat pid)""")
        before = int(machine.run(f"cat {WRITTEN}").stdout)
        machine.run(operations(kind(3), kind(collide=True), kind(cut=True), kind(11)))
    assert 0.9 * capacity < before < capacity
    assert total(daemon.dumps) == before + 15
    assert [counted(daemon.dumps, cause) for cause in ("truncated", "collided", "damaged")] == [
        2, 1, 1]
    assert total(daemon.dumps, "lost") == 4


def test_a_cpu_that_leaves_keeps_its_samples_and_is_sampled_when_it_returns(machine):
    online = "/sys/devices/system/cpu/cpu1/online"
    with Daemon(machine, f"{EXACT} -s cpu,sym") as daemon:
        machine.run(f"{operations(kind(13), cpu=1)}; echo 0 >{online}; {operations(kind(5))}")
        wait_for(lambda: daemon.so_far()[-1]["cpus"] == 1, "the CPU to go")
        machine.run(f"echo 1 >{online}; {operations(kind(17), cpu=1)}")
        machine.run(f"echo 0 >{online}; echo 1 >{online}; {operations(kind(19), cpu=1)}")
    assert [total(select(daemon.dumps, cpu=cpu)) for cpu in (0, 1)] == [5, 49]
    assert (daemon.dumps[-1]["cpus"], total(daemon.dumps, "lost")) == (2, 0)


def test_the_period_follows_the_rate_and_each_sample_keeps_its_own(machine):
    rounds, count = 600, 2_000_000
    dumps = of_event(profile(machine, "--freq 100 --max-cpu 0 --interval 1s", operations(
        kind(count=count, pause=5000), rounds=rounds)), "mem-loads")
    assert total(dumps, "period") == pytest.approx(rounds * count, rel=0.02)
    assert dumps[-2]["period"] / dumps[-2]["samples"] > 2 * 20_000_000 / 100


def test_owners_of_threads_that_are_gone_and_filters(machine):
    machine.run("""grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
        mkdir -p /sys/fs/cgroup/spe; cp /usr/local/bin/spe_operations second""")
    with Daemon(machine, f"{EXACT} --cgroup /spe -s comm,cgroup,dso,sym", interval=2) as daemon:
        machine.run(f"""{operations(kind(100))}
            sh -c 'echo $$ >/sys/fs/cgroup/spe/cgroup.procs
                   {operations(kind(3))} -- ./second 1 {kind(4)}'
            rmdir /sys/fs/cgroup/spe""")
    assert {tuple(row["keys"].values()): row["samples"] for row in select(daemon.dumps)} == {
        (name, "/spe", name, "claim_operations"): samples
        for name, samples in (("spe_operations", 3), ("second", 4))}
    assert not total(daemon.dumps, "lost")


def test_pids_are_those_of_our_namespace(machine):
    command = f"echo \\$\\$ >own; exec {operations(kind(6))}"
    result = machine.run(f"""unshare -pfm sh -c 'mount -t proc proc /proc
        memlens run {JSON} {EXACT} -s pid,sym -- sh -c "{command}"'
        cat own >&2""")
    pid = int(result.stderr.split()[-1])
    assert total(select(parse_dumps(result.stdout), pid=pid, sym="claim_operations")) == 6


def test_the_hardware_check_tells_plausible_from_implausible(machine):
    def failures(*kinds):
        options = f"{' '.join(plausibility.OPTIONS)} --ldlat 0 --period {PERIOD}"
        dumps = profile(machine, options, operations(*kinds))
        return [figure < least for _, figure, least in plausibility.spe_findings(dumps)]

    assert failures(kind(20, latency=4, events=spe.L1_ACCESS | spe.TLB_ACCESS)) == [False] * 3
    assert failures(kind(cut=True), kind(20, source=99)) == [True] * 3


def test_auto_takes_the_timer_where_spe_cannot_serve(machine):
    def cause(options=""):
        return machine.run(f"memlens run --probe off {options} -- true").stderr

    assert "using the timer: SPE records no call stacks" in cause("-g")
    with Daemon(machine, EXACT):
        assert "another program is using SPE" in cause()
    machine.run("rmmod testspe")
    machine.load("testspe", "context=0")
    assert "name no thread" in cause()
