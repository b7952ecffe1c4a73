# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Running a tool beside a workload, and printing medians, spread and ratios."""
import contextlib
import dataclasses
import os
import pathlib
import re
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence

from harness import family, family_usage, wait_for

Argv = Sequence[object]
MB = 1e6


@dataclasses.dataclass
class Usage:
    cpu: float = 0
    wall: float = 0
    memory: float = 0  # MB: peak RSS, plus BPF maps and the pages that only its children have
    output: str = ""
    written: float = 0  # MB


@dataclasses.dataclass
class Bench:
    folder: pathlib.Path
    rounds: int
    seconds: int

    def repeat(self, *steps: Callable[[], object], times: int = 1) -> list[list]:
        """Takes turns, so that a drifting machine affects all alike. One list per step."""
        turns = [[step() for step in steps] for _ in range(self.rounds * times)]
        return [list(results) for results in zip(*turns)]

    def written(self, pattern: str) -> float:
        files = list(self.folder.glob(pattern))
        size = sum(path.stat().st_size for path in files)
        for path in files:
            path.unlink()
        return size / MB


class Tool:
    """A process whose own use of CPU and memory is measured."""

    def __init__(self, argv: Argv) -> None:
        self.output = tempfile.TemporaryFile("w+", errors="replace")
        self.peak = tempfile.NamedTemporaryFile("r")
        self.began = time.monotonic()
        self.maps = self.children = self.first_peak = 0
        self.peaks: dict[int, int] = {}  # KiB of RSS by process, the tool's own first
        # A child's peak RSS starts at its parent's, so Python must not be the parent.
        wrapper = ["/usr/bin/time", "-q", "-f", "%M", "-o", self.peak.name]
        self.process = subprocess.Popen([*wrapper, *map(str, argv)], stdin=subprocess.PIPE,
                                        stdout=self.output, stderr=subprocess.DEVNULL)

    def pid(self) -> int:
        own = self.process.pid
        return int(pathlib.Path(f"/proc/{own}/task/{own}/children").read_text())

    def age(self) -> float:
        return time.monotonic() - self.began

    def cpu_so_far(self) -> float:
        return family_usage(self.pid())[0]

    def note_maps(self) -> None:
        """The peak so far is from reading BTF, before there were maps or children to add to it."""
        status = pathlib.Path(f"/proc/{self.pid()}/status").read_text()
        self.first_peak = int("".join(re.findall(r"VmHWM:(.*)kB", status))) * 1024
        pathlib.Path(f"/proc/{self.pid()}/clear_refs").write_text("5")
        infos = ""
        for path in pathlib.Path(f"/proc/{self.pid()}/fdinfo").iterdir():
            # Breakpoints and files come and go while we read.
            with contextlib.suppress(FileNotFoundError):
                infos += path.read_text()
        by_id = {number: int(size) for size, number
                 in re.findall(r"memlock:\t(\d+)\nmap_id:\t(\d+)", infos)}
        self.maps = sum(by_id.values())

    def watch_children(self) -> None:
        """Until the end. Pages that they share with the agent are in its RSS already."""
        with open(os.pidfd_open(self.process.pid), "rb") as ended:
            # Ever more seldom, so that watching does not become part of a long run's load.
            while not select.select([ended], [], [], 0.02 + self.age() / 30)[0]:
                with contextlib.suppress(OSError, ValueError):
                    pids = list(family(self.pid()).values())
                    for pid in pids:
                        status = pathlib.Path(f"/proc/{pid}/status").read_text()
                        self.peaks[pid] = int("".join(re.findall(r"VmHWM:(.*)kB", status)))
                    rollups = "".join(pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text()
                                      for pid in pids[1:])
                    private = sum(map(int, re.findall(r"Private_\w+: +(\d+)", rollups))) * 1024
                    self.children = max(self.children, private)

    def stop(self) -> Usage:
        os.kill(self.pid(), signal.SIGINT)
        return self.wait(stopped=True)

    def wait(self, stopped: bool = False) -> Usage:
        self.watch_children()
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = status
        if status and not stopped:
            raise RuntimeError(f"failed: {self.process.args}")
        self.output.seek(0)
        # The kernel gives the highest peak in the whole family, but children are counted apart.
        peak, (own, *others) = int(self.peak.read()), self.peaks.values() or [0]
        if others and own < max(others):
            peak = own + max(peak - max(others), 0)
        return Usage(usage.ru_utime + usage.ru_stime, self.age(),
                     max(peak * 1024 + self.maps + self.children, self.first_peak) / MB,
                     self.output.read())


def run(*argv: object) -> Usage:
    return Tool(argv).wait()


def group_has_ended(group: int) -> bool:
    for stat in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            state, _, its_group = stat.read_bytes().rpartition(b")")[2].split()[:3]
            if int(its_group) == group and state != b"Z":
                return False
    return True


@contextlib.contextmanager
def background(script: str) -> Iterator[None]:
    process = subprocess.Popen(["sh", "-c", script], start_new_session=True)
    try:
        yield
        # Figures that were taken without the load would look like good ones.
        if process.poll():
            raise RuntimeError(f"the load ended with status {process.returncode}: {script}")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()
        # A server outlives the shell while it shuts down, and still writes to its folder.
        wait_for(lambda: group_has_ended(process.pid), "the load to end", 120)


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"


def show(what: str, ours: Sequence[float], theirs: Sequence[float] = (),
         most: float | None = None, other: str = "perf") -> None:
    """One result. The target bounds the ratio if there is one, else the value itself."""
    figure = statistics.median(ours)
    line = f"{what}: {spread(ours)}"
    if theirs:
        figure /= statistics.median(theirs)
        line += f"; {other} {spread(theirs)}; ratio {figure:.3g}"
    if most is not None:
        line += f"; target {most:g}: {'met' if figure <= most else 'MISSED'}"
    print(f"  {line}", flush=True)
