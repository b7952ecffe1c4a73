#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The arm64 kind of guest. It runs from an initramfs, since its kernels have no disk built in.

As a program: arm64_guest.py 6.1|6.12|6.12-16k|6.1-64k 'COMMAND' [FILE...], as guest.py.
"""
import os
import pathlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile

from guest import BUILD, Disk, Guest

KERNELS = ("6.1", "6.12", "6.12-16k", "6.1-64k")
NATIVE = platform.machine() == "aarch64"
CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache")
SYSROOT = pathlib.Path("/") if NATIVE else CACHE / "memlens/sysroot-arm64"
ARM64_BUILD = BUILD if NATIVE else BUILD / "arm64"
PROGRAMS = ARM64_BUILD / "quick"
LOADER = "lib/ld-linux-aarch64.so.1"
# These need system calls that qemu-user lacks.
GUEST_UNITS = ("bpf_test", "bursts_test", "owners_test", "resolver_test", "sampler_test")

# The second CPU has a NUMA node to itself.
MACHINE = """-M virt -accel tcg,thread=single -smp 2,sockets=2 -m {total}M
    -nodefaults -display none -no-reboot
    -object memory-backend-ram,id=near,size={node}M -numa node,nodeid=0,cpus=0,memdev=near
    -object memory-backend-ram,id=far,size={node}M -numa node,nodeid=1,cpus=1,memdev=far
    -chardev stdio,id=commands -device pci-serial,chardev=commands"""
BOOT = """console=ttyAMA0 port=ttyS0 quiet panic=-1 oops=panic mitigations=off nowatchdog
    cryptomgr.notests init_on_alloc=0""".split()
# A Graviton2's core, and one with pointer authentication, SVE and 52-bit addresses.
CPUS = {"6.1": "neoverse-n1", "6.12": "max,pauth-impdef=on", "6.12-16k": "neoverse-n1",
        "6.1-64k": "neoverse-n1"}


class Arm64Disk(Disk):
    """Busybox, memlens, the test programs, and the test modules in /lib/modules/KERNEL."""
    root = SYSROOT

    def __init__(self, folder):
        super().__init__(folder)
        self.add(SYSROOT / LOADER, LOADER)
        self.add_program(PROGRAMS / "memlens")
        for source in (BUILD.parent / "tests/workloads").glob("*.c"):
            if (ARM64_BUILD / "workloads" / source.stem).exists():
                self.add(ARM64_BUILD / "workloads" / source.stem, f"/usr/local/bin/{source.stem}")
        for program in ARM64_BUILD.glob("guest/*"):
            self.add_program(program)
        for module in BUILD.glob("vm/arm64-*/*.ko"):
            kernel = module.parent.name.removeprefix("arm64-")
            self.add(module, f"/lib/modules/{kernel}/{module.name}")

    def add_program(self, source, path=None):
        self.add(source, path or f"/usr/local/bin/{os.path.basename(source)}")
        dynamic = subprocess.run(["readelf", "-d", source], capture_output=True, text=True).stdout
        for name in re.findall(r"Shared library: \[(.*)\]", dynamic):
            if not (self.tree / "lib" / name).exists():
                found = (SYSROOT / top / "aarch64-linux-gnu" / name for top in ("lib", "usr/lib"))
                self.add_program(next(filter(os.path.exists, found)), f"/lib/{name}")

    def finish(self):
        with self.image.open("wb") as image:
            subprocess.run("find . | cpio -o -H newc --quiet", shell=True, cwd=self.tree,
                           stdout=image, check=True)
        shutil.rmtree(self.tree)
        return self.image


class Arm64Guest(Guest):
    def command(self, image, boot):
        # With 64 KiB pages, a huge page takes 512 MiB, and the kernel breaks up the first few.
        node = 4096 if self.kernel.endswith("64k") else 512
        machine = MACHINE.format(node=node, total=2 * node).split()
        return ["qemu-system-aarch64", *machine, "-cpu", CPUS[self.kernel], "-initrd", image,
                "-kernel", BUILD / f"vm/arm64-{self.kernel}/vmlinuz",
                "-append", " ".join([*BOOT, *boot]), "-serial", f"file:{self.console}"]

    def load(self, module, *parameters):
        self.run(f"insmod /lib/modules/{self.kernel}/{module}.ko {' '.join(parameters)}")


def main(kernel, script, *files):
    with tempfile.TemporaryDirectory() as folder:
        disk = Arm64Disk(pathlib.Path(folder))
        for file in files:
            disk.add_program(file)
        with Arm64Guest(kernel, disk.finish()) as guest:
            result = guest.run(script, status=None)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
