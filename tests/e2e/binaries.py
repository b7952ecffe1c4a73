# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Builds programs, and asks memlens about chosen addresses in them through a made-up recording."""
import pathlib
import struct
import subprocess

from harness import SANITIZER_ENV

PROGRAMS = pathlib.Path(__file__).parent / "programs"
UNKNOWN = "[unknown]"
PID = 1000
PIE_BASE = 0x56550000
MMAP, SAMPLE, HEADER_ATTR = 1, 9, 64
MISC_USER, MISC_DATA = 2, 1 << 13
SAMPLE_IP_TID_ADDR = 1 | 2 | 8


def tool(*argv, **kwargs):
    return subprocess.run([str(word) for word in argv], check=True, text=True,
                          stdout=subprocess.PIPE, **kwargs).stdout


def build(path, *flags, source="touch.c", compiler="gcc"):
    tool(compiler, "-O1", *flags, PROGRAMS / source, "-o", path)
    return path


def preload(folder, source):
    """The environment that loads one of the programs into memlens as a library."""
    library = build(folder / "preloaded.so", "-shared", "-fPIC", "-D_GNU_SOURCE", source=source)
    return {"LD_PRELOAD": str(library),
            "ASAN_OPTIONS": SANITIZER_ENV["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


def addresses(path):
    """Each defined symbol's address, as nm sees it."""
    lines = tool("nm", "--defined-only", path).splitlines()
    return {line.split()[2]: int(line.split()[0], 16) for line in lines}


def record(kind, body, misc=MISC_USER):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def recording(paths, wanted, like):
    """A perf.data stream in which thread PID + n runs at, and reads, the nth wanted address.

    One process maps each of the paths in turn, as the segments of the file `like` would be.
    """
    listing = tool("readelf", "--wide", "--segments", like)
    base = PIE_BASE if "file type is DYN" in listing else 0
    segments = [line.split() for line in listing.splitlines() if " LOAD " in line]
    attr = struct.pack("<IIQQQ", 1, 64, 0, 1, SAMPLE_IP_TID_ADDR).ljust(64, b"\0")
    stream = b"PERFILE2" + struct.pack("<Q", 16) + record(HEADER_ATTR, attr, 0)
    for path in paths:
        for fields in segments:
            offset, address, _, _, size = (int(field, 16) for field in fields[1:6])
            slack = offset % 4096
            where = struct.pack("<QQQ", base + address - slack, size + slack, offset - slack)
            stream += record(MMAP, struct.pack("<II", PID, PID) + where + bytes(path) + b"\0",
                             MISC_USER if "E" in fields[6:] else MISC_USER | MISC_DATA)
        for n, address in enumerate(wanted):
            stream += record(SAMPLE,
                             struct.pack("<QIIQ", base + address, PID, PID + n, base + address))
    return stream


def names(memlens, path, wanted, *options, key="sym", **kwargs):
    """The value of a key at each of the wanted addresses."""
    data = path.with_name("perf.data")
    data.write_bytes(recording([path], wanted, path))
    dump, = memlens.dumps("report", "-s", f"tid,{key}", *options, data, **kwargs)
    found = {row["keys"]["tid"]: row["keys"][key] for row in dump["rows"]}
    return [found[PID + n] for n in range(len(wanted))]


def faults(memlens, *command):
    return memlens.dumps("run", "--source", "faults", "--period", "1", "-s", "dso,sym", "--",
                         *command)
