#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Boots a Debian kernel under QEMU's software emulation and runs shell commands in it.

As a program: guest.py 6.1|6.12 'COMMAND' [FILE...] boots, runs COMMAND and prints its output.
"""
import os
import pathlib
import re
import select
import shlex
import shutil
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
KERNELS = ("6.1", "6.12")
PATIENCE = 300  # seconds; it only ends a hang

# Three CPUs give one in the middle to take offline. The last has a NUMA node to itself.
# They share one thread: with a thread each, QEMU 7.2 can keep a stale translation of code that
# another CPU has patched, and the kernel then dies on an int3 that is no longer there.
MACHINE = """-accel tcg,thread=single -cpu Nehalem -smp 3,sockets=3 -m 1G
    -nodefaults -display none -no-reboot
    -object memory-backend-ram,id=near,size=512M -numa node,nodeid=0,cpus=0-1,memdev=near
    -object memory-backend-ram,id=far,size=512M -numa node,nodeid=1,cpus=2,memdev=far
    -device nvme,drive=root,serial=root -device ich9-ahci""".split()
# The timer and clock checks would take a busy host for broken hardware.
BOOT = """root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet panic=-1 oops=panic
    mitigations=off no_timer_check tsc=reliable nowatchdog cryptomgr.notests
    init_on_alloc=0""".split()


def tsc_khz():
    """A guest has this machine's TSC, but on a busy machine it can mismeasure the rate tenfold."""
    bogomips = re.search(r"bogomips\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())[1]
    return round(float(bogomips) * 500)


def make_image(tree, image, size):
    subprocess.run(["/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", tree, image,
                    size], check=True, stdout=subprocess.DEVNULL)


class Disk:
    """The guest's root file system: busybox, and whatever is added from this machine."""
    root = pathlib.Path("/")

    def __init__(self, folder):
        self.tree = folder / "tree"
        self.image = folder / "root.img"
        for name in ("bin", "dev", "etc", "proc", "run", "sys", "tmp", "var/tmp"):
            (self.tree / name).mkdir(parents=True)
        self.add(HERE / "init.sh", "/init")
        self.add(HERE / "serve.sh", "/serve")
        self.add(self.root / "bin/busybox", "/bin/busybox")
        for applet in subprocess.check_output(["/bin/busybox", "--list"], text=True).split():
            if applet != "busybox":
                (self.tree / "bin" / applet).symlink_to("busybox")

    def add(self, source, path=None):
        target = self.tree / str(path or source).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(source):
            shutil.copytree(source, target, dirs_exist_ok=True)
        elif not target.exists():
            shutil.copy(source, target)

    def add_program(self, source, path=None):
        self.add(source, path or f"/usr/local/bin/{os.path.basename(source)}")
        libraries = subprocess.run(["ldd", source], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", libraries):
            self.add(library)

    def finish(self):
        make_image(self.tree, self.image, "512M")
        shutil.rmtree(self.tree)
        return self.image


def add_test_programs(disk):
    for name in ("memlens", "workloads/accesses", "workloads/patterns", "workloads/touch_pages",
                 "workloads/placed", "workloads/lifecycle", "workloads/stalling_fs",
                 "tests/vm/probe_mapping"):
        disk.add_program(BUILD / name)
    disk.add_program("/usr/bin/perf")
    # The shell prefers busybox's own setpriv, which cannot change the user.
    disk.add_program("/usr/bin/setpriv", "/usr/bin/setpriv")
    disk.add(HERE / "load-pmu.sh", "/usr/local/bin/load-pmu")
    for kernel in KERNELS:
        for module in ("testpmu", "fuse"):
            disk.add(BUILD / "vm" / kernel / f"{module}.ko", f"/lib/{module}-{kernel}.ko")


class Guest:
    def __init__(self, kernel, image, boot=("init=/init",)):
        self.kernel = kernel
        self.console = image.with_name(f"console-{kernel}.log")
        self.trace = image.with_name(f"trace-{kernel}.log")
        self.qemu = subprocess.Popen(self.command(image, boot), stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, bufsize=0)

    def command(self, image, boot):
        return ["qemu-system-x86_64", *MACHINE, "-kernel", BUILD / "vm" / self.kernel / "vmlinuz",
                "-append", " ".join([*BOOT, *boot, f"tsc_early_khz={tsc_khz()}"]),
                "-serial", f"file:{self.console}", "-serial", "stdio",
                "-trace", f"enable=ahci_mem_read,file={self.trace}",
                "-drive", f"id=root,if=none,format=raw,snapshot=on,file={image}"]

    def __enter__(self):
        self._read_line()
        return self

    def __exit__(self, *_):
        self.qemu.kill()
        self.qemu.communicate()

    def _read(self, size):
        data = b""
        while len(data) < size:
            ready = select.select([self.qemu.stdout], [], [], PATIENCE)[0]
            if not ready or not (more := self.qemu.stdout.read(size - len(data))):
                self.qemu.kill()
                raise RuntimeError(f"the guest {'died' if ready else 'hung'}:\n"
                                   + self.console.read_text(errors="replace"))
            data += more
        return data

    def _read_line(self):
        line = b""
        while not line.endswith(b"\n"):
            line += self._read(1)
        return line

    def device_reads(self):
        """How often the registers of the AHCI controller have been read, as QEMU counts it."""
        return self.trace.read_text().count("ahci_mem_read ")

    def run(self, script, status=0):
        """Runs a script under `set -e`, and checks its exit status unless that is None."""
        self.qemu.stdin.write(
            f"(set -e; eval {shlex.quote(script)}) </dev/null >/run/out 2>/run/err; "
            "echo $? $(stat -c %s /run/out /run/err); cat /run/out /run/err; "
            "rm /run/out /run/err\n".encode())
        code, *sizes = map(int, self._read_line().split())
        stdout, stderr = (self._read(size).decode(errors="replace") for size in sizes)
        assert status in (None, code), f"{script}\nexit status {code}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(script, code, stdout, stderr)


def main(kernel, script, *files):
    with tempfile.TemporaryDirectory() as folder:
        disk = Disk(pathlib.Path(folder))
        add_test_programs(disk)
        for file in files:
            disk.add_program(file)
        with Guest(kernel, disk.finish()) as guest:
            result = guest.run(script, status=None)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
