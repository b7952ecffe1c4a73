# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Builds and lists arm64 programs on any machine."""
import os
import pathlib
import platform
import re

from binaries import PROGRAMS, tool

NATIVE = platform.machine() == "aarch64"
CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache")
SYSROOT = pathlib.Path("/") if NATIVE else CACHE / "memlens/sysroot-arm64"
LIBRARIES = [SYSROOT / "lib/aarch64-linux-gnu/libc.so.6",
             SYSROOT / "usr/lib/aarch64-linux-gnu/libstdc++.so.6"]
FEATURES = "+v8.8a,+sve2,+f64mm,+mte,+ls64,+mops,+fullfp16"


def build(path, source, *flags):
    tool("clang", "--target=aarch64-linux-gnu", f"--sysroot={SYSROOT}", "-fuse-ld=lld", "-g", "-w",
         *flags, PROGRAMS / source, "-o", path)
    return path


def objdump(path):
    return tool("llvm-objdump", "-dz", "--no-show-raw-insn", f"--mattr={FEATURES}", path)


def functions(path):
    """The address and text of each instruction, by the label above it."""
    return {name: [(int(address, 16), line.replace("\t", " "))
                   for address, line in re.findall(r"^ +(\w+): +\t(.*)", body, re.M)]
            for name, body in re.findall(r"^\w+ <(.*)>:\n((?: .*\n)+)", objdump(path), re.M)}
