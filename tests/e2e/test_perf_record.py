# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the installed perf records, against what it reports."""
import collections
import contextlib
import fcntl
import pathlib
import shutil
import subprocess
import tempfile

import pytest

from harness import select, total, wait_for, workload
from perfdata import words

FS_IOC_GETVERSION = 0x80087601
LOOPS = ("locked_adds", "arithmetic")


def perf(home, *args, **kwargs):
    """Its build-id cache goes to this home."""
    return subprocess.run(["perf", *map(str, args)], check=True, stderr=subprocess.PIPE,
                          env={"HOME": str(home), "PATH": "/usr/bin:/bin"},
                          **{"stdout": subprocess.PIPE, **kwargs})


def place(dso, sym):
    """Elsewhere the two choose differently among aliases, and for code that has no mapping."""
    return sym if sym in LOOPS else dso if dso in ("patterns", "libc.so.6") else "elsewhere"


def record(home, *options, program=workload("patterns")):
    path = home / "perf.data"
    # A leader-sampled group follows no child.
    command = f"{program} locked 0.02; exec {program} arithmetic 0.05"
    args = ("record", "--no-bpf-event", "-F", 2000, *options, "--", "sh", "-c", command)
    if "-e" not in options:
        args = ("record", "-e", "cpu-clock", *args[1:])
    if "-o" in options:
        with open(path, "wb") as file:
            perf(home, *args, stdout=file)
    else:
        perf(home, "record", "-o", path, *args[1:])
    return path


@pytest.fixture(scope="module", params=[
    "", "-z", "-g", "-o -", "-z -o -", "--threads", "--buildid-mmap --user-regs -I",
    "-e {cpu-clock,task-clock}:S", "-e cpu-clock,page-faults -o -"])
def recording(request, tmp_path_factory):
    """A recording, and perf's samples and period by event, command and function."""
    home = tmp_path_factory.mktemp("home")
    path = record(home, "-N", *request.param.split())
    script = perf(home, "script", "-G", "-F", "comm,period,event,ip,sym,dso", "-i", path)
    counts = collections.defaultdict(lambda: [0, 0])
    for line in script.stdout.decode().splitlines():
        comm, period, event, _, *sym, dso = line.split()
        named = place(pathlib.Path(dso.strip("()")).name, sym[0])
        counts[event.rstrip(":"), comm, named][0] += 1
        counts[event.rstrip(":"), comm, named][1] += int(period)
    return path, counts


def test_each_symbol_agrees_with_perf(memlens, recording):
    path, expected = recording
    counts = collections.defaultdict(lambda: [0, 0])
    for dump in memlens.dumps("report", path):
        for row in dump["rows"]:
            comm, dso, sym = row["keys"].values()
            named = place(dso, sym)
            counts[dump["event"], comm, named][0] += row["samples"]
            counts[dump["event"], comm, named][1] += row["cost"]
    assert counts == expected
    assert any(named in LOOPS for _, _, named in counts)


def test_callers_come_from_the_recording(memlens, tmp_path):
    (row,) = select(memlens.dumps("report", "-g", record(tmp_path, "-B", "-g")), sym="arithmetic")
    assert {next(frame for frame in stack["frames"] if frame != "step")  # which is inlined
            for stack in row["stacks"]} == {"arithmetic"}
    assert total(row["stacks"]) == row["samples"]
    assert all(len(stack["frames"]) > 1 for stack in row["stacks"])


def test_only_the_recorded_build_gives_names(memlens, tmp_path):
    program, root = tmp_path / "app", tmp_path / "root"
    shutil.copy(workload("patterns"), program)
    path = record(tmp_path, "-e", "cpu-clock:u", program=program)

    def names(*args, home="/nonexistent"):
        rows = select(memlens.dumps("report", *args, path, env={"HOME": str(home)}), dso="app")
        assert rows
        return {row["keys"]["sym"] for row in rows}

    assert "arithmetic" in names()
    kept = root / program.relative_to("/")
    kept.parent.mkdir(parents=True)
    shutil.copy(program, kept)
    content = program.read_bytes()
    at = content.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 12
    program.unlink()
    program.write_bytes(content[:at] + bytes(20 * [0x55]) + content[at + 20:])
    assert all("0x" in name for name in names())
    assert "arithmetic" in names("--symfs", root)
    assert "arithmetic" in names(home=tmp_path)


def generation(path):
    with open(path) as file, contextlib.suppress(OSError):
        return int.from_bytes(fcntl.ioctl(file, FS_IOC_GETVERSION, bytes(8)), "little")


def test_without_build_ids_a_rebuilt_file_gives_no_names(memlens, tmp_path):
    program = tmp_path / "app"
    shutil.copy(workload("patterns"), program)
    path = record(tmp_path, "-B", program=program)
    assert select(memlens.dumps("report", path), sym="arithmetic")
    # Whether a new file gets the old inode is chance, so a copy of the recording claims it did.
    if now := generation(program):
        inode, reused = program.stat().st_ino, tmp_path / "reused.data"
        reused.write_bytes(path.read_bytes().replace(words(inode, now), words(inode, now + 1)))
        assert not select(memlens.dumps("report", reused), sym="arithmetic")
    program.unlink()
    shutil.copy(workload("patterns"), program)
    # Only a filesystem that shows generations can tell a reused inode from its first use.
    if generation(program):
        assert not select(memlens.dumps("report", path), sym="arithmetic")


def test_without_build_ids_this_boots_vdso_is_named(memlens, tmp_path):
    source = b"#include <time.h>\nint main(void) { for (int i = 0; i < 2e7; i++) time(0); }"
    subprocess.run(["gcc", "-xc", "-", "-o", tmp_path / "app"], input=source, check=True)
    path = record(tmp_path, "-B", program=tmp_path / "app")
    assert select(memlens.dumps("report", path), dso="[vdso]", sym="__vdso_time")


def test_a_killed_perf_leaves_a_readable_file(memlens, spawn, tmp_path):
    path = tmp_path / "perf.data"
    busy = spawn(workload("patterns"), "arithmetic", 60)
    writer = spawn("perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock:u", "-m", 1, "-p",
                   busy.pid, "-o", path)
    wait_for(lambda: path.exists() and path.stat().st_size > 30_000, "samples")
    writer.kill()
    writer.wait()
    result = memlens.run("report", path)
    assert "writer was killed" in result.stderr
    assert "cpu-clock:u" in result.stdout and "arithmetic" in result.stdout


def test_it_needs_no_privilege(memlens):
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        path = record(folder, "-N", program=shutil.copy(workload("patterns"), folder))
        memlens.path = shutil.copy(memlens.path, folder)
        nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
        assert "Permission denied" in memlens.run("report", path, prefix=nobody, status=1).stderr
        path.chmod(0o644)
        assert select(memlens.dumps("report", path, prefix=nobody), sym="arithmetic")
