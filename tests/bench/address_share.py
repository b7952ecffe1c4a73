# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The share of timer samples on memory instructions whose data address memlens can tell.

Run as root, after make: PYTHONPATH=tests python3 tests/bench/address_share.py [RUNS]
The Redis line needs redis-server and redis-tools.
"""
import contextlib
import json
import pathlib
import random
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile

from harness import BUILD, ROOT, wait_for

COMPILE = ("for file in src/view/*.c src/profile/*.c; do gcc -O2 -D_GNU_SOURCE -Isrc -Iinclude "
           "-S $file -o /dev/null; done")
REGEX = """#include <regex>
bool narrow(const char *text) { return std::regex_search(text, std::regex(text)); }
bool wide(const wchar_t *text) { return std::regex_search(text, std::wregex(text)); }
"""


@contextlib.contextmanager
def running(*argv):
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def measure(*target):
    """Returns the samples that may have touched data, and the percentage with an address."""
    argv = [BUILD / "memlens", "run", "--source", "timer", "--freq", "997", "--user", "-s",
            "data_object", "--max-cpu", "0", "--format", "json", *target]
    lines = subprocess.check_output(argv, cwd=ROOT).splitlines()
    counters = [json.loads(line)["counters"] for line in lines]
    accesses = sum(counter["accesses"] for counter in counters)
    return accesses, 100 * sum(counter.get("addressed", 0) for counter in counters) / accesses


def redis(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    log = folder / f"redis-{port}.log"
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                 "--dir", folder, "--logfile", log) as server:
        wait_for(lambda: log.exists() and "Ready to accept" in log.read_text(), "Redis")
        with running("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", "set,get", "-l", "-q",
                     "-P", "32", "-r", "1000000", "-n", "1000000"):
            return measure("-p", str(server.pid), "-d", "10s")


def sort(folder):
    numbers = random.Random(1)
    with open(folder / "lines", "w") as file:
        file.writelines(f"{numbers.getrandbits(128):x}\n" for _ in range(3_000_000))
    return measure("--", "env", "LC_ALL=C", "sort", "-S", "1G", "-o", "/dev/null", folder / "lines")


def gcc_short(folder):
    """Many runs of a fraction of a second each."""
    return measure("--", "sh", "-c", COMPILE)


def gcc_long(folder):
    """One run of several seconds."""
    (folder / "regex.cc").write_text(REGEX)
    return measure("--", "g++", "-O2", "-S", "-o", "/dev/null", folder / "regex.cc")


def main(runs=3):
    print(f"{'program':10}{'accesses':>10}{'resolved':>10}  range")
    for program in (redis, sort, gcc_long, gcc_short):
        if program is redis and not shutil.which("redis-server"):
            print("redis     not measured: install redis-server and redis-tools")
            continue
        with tempfile.TemporaryDirectory() as folder:
            counts, shares = zip(*(program(pathlib.Path(folder)) for _ in range(int(runs))))
        print(f"{program.__name__:10}{statistics.median(counts):10.0f}"
              f"{statistics.median(shares):9.1f}%  {min(shares):.1f} to {max(shares):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
