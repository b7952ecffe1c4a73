# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The right names for processes that exit, change, hide in containers or mean harm."""
import json
import os
import pathlib
import shutil
import signal
import stat
import subprocess
import uuid

import pytest

from harness import ROOT, open_files, parse_dumps, select, total, wait_for, workload
from watching import (FOREVER, OWN_MOUNTS, OWN_PIDS, TIMER, Watch, make_root, profile, share,
                      spinners, values)

pytestmark = pytest.mark.alone


def test_short_programs_are_named(memlens, build, tmp_path):
    loop = f"for i in $(seq 15); do {build('a', 'pie')} spin 20; done"
    dumps, _ = profile(memlens, tmp_path, "sh", "-c", loop)
    assert share(dumps, "spin_a", comm="a-pie") >= 0.95
    assert len(values(dumps, "pid", sym="spin_a")) == 15


def test_other_processes_are_not_read_for_a_pid(memlens, build, started):
    other = started(build("a", "static"), "say", "up", "spin", FOREVER)
    wanted = started(build("b", "static"), "say", "up", "spin", FOREVER)
    watch = Watch(memlens, "-p", wanted.pid).until(sym="spin_b")
    held = open_files(watch.process.pid)
    watch.stop()
    assert str(wanted.args[0]) in held and str(other.args[0]) not in held


