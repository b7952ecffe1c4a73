# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Watches a running memlens, and programs whose functions say which program they are."""
import os
import shutil
import signal
import uuid
from select import select as readable

from harness import SANITIZER_REPORT, parse_dumps, select, total, wait_for

TIMER = ("--source", "timer", "--freq", "2000", "--user")
FOREVER = 600_000
OWN_MOUNTS = ("unshare", "--mount")
OWN_PIDS = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")


class Watch:
    """A running memlens, whose dumps are read as they come."""

    def __init__(self, memlens, *args, source=TIMER, **kwargs):
        self.memlens, self.dumps, self.stderr = memlens, [], ""
        self.process = memlens.start("run", *source, "--interval", "0.1", "--format", "json",
                                     "--top", "0", *args, **kwargs)
        self.next()

    def next(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.dumps += parse_dumps(line)

    def until(self, samples=50, **keys):
        wait_for(lambda: self.next() or total(select(self.dumps, **keys)) >= samples, keys)
        return self

    def has_said(self, text):
        while readable([self.process.stderr], [], [], 0)[0] and (
                more := os.read(self.process.stderr.fileno(), 65536)):
            self.stderr += more.decode()
        assert not SANITIZER_REPORT.search(self.stderr), self.stderr
        return text in self.stderr

    def until_said(self, text):
        wait_for(lambda: self.next() or self.has_said(text), text)
        return self

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.dumps += parse_dumps(self.process.stdout.read())
        self.stderr += self.memlens.finish(self.process).stderr
        return self.dumps


def profile(memlens, tmp_path, *command, keys="comm,pid,dso,sym", options=TIMER):
    """The dumps of a command, and what the command printed."""
    log = tmp_path / f"{uuid.uuid4()}.json"
    result = memlens.run("run", *options, "-s", keys, "--format", "json", "--top", "0", "-o", log,
                         "--", *command)
    return parse_dumps(log.read_text()), result.stdout


def values(dumps, key, **keys):
    return {row["keys"][key] for row in select(dumps, **keys)}


def spinners(dumps, **keys):
    return {name for name in values(dumps, "sym", **keys) if name.startswith("spin")}


def share(dumps, sym, **keys):
    return total(select(dumps, sym=sym, **keys)) / total(select(dumps, **keys))


def make_root(path, program):
    (path / "tmp").mkdir(parents=True)
    shutil.copy(program, path / "app")
    shutil.copy(shutil.which("busybox"), path / "sh")
    return path
