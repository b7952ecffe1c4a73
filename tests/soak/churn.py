# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A cgroup in which processes, binaries and cgroups come and go."""
import os
import re
import subprocess

from harness import cgroup_root, inside, wait_for, workload

BURDENS = [("burden", "jit", 100_000, 120)] * 8 + [
    ("burden", "rewrite", 300_000, 120), ("burden", "forks", 20_000, 200),
    ("burden", "flood", 1000), ("burden", "stacks", 50),
    # A hot instruction to probe. It ends by itself, to leave CPU time for the rest.
    ("loops", "chase", 65536, 3)]


class Churn:
    def __init__(self, folder):
        self.folder = folder
        self.cgroup = cgroup_root() / f"memlens-soak-{os.getpid()}"
        self.cgroup.mkdir()
        self.rounds, self.burdens = 0, []
        self.program = workload("paced_faults").read_bytes()
        notes = subprocess.check_output(["readelf", "--notes", workload("paced_faults")], text=True)
        self.build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])

    def step(self):
        """Runs a binary that was never seen before, in a new container, and removes both."""
        self.rounds += 1
        binary = self.folder / f"job{self.rounds}"
        container = self.cgroup / f"docker-{self.rounds:064x}.scope"
        content = self.program.replace(self.build_id, os.urandom(len(self.build_id)))
        binary.write_bytes(content.replace(b"paced_touch", b"job%08d" % (self.rounds % 10**8)))
        binary.chmod(0o700)
        container.mkdir()
        try:
            subprocess.run(inside(container, binary, "2"), stdout=subprocess.DEVNULL, check=True)
        finally:
            container.rmdir()
            binary.unlink()

    def start_burdens(self):
        self.burdens = [subprocess.Popen(inside(self.cgroup, workload(name), *map(str, words)),
                                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                        for name, *words in BURDENS]

    def end_burdens(self):
        while self.burdens:
            self.burdens[-1].terminate()
            self.burdens.pop().wait()

    def close(self):
        self.end_burdens()
        wait_for(lambda: not (self.cgroup / "cgroup.procs").read_text(), "the last forks' end")
        self.cgroup.rmdir()