def test_short_programs_in_a_container_are_named(memlens, build, tmp_path):
    root = make_root(tmp_path / "root", build("a", "static"))
    loop = "for i in 1 2 3 4 5 6 7 8 9 10; do /app spin 20; done; /app spin 0 say done wait"
    watch = Watch(memlens)
    with subprocess.Popen([*OWN_PIDS, "chroot", root, "/sh", "-c", loop], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as container:
        container.stdout.readline()
        dumps = watch.until(comm="app").stop()
        container.stdin.write(b"\n")
    assert share(dumps, "spin_a", comm="app") >= 0.95


def test_exec_and_reused_pid_keep_programs_apart(memlens, build, tmp_path):
    """The three programs have their function at one address, and get one PID."""
    reuse = "echo 99 >/proc/sys/kernel/ns_last_pid"
    script = (f"{reuse}; {build('a')} spin 60 exec {build('b')} spin 60; "
              f"{reuse}; {build('c')} spin 60; true")
    log = tmp_path / "log.json"
    memlens.run("run", *TIMER, "-s", "comm,pid,sym", "--format", "json", "-o", log, "--",
                "sh", "-c", script, prefix=OWN_PIDS)
    dumps = parse_dumps(log.read_text())
    for name in "abc":
        assert spinners(dumps, comm=f"{name}-fixed") == {f"spin_{name}"}
        assert values(dumps, "pid", sym=f"spin_{name}") == {100}


def test_libraries_at_one_address_are_kept_apart(memlens, build, tmp_path):
    dumps, printed = profile(memlens, tmp_path, workload("lifecycle"),
                             "name", "first", "dlopen", build("a", "library"), 60,
                             "name", "second", "dlopen", build("b", "library"), 60)
    assert len(set(printed.split())) == 1
    assert spinners(dumps, comm="first") == spinners(dumps, dso="a-library") == {"spin_a"}
    assert spinners(dumps, comm="second") == spinners(dumps, dso="b-library") == {"spin_b"}


@pytest.mark.parametrize("kind", ["pie", "fixed"])
def test_replaced_and_deleted_binaries_keep_their_names(memlens, build, started, tmp_path, kind):
    app, pids = tmp_path / "app", {}
    for name in "ab":
        shutil.copy(build(name, kind), tmp_path / "new").rename(app)
        pids[name] = started(app, "say", "up", "spin", FOREVER).pid
    app.unlink()
    watch = Watch(memlens, "-s", "pid,dso,sym")
    dumps = watch.until(pid=pids["a"]).until(pid=pids["b"]).stop()
    for name, pid in pids.items():
        assert spinners(dumps, pid=pid, dso="app") == {f"spin_{name}"}


def test_file_rewritten_in_place_never_lends_its_names(memlens, build, tmp_path):
    app = tmp_path / "app"
    script = "; ".join(f"cp {build(name)} {app}; {app} name {name} spin 60" for name in "ab")
    dumps, _ = profile(memlens, tmp_path, "sh", "-c", script)
    assert spinners(dumps, comm="a") <= {"spin_a"}
    assert spinners(dumps, comm="b") == {"spin_b"}


def test_a_new_library_is_named_while_drains_are_rare(memlens, build, tmp_path):
    """By 3.3 s the next drain is 3 s away, and the library would be overwritten before it."""
    library = shutil.copy(build("a", "library"), tmp_path / "plugin")
    script = (f"{workload('lifecycle')} spin 3300 dlopen {library} 2000; "
              f"echo gone >{library}")
    dumps, _ = profile(memlens, tmp_path, "sh", "-c", script)
    assert spinners(dumps, dso="plugin") == {"spin_a"}


@pytest.mark.parametrize("copy", ["cp", "cp -p"])
def test_file_rewritten_again_and_again(memlens, build, tmp_path, copy):
    app = tmp_path / "app"
    turns = "; ".join(f"{copy} {build(name)} {app}; {app} name {name} spin 10" for name in "ab")
    dumps, _ = profile(memlens, tmp_path, "sh", "-c", f"for i in $(seq 12); do {turns}; done")
    assert spinners(dumps, comm="a") <= {"spin_a"}
    assert spinners(dumps, comm="b") == {"spin_b"}


def test_reproducible_builds_never_lend_their_names(memlens, build, tmp_path):
    """They have one size and one date."""
    app = tmp_path / "app"
    for name in "ab":
        os.utime(shutil.copy(build(name), tmp_path / name), (1, 1))
    turns = "; ".join(f"cp -p {tmp_path / name} {app}; {app} name {name} spin 30" for name in "ab")
    dumps, _ = profile(memlens, tmp_path, "sh", "-c", f"for i in $(seq 12); do {turns}; done")
    assert spinners(dumps, comm="a") <= {"spin_a"}
    assert spinners(dumps, comm="b") == {"spin_b"}


@pytest.mark.parametrize("mount", [
    "mount --bind {lower} {at}",
    "mount -t tmpfs none {at} && cp {lower}/app {at}",
    "mount -t overlay -o lowerdir={lower}:{at} none {at}",
], ids=["bind", "tmpfs", "overlay"])
def test_one_path_in_two_namespaces(memlens, build, started, tmp_path, mount):
    at, pids = make_root(tmp_path / "at", build("c")), {}

    def start(name):
        script = mount.format(lower=make_root(tmp_path / name, build(name)), at=at)
        pids[name] = started(*OWN_MOUNTS, "sh", "-c",
                             f"{script} && exec {at}/app say up spin {FOREVER}").pid

    start("a")
    watch = Watch(memlens, "-s", "pid,sym")
    start("b")
    dumps = watch.until(pid=pids["a"]).until(pid=pids["b"]).stop()
    for name, pid in pids.items():
        assert spinners(dumps, pid=pid) == {f"spin_{name}"}


def test_threads_outlive_their_leader(memlens, build, started):
    before = started(build("a"), "orphan", "say", "up", "spin", FOREVER)
    status = pathlib.Path(f"/proc/{before.pid}/status")
    wait_for(lambda: "zombie" in status.read_text(), "the leader's exit")
    watch = Watch(memlens, "-s", "pid,sym")
    after = started(build("b"), "orphan", "say", "up", "spin", FOREVER)
    dumps = watch.until(600, pid=after.pid).until(pid=before.pid).stop()
    assert share(dumps, "spin_a", pid=before.pid) > 0.9
    assert share(dumps, "spin_b", pid=after.pid) > 0.9


def test_nested_pid_namespace(memlens, build, started):
    started(build("a"), "name", "outsider", "say", "up", "spin", FOREVER)
    # The shell is PID 1 and becomes memlens; unshare is 2, and the workload 3.
    script = f'unshare --pid --fork {build("b")} name insider spin {FOREVER} & exec "$@"'
    watch = Watch(memlens, "-s", "comm,pid,sym", prefix=(*OWN_PIDS, "sh", "-c", script, "sh"))
    dumps = watch.until(comm="insider").until(comm="outsider").dumps
    assert spinners(dumps, comm="insider") == {"spin_b"}
    assert values(dumps, "pid", comm="outsider") == {-1}
    assert values(dumps, "sym", comm="outsider") == {"[unknown]"}
    pid, = values(dumps, "pid", comm="insider")
    inner = pathlib.Path(f"/proc/{watch.process.pid}/root/proc/{pid}/comm")
    assert inner.read_text() == "insider\n"


def test_jit_map_in_the_process_namespace(memlens, build, started, tmp_path):
    root = make_root(tmp_path / "root", build("a", "static"))
    watch = Watch(memlens)
    jit = started(*OWN_PIDS, "chroot", root, "/app", "say", "up", "jit", "old code", 150, "wait",
                  "jit", "new code", FOREVER)
    watch.until(sym="old code", dso="[jit]")
    jit.stdin.write(b"\n")
    rows = select(watch.until(200, sym="new code", dso="[jit]").stop(), sym="new code")
    assert (root / "tmp/perf-1.map").exists()
    assert total(rows, "op.load_store") > 0.5 * total(rows, "cost")


@pytest.mark.parametrize("trap", ["absolute", "relative", "fifo", "device", "endless", "none"])
def test_hostile_perf_map_costs_only_its_names(memlens, build, started, tmp_path, trap):
    root, outside = make_root(tmp_path / "root", build("a", "static")), tmp_path / "outside"
    outside.write_text("1 7fffffffffff secret\n")
    path = root / "tmp/perf-1.map"
    {"absolute": lambda: path.symlink_to(outside),
     "relative": lambda: path.symlink_to("../../outside"),
     "fifo": lambda: os.mkfifo(path),
     "device": lambda: os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev),
     "endless": lambda: path.touch() or os.truncate(path, 1 << 40),
     "none": lambda: shutil.copy(outside, path)}[trap]()
    started(*OWN_PIDS, "chroot", root, "/app", "name", "hostile", "say", "up", "jit", "-", FOREVER)
    started(build("b"), "say", "up", "spin", FOREVER)
    dumps = Watch(memlens).until(comm="hostile").until(sym="spin_b").stop()
    assert ("secret" in values(dumps, "sym", comm="hostile")) == (trap == "none")


