# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What goes into the image and the Debian package for arm64."""
import subprocess

from arm64_guest import NATIVE, SYSROOT
from harness import ROOT


def output(*command):
    return subprocess.check_output(command, cwd=ROOT, text=True)


def make(target, folder):
    output("make", "-s", "ARCH=arm64", "VARIANT=quick", "PREFIX=/usr", f"DESTDIR={folder}", target)


def test_the_image_has_all_that_memlens_needs(tmp_path):
    make("image-root", tmp_path)
    assert "memlens" in output("qemu-aarch64", "-L", tmp_path, tmp_path / "usr/bin/memlens",
                               "--version")
    assert "Architecture: arm64" in (tmp_path / "var/lib/dpkg/status.d/libbpf1").read_text()


def test_the_package_depends_on_its_libraries(tmp_path):
    make("install", tmp_path / "root")
    output("deploy/deb/build.sh", "1", tmp_path / "root", tmp_path, "arm64",
           "" if NATIVE else SYSROOT)
    depends = output("dpkg-deb", "-f", tmp_path / "memlens_1_arm64.deb", "Depends")
    assert {"libbpf1", "libc6", "libdw1", "libzydis4.0"} <= set(depends.split())
