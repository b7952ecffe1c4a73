# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs memlens and reads its output."""
import contextlib
import json
import os
import pathlib
import re
import subprocess
import time

ROOT = pathlib.Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
VARIANTS = {"plain": BUILD, "asan": BUILD / "asan"}
SANITIZER_STATUS = 99
SANITIZER_ENV = {
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
}
# A child's report does not show in the exit status.
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|Sanitizer:DEADLYSIGNAL|: runtime error: ")


def workload(name):
    return BUILD / "workloads" / name


def wait_for(condition, what, seconds=30):
    """Polls until condition() is true and returns its value. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def family(pid):
    """The agent, its opener and its symbolizer, by name, as far as they are running."""
    found = {"memlens": pid}
    for name in ("memlens-opener", "memlens-symbols"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                if re.search(rf"\({name}\) [^Z]", pathlib.Path(f"/proc/{child}/stat").read_text()):
                    found[name] = int(child)
        pid = found.get(name, 0)
    return found


def open_files(pid):
    """What each descriptor leads to. Some close while they are listed."""
    paths = []
    for link in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return paths


def family_usage(pid):
    """CPU seconds so far, and bytes of PSS, in which a page that the three share counts once."""
    cpu = memory = 0
    for member in family(pid).values():
        with contextlib.suppress(OSError, TypeError):
            proc = pathlib.Path(f"/proc/{member}")
            reaped = (proc / "stat").read_text().rpartition(")")[2].split()[13:15]
            # The number of a process's CPU clock, as clock_getcpuclockid() makes it.
            cpu += time.clock_gettime(~member << 3 | 2) + sum(map(int, reaped)) / 100
            memory += int(re.search(r"Pss: +(\d+)", (proc / "smaps_rollup").read_text())[1]) << 10
    return cpu, memory


def flat_rows(rows):
    for row in rows:
        yield row
        yield from flat_rows(row.get("children", []))


def parts_of(whole, name):
    return whole[name] + ([whole["rest"]] if "rest" in whole else [])


def check_sums(whole, name):
    for field in ("samples", "period", "cost"):
        assert total(parts_of(whole, name), field) == whole[field], (field, whole)


def parse_dumps(text):
    """JSON Lines as a list of dumps, each checked against the sums that the format promises."""
    dumps = [json.loads(line) for line in text.splitlines()]
    for dump in dumps:
        check_sums(dump, "rows")
        for row in flat_rows(parts_of(dump, "rows")):
            for group in dump["measured"]:
                assert sum(row[group].values()) == row["cost"], (group, row)
            if "children" in row:
                check_sums(row, "children")
            assert total(row.get("stacks", [])) <= row["samples"], row
    return dumps


def select(dumps, **keys):
    """The rows of all dumps that have these key values."""
    return [row for dump in dumps for row in dump["rows"]
            if all(row["keys"][key] == value for key, value in keys.items())]


def total(rows, field="samples"):
    """Sums a field, or a bucket written as "op.load", over rows or dumps."""
    group, _, bucket = field.partition(".")
    return sum(row[group].get(bucket, 0) if bucket else row[group] for row in rows)


class Memlens:
    def __init__(self, variant):
        self.variant = variant
        self.path = VARIANTS[variant] / "memlens"
        self.started = []

    def start(self, *args, env=None, prefix=(), **kwargs):
        """Starts it in the background; prefix is a wrapper such as setpriv or unshare."""
        clean = {name: value for name, value in os.environ.items()
                 if not name.startswith(("MEMLENS_", "DEBUGINFOD_")) and name != "NO_COLOR"}
        kwargs = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                  "stderr": subprocess.PIPE, "text": True, **kwargs}
        argv = [str(word) for word in (*prefix, self.path, *args)]
        self.started.append(subprocess.Popen(argv, env={**clean, **SANITIZER_ENV, **(env or {})},
                                             **kwargs))
        return self.started[-1]

    def finish(self, process, status=0, timeout=120):
        """Waits for a process and checks its exit status: one, a range, or None for 0 or 1."""
        stdout, stderr = process.communicate(timeout=timeout)
        allowed = (0, 1) if status is None else (status,) if isinstance(status, int) else status
        assert process.returncode in allowed, stderr
        assert not SANITIZER_REPORT.search(str(stderr)), stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *args, status=0, timeout=120, **kwargs):
        return self.finish(self.start(*args, **kwargs), status, timeout)

    def dumps(self, command, *args, **kwargs):
        """Runs a command with JSON output and all rows."""
        result = self.run(command, "--format", "json", "--top", "0", *args, **kwargs)
        return parse_dumps(result.stdout)

    def stop_all(self):
        for process in self.started:
            process.kill()
            process.wait()


def cgroup_root():
    mounts = pathlib.Path("/proc/mounts").read_text()
    return pathlib.Path(re.search(r"^\S+ (\S+) cgroup2 ", mounts, re.M)[1])


def inside(cgroup, *command):
    return ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup, *command]