def test_table_beyond_max_memory_falls_back_to_offsets(memlens, build, tmp_path):
    filler, big = tmp_path / "filler.s", tmp_path / "big"
    filler.write_text('.section .note.GNU-stack,""\n.text\n' + "".join(
        f".type f{i},@function\nf{i}: ret\n.size f{i},1\n" for i in range(80_000)))
    subprocess.run(["gcc", "-pthread", "-o", big, ROOT / "tests/workloads/lifecycle.c", filler],
                   check=True)
    command = (big, "spin", 60, "exec", build("a"), "spin", 60)
    dumps, _ = profile(memlens, tmp_path, *command, options=(*TIMER, "--max-memory", "1M"))
    assert all(name.startswith("big+0x") for name in values(dumps, "sym", dso="big"))
    assert select(dumps, dso="big") and spinners(dumps) == {"spin_a"}
    assert spinners(profile(memlens, tmp_path, *command)[0]) == {"spin", "spin_a"}


def test_storm_leaves_nothing_behind(memlens, build, started, tmp_path):
    def held():
        return sum(str(tmp_path) in path for path in open_files(watch.process.pid))

    watch = Watch(memlens, "-s", "comm,sym", prefix=("prlimit", "--nofile=256:256"))
    for i in range(150):
        program = shutil.copy(build("a"), tmp_path / f"storm{i}")
        subprocess.run([program, "spin", "1"], check=True)
    assert 0 < wait_for(lambda: watch.next() or held(), "a file of the storm") <= 70
    started(build("b"), "say", "up", "spin", FOREVER)
    watch.until(sym="spin_b")
    wait_for(lambda: watch.next() or not held(), "the release of the storm's files")
    watch.stop()


