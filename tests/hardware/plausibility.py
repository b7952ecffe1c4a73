# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Asks a physical PMU about loops whose answers are known, on each kind of core."""
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

from harness import BUILD, parse_dumps, select, total, workload

MIN_SAMPLES = 100
DEVICES = pathlib.Path("/sys/bus/event_source/devices")
# Every load counts, and counts once, so that shares are hit ratios.
OPTIONS = "--source pmu --ldlat 3 --weight count --user --max-cpu 0 --format json --top 0".split()


def share(rows, *buckets):
    return 100 * sum(total(rows, bucket) for bucket in buckets) / max(total(rows, "cost"), 1)


def findings(dumps, small="chase_16k", large="chase_1g", stores="store_16k"):
    """What was checked, the figure, and the least that is plausible."""
    small, large, stores = (select(dumps, sym=name) for name in (small, large, stores))
    beyond_caches = [f"memory.{name}" for name in ("ram", "remote_ram", "msc", "cxl", "pmem")]
    return [
        ("16 KiB chase, samples", total(small), MIN_SAMPLES),
        ("16 KiB chase, % loads", share(small, "op.load"), 90),
        ("16 KiB chase, % from L1", share(small, "cache.l1"), 90),
        ("1 GiB chase, samples", total(large), MIN_SAMPLES),
        ("1 GiB chase, % loads", share(large, "op.load"), 90),
        ("1 GiB chase, % from memory", share(large, *beyond_caches), 50),
        ("16 KiB stores, % stores", share(stores, "op.store"), 90),
    ]


def against_probing(counted, probed):
    """The same, for how far the level that probing finds agrees with the PMU's."""
    def ram(dumps, name):
        loads = [dump for dump in dumps if "stores" not in dump["event"]]
        return share(select(loads, sym=name), "level.ram")

    return [(f"{name}, {ram(probed, name):.0f}% RAM by probing and {ram(counted, name):.0f}% by "
             "the PMU, % agreement", 100 - abs(ram(probed, name) - ram(counted, name)), 75)
            for name in ("chase_16k", "chase_1g")]


def spe_findings(dumps):
    """The same, for whether this CPU's packets are understood."""
    samples = total(dumps)
    damaged = sum(dump.get("lost_by", {}).get("damaged", 0) for dump in dumps)
    loads = select([dump for dump in dumps if dump["event"] == "mem-loads"])
    return [
        ("SPE, % of records that are sound", 100 * samples / max(samples + damaged, 1), 99),
        ("SPE, % of loads with a level",
         share(loads, "level.cache", "level.ram", "level.peer"), 90),
        ("SPE, % of loads with a TLB result", share(loads, "dtlb.any_hit", "dtlb.miss"), 90),
    ]


def recorded_spe_findings(pmu, cpu):
    """All the findings again, from what perf records of the loops."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["perf", "record", "-q", "-N", "-o", f"{folder}/spe.data", "-c", "262400",
                        "-e", f"{pmu}/ts_enable=1,jitter=1,load_filter=1,store_filter=1/u", "--",
                        "taskset", "-c", str(cpu), workload("footprints"), "5"], check=True)
        dumps = parse_dumps(subprocess.check_output(
            [BUILD / "memlens", "report", *"--weight count --format json --top 0".split(),
             f"{folder}/spe.data"], text=True))
    return [(f"recording: {what}", *figures)
            for what, *figures in findings(dumps) + spe_findings(dumps)]


def run_loops(cpu, *options):
    result = subprocess.run([BUILD / "memlens", "run", *OPTIONS, *options, "--", "taskset", "-c",
                             str(cpu), workload("footprints"), "5"], capture_output=True, text=True)
    print(result.stderr, end="")
    return result


def one_cpu_of_each_kind():
    lists = [path.read_text() for pattern in ("cpu_*/cpus", "arm_spe_*/cpumask")
             for path in DEVICES.glob(pattern)]
    firsts = [int(re.match(r"\d+", text)[0]) for text in lists if text.strip()]
    return sorted(firsts) or [min(os.sched_getaffinity(0))]


def main():
    model = re.search(r"(?:model name\s*: |(?=CPU part))(.*)",
                      pathlib.Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else os.uname().machine}, Linux {os.uname().release}")
    failures = 0
    for cpu in one_cpu_of_each_kind():
        # SPE's threshold holds for stores too, which are quick.
        result = run_loops(cpu, *(["--ldlat", "0"] if any(DEVICES.glob("arm_spe_*")) else []))
        if result.returncode:
            if not re.search("no (usable )?memory PMU", result.stderr):
                return 1
            print("SKIPPED: this machine has no memory PMU, so nothing was checked.")
            return 0
        counted = parse_dumps(result.stdout)
        probed = parse_dumps(run_loops(cpu, "--source", "timer").stdout)
        checks = findings(counted)
        if (pmu := counted[0].get("pmu", "")).startswith("arm_spe"):
            checks += spe_findings(counted)
            if shutil.which("perf"):
                checks += recorded_spe_findings(pmu, cpu)
            else:
                print("perf is not installed, so no SPE recording was checked.")
        if probed and "level" in probed[0]["measured"]:
            checks += against_probing(counted, probed)
        else:
            print("Probing does not work here, and was not compared; `memlens doctor` says why.")
        for what, figure, least in checks:
            failures += figure < least
            print(f"{'FAIL' if figure < least else 'ok':4} CPU {cpu}: {what}: {figure:.0f} "
                  f"(at least {least})")
    print("FAILED" if failures else "PASSED")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
