# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Usage: make keep-release RELEASE=NAME BINARY=FILE

Writes tests/released/NAME: logs from that binary, what it reports from them, and its interface.
"""
import json
import pathlib
import shutil
import sys
import tempfile

from guest import KERNELS, Disk, Guest, add_test_programs
from harness import Memlens, workload
from released import interface
from rig import HITM_LOAD, L3_LOAD, RAM_LOAD, access, accesses, store

# With a COMMAND and these, a log holds nothing of the machine that wrote it.
PRIVATE = "--format json --host example --user"
TIMER = "--source timer --max-cpu 0 --top 4"
# Each log's options and workload, and the views that are kept of it.
LOGS = {
    "plain.json": (f"{TIMER} --interval 0.4", "patterns all 1",
                   ["", "-s sym --top 2 -m memory_bound", "-H -s dso,sym",
                    "-s samples,sym -F period,op.load,sym --percent-limit 5"]),
    "gzip.json.gz": (f"{TIMER} --interval 0.3", "patterns all 0.7", [""]),
    "hierarchy.json": (f"{TIMER} -H -s comm,{{dso,sym}},srcline", "patterns all 0.5",
                       ["", "-H -s comm,{dso,sym},srcline", "-s sym"]),
    "stacks.json": (f"{TIMER} -g -s sym", "callers 0.3", ["", "-g -s sym"]),
    "contention.json": (f"{TIMER} --contention", "sharing false-locked 0.3",
                        ["", "--contention", "-s cacheline -F +sharing,threads,cpus"]),
    "faults.json": ("--source faults --period 1 --top 3 -s pid,tid,cpu,node,symoff,mem,locked,"
                    "data_object,page_size", "paced_faults 2", ["", "-s data_object"]),
}
MIX = [access(weight=37, count=480), access(L3_LOAD, 89, site=1, count=320),
       access(RAM_LOAD, 277, site=1, count=160), store(count=640)]
SHARED = [access(HITM_LOAD, 131, cpu=0, offset=0, count=3), store(cpu=1, site=1, offset=8, count=2),
          access(HITM_LOAD, 150, cpu=1, site=1, offset=8), store(cpu=0, offset=0)]
METRICS = "-m avg_latency -m dram_share -m remote_share -m hitm_share -m tlb_miss_share"
# The same from the guest's test PMU, with its model.
PMU_LOGS = {
    "pmu-intel.json": ("skylake", "--period 7", accesses(*MIX), ["", f"-s sym {METRICS}"]),
    "pmu-amd.json": ("zen", "--period 160", accesses(*MIX), [""]),
    "pmu-contention.json": ("skylake", "--period 1 --contention", accesses(*SHARED, rounds=50),
                            ["--contention"]),
}
ACROSS_LOGS = ["report plain.json gzip.json.gz", "report -s host,sym plain.json pmu-amd.json",
               "diff plain.json gzip.json.gz", "diff -s sym --top 2 gzip.json.gz hierarchy.json",
               "diff -s sym pmu-intel.json pmu-contention.json"]


def write_logs(memlens, folder):
    for name, (options, command, _) in LOGS.items():
        program, *arguments = command.split()
        memlens.run("run", *PRIVATE.split(), *options.split(), "-o", folder / name, "--",
                    workload(program), *arguments)


def write_pmu_logs(memlens, folder, scratch):
    disk = Disk(scratch)
    disk.add_program(memlens.path, "/usr/local/bin/released")
    add_test_programs(disk)
    with Guest(KERNELS[-1], disk.finish()) as guest:
        for name, (model, options, command, _) in PMU_LOGS.items():
            (folder / name).write_text(guest.run(
                f"load-pmu {model}; released run {PRIVATE} {options} -- {command}").stdout)


def questions(folder):
    lines = [f"report {view} {name}" for name, (*_, views) in {**LOGS, **PMU_LOGS}.items()
             for view in views]
    first_end = json.loads((folder / "plain.json").read_text().splitlines()[0])["time"]
    lines += [*ACROSS_LOGS, f"report --since {first_end} plain.json"]
    yield from (f"{line} --format {form}" for line in lines for form in ("json", "csv"))
    yield "report stacks.json --format folded"


def write_reports(memlens, folder):
    with open(folder / "reports.txt", "w") as out:
        for words in map(str.split, questions(folder / "logs")):
            print("$ memlens", *words, file=out)
            out.write(memlens.run(*words, cwd=folder / "logs").stdout)


def main(name, binary):
    folder = pathlib.Path(__file__).resolve().parent / name
    if folder.exists():
        return f"{folder} exists, and a kept release is never written again"
    memlens = Memlens("plain")
    memlens.path = pathlib.Path(binary).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        scratch = pathlib.Path(scratch)
        kept = scratch / name
        (kept / "logs").mkdir(parents=True)
        (kept / "interface").mkdir()
        try:
            for part in interface.PARTS:
                (kept / "interface" / f"{part}.txt").write_text(
                    "".join(f"{fact}\n" for fact in interface.describe(part, memlens, scratch)))
            write_logs(memlens, kept / "logs")
            write_pmu_logs(memlens, kept / "logs", scratch)
            write_reports(memlens, kept)
        finally:
            memlens.stop_all()
        shutil.move(kept, folder)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
