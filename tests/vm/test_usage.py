# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The kernel's counters by workload, with the controllers in either kind of hierarchy."""
import pytest

from guest import Guest
from rig import Daemon, profile

ROOT = "/sys/fs/cgroup"
MIB = 1 << 20
OPTIONS = "--source timer --freq 99 --max-cpu 0 --top 1"
# As systemd spells a dash, which memlens escapes in its turn.
NAME, KEY = "a\\x2db", "/a\\x5cx2db"
ENTER = f"echo 0 >'{ROOT}/{NAME}/cgroup.procs'"


@pytest.fixture
def guest(disk_image, kernel, version):
    """A boot of its own: a memory controller that was used cannot move to another hierarchy."""
    with Guest(kernel, disk_image) as machine:
        machine.run(f"mount -t cgroup -o memory,cpu none {ROOT}" if version == "v1" else
                    f"mount -t cgroup2 none {ROOT}; "
                    f"echo +memory +cpu >{ROOT}/cgroup.subtree_control")
        machine.run(f"mkdir '{ROOT}/{NAME}'")
        yield machine


def usages(dumps):
    return [each["usage"] for dump in dumps for each in dump.get("workloads", [])
            if each["keys"]["cgroup"] == KEY]


@pytest.mark.parametrize("kernel, version", [("6.12", "v2"), ("6.1", "v1")])
def test_usage_tells_what_held_a_workload_back(guest, version):
    cpu, memory = (("cpu.max", "memory.max") if version == "v2"
                   else ("cpu.cfs_quota_us", "memory.limit_in_bytes"))

    def run(script):
        guest.run(f"cat >job <<'END'\n{ENTER}\n{script}\nEND")
        usage, = usages(profile(guest, "none", OPTIONS, "sh job"))
        return usage

    guest.run(f"echo 50000 >'{ROOT}/{NAME}/{cpu}'")
    throttled = run("placed 0 0 1.5")
    # Both are means, which include the time for filling the memory: long, on a busy machine.
    assert 8 * MIB < throttled["anon_bytes"] < 70 * MIB
    assert 0 < throttled["huge_share"] < 0.6
    assert 8000 < throttled["minor_faults"] < 10000
    assert throttled["throttled_seconds"] > 0
    assert ("memory_stall_seconds" in throttled) == (version == "v2")

    guest.run(f"cd '{ROOT}/{NAME}'; echo {'max' if version == 'v2' else -1} >{cpu}; "
              f"echo 8M >{memory}")
    squeezed = run("dd if=/dev/zero of=/var/tmp/big bs=64k count=256 conv=fsync\n"
                   "for i in 1 2 3; do cat /var/tmp/big >/dev/null; done; rm /var/tmp/big")
    assert squeezed["minor_faults"] < 4000 and squeezed["throttled_seconds"] == 0
    assert squeezed["refaults"] > 1000
    assert version == "v1" or squeezed["memory_stall_seconds"] > 0

    # A restarted service has the same path, and counters that start again.
    with Daemon(guest, OPTIONS, interval=0.5) as daemon:
        guest.run(f"rmdir '{ROOT}/{NAME}'; mkdir '{ROOT}/{NAME}'; {ENTER}; placed 0 0 1")
    assert 8000 < sum(usage.get("minor_faults", 0) for usage in usages(daemon.dumps)) < 10000
