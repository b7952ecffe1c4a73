# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""One memlens under the soak, with its logs and the readings taken of it."""
import contextlib
import http.client
import os
import pathlib
import re
import signal
import socket
import subprocess

from harness import BUILD, family, wait_for

GZIP_MAGIC = b"\x1f\x8b"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def anonymous_kib(pid):
    """The part of PSS that does not depend on which libraries other programs share with it."""
    rollup = pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(r"Pss_Anon:\s*(\d+)", rollup)[1])


class Agent:
    def __init__(self, folder, log_name, *options):
        self.name = folder.name
        self.logs, self.archive = folder / "logs", folder / "archive"
        self.logs.mkdir(parents=True)
        self.archive.mkdir()
        self.log, self.port, self.readings = self.logs / log_name, free_port(), []
        self.bad_answers, self.pids = 0, set()
        self.process = subprocess.Popen(
            [BUILD / "memlens", "run", "--interval", "1s", "-o", self.log, "--rotate-size", "128K",
             "--rotate-keep", "3", "--listen", str(self.port), "--serve-profiles",
             "--min-samples", "25", "--tag", "test=soak", *options])

    def wait_until_sampling(self):
        wait_for(lambda: self.log.exists() and self.log.stat().st_size, "the first dump")

    def signal(self, number):
        self.process.send_signal(number)

    def scrape(self, with_profile):
        routes = {"/healthz": b"", "/metrics": b"memlens_samples_total"}
        if with_profile:
            routes["/debug/pprof/profile?seconds=1"] = GZIP_MAGIC
        for path, expected in routes.items():
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 30)) as link:
                link.request("GET", path)
                answer = link.getresponse()
                if answer.status != 200 or expected not in answer.read():
                    self.bad_answers += 1
                    print(f"{self.name}: {path} answered {answer.status}", flush=True)

    def keep_logs(self):
        """Links every log into the archive before rotation can delete it."""
        for path in self.logs.iterdir():
            with contextlib.suppress(FileNotFoundError), path.open("rb") as held:
                kept = self.archive / str(os.fstat(held.fileno()).st_ino)
                # If rotation was quicker, the check of the counts says whether that mattered.
                if not kept.exists():
                    subprocess.run(["ln", "-L", "/dev/stdin", kept], stdin=held)

    def rotate_from_outside(self):
        with contextlib.suppress(FileNotFoundError):
            self.log.rename(self.logs / "moved")
        self.signal(signal.SIGHUP)

    def is_strangers(self, target):
        """The files of the machine's other programs come and go at a pace that is not ours."""
        return target.startswith("/") and not target.startswith(
            (str(self.logs.parent.parent), str(BUILD), "/proc", "/sys", "/dev"))

    def take_reading(self):
        assert self.process.poll() is None, f"{self.name} ended with {self.process.returncode}"
        members = family(self.process.pid)
        self.pids.update(members.values())
        infos = []
        for pid in members.values():
            # The opener's files are those of its other threads.
            tasks = pathlib.Path(f"/proc/{pid}/task").iterdir()
            task = max(tasks, key=lambda each: each.name != str(pid))
            for path in (task / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if not self.is_strangers(os.readlink(path)):
                        infos.append((task / "fdinfo" / path.name).read_text())
        maps = dict(re.search(r"memlock:\s*(\d+).*map_id:\s*(\d+)", info, re.S).groups()[::-1]
                    for info in infos if "map_type:" in info)
        self.readings.append({
            "anonymous PSS, KiB": sum(map(anonymous_kib, members.values())),
            "descriptors": len(infos),
            "map memory, KiB": sum(map(int, maps.values())) // 1024,
        })

    def finish(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, f"{self.name} ended with {self.process.returncode}"
        self.keep_logs()

    def close(self):
        self.process.kill()
        self.process.wait()