def test_odd_names_stay_text(memlens, build, tmp_path):
    names = [b'q"\\\n\x1b[31m\xe2\x82', b"\xff", b"\\xff"]
    program = shutil.copy(build("a"), tmp_path / os.fsdecode(b"app\n\x1b\xff"))
    steps = [word for name in names for word in ("name", os.fsdecode(name), "spin", 30)]
    dumps, _ = profile(memlens, tmp_path, program, *steps)
    assert values(dumps, "comm", sym="spin_a") == {r'q"\\x0a\x1b[31m\xe2\x82', r"\xff", r"\x5cxff"}
    assert values(dumps, "dso", sym="spin_a") == {r"app\x0a\x1b\xff"}
    text = memlens.run("run", *TIMER, "--", program, *steps).stdout
    assert "spin_a" in text and text.replace("\n", "").isprintable()


@pytest.fixture(params=["cgroup2", "cgroup"])
def cgroups(request):
    """A cgroup of our own in the unified hierarchy, or in a v1 one where the machine has any."""
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    usable = [mount for mount in mounts if mount[2] == "cgroup2" or "pids" in mount[3].split(",")]
    mount = max(usable, key=lambda mount: mount[2] == request.param)
    top = pathlib.Path(mount[1]) / f"memlens-{uuid.uuid4()}"
    top.mkdir()
    yield top
    for folder, _, _ in os.walk(top, topdown=False):
        wait_for(lambda: not pathlib.Path(folder, "cgroup.procs").read_text(), "an empty cgroup")
        os.rmdir(folder)


def enter(cgroup):
    cgroup.mkdir(parents=True)
    return "sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup


def test_cgroup_filter_has_descendants_and_removed_ones(memlens, build, cgroups, started):
    inside = cgroups / "service/worker/deep"
    command = enter(inside)
    started(*enter(cgroups / "other"), build("b"), "say", "up", "spin", FOREVER)
    watch = Watch(memlens, "--cgroup", cgroups / "service", "-s", "cgroup,container,sym")
    watch.process.send_signal(signal.SIGSTOP)
    subprocess.run([*command, build("a"), "spin", "80"], check=True)
    inside.rmdir()
    watch.process.send_signal(signal.SIGCONT)
    dumps = watch.until(sym="spin_a").stop()
    assert spinners(dumps) == {"spin_a"}
    assert values(dumps, "cgroup", sym="spin_a") == {f"/{cgroups.name}/service/worker/deep"}
    assert values(dumps, "container") == {"[none]"}


def test_containers_and_pods_are_named(memlens, build, cgroups, started, tmp_path):
    web, db, stray = ("a" * 64, "b" * 64, "0123456789abcdef" * 4)
    uid = "5f1c9f0e-6f0b-4d0c-9a55-0e4f3c2b1a00"
    pod = f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice"
    (tmp_path / "log/containers").mkdir(parents=True)
    (tmp_path / f"log/containers/cart-7d9_shop_web-{web}.log").touch()
    (tmp_path / f"lib/docker/containers/{db}").mkdir(parents=True)
    (tmp_path / f"lib/docker/containers/{db}/config.v2.json").write_text(
        json.dumps({"Name": "/db"}))
    expected = {f"{pod}/cri-containerd-{web}.scope": ("web", "shop/cart-7d9"),
                f"a/b/docker/{db}": ("db", "[none]"),
                f"a/machine.slice/libpod-{stray}.scope/container": (stray[:12], "[none]")}
    for path in expected:
        started(*enter(cgroups / path), build("a"), "say", "up", "spin", FOREVER)
    watch = Watch(memlens, "-s", "cgroup,container,pod", prefix=(
        *OWN_MOUNTS, "sh", "-c", 'mount --bind "$0" /var && exec "$@"', tmp_path))
    for path, (container, pod) in expected.items():
        watch.until(10, cgroup=f"/{cgroups.name}/{path}", container=container, pod=pod)
    watch.stop()
