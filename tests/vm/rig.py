# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs memlens in a guest, and spells accesses for the test PMU."""
from harness import parse_dumps, wait_for

JSON = "--format json --top 0"

# Words of data_src as Intel's cores give them since Skylake.
L1_LOAD = 0x10268100142
L3_LOAD = 0x10668100842
HITM_LOAD = 0x10668800842
RAM_LOAD = 0x11a68201042
L1_STORE = 0x10268100144


def access(src=L1_LOAD, weight=100, **fields):
    """One argument of the `accesses` workload."""
    return ",".join(f"{name}={value:d}" for name, value in
                    {"src": src, "weight": weight, **fields}.items())


def store(src=L1_STORE, **fields):
    return access(src, weight=0, store=True, **fields)


def accesses(*kinds, rounds=1, pause_us=0):
    return f"accesses {rounds} {pause_us} {' '.join(kinds)}"


def profile(guest, pmu, options, command):
    """The dumps of `memlens run` around a command."""
    result = guest.run(f"load-pmu {pmu}; memlens run {JSON} {options} -- {command}")
    return parse_dumps(result.stdout)


def of_event(dumps, event):
    return [dump for dump in dumps if dump["event"] == event]


def table_of(dump):
    return dump.get("pmu"), dump["event"]


def counted(dumps, counter):
    return sum(dump.get(field, {}).get(counter, 0)
               for dump in dumps for field in ("counters", "lost_by"))


class Daemon:
    """`memlens run` on the whole guest, sampling from the start of a `with` to its end."""

    def __init__(self, guest, options, interval=0.2):
        self.guest = guest
        self.command = f"memlens run {JSON} --interval {interval} {options}"
        self.dumps = self.stderr = None

    def __enter__(self):
        self.guest.run(f"""rm -f status; : >dumps
            (set +e; {self.command} >dumps 2>stderr & echo $! >pid; wait $!; echo $? >status) &""")
        self.wait_intervals(1)
        return self

    def __exit__(self, failure, *_):
        if failure:
            return
        self.guest.run("kill $(cat pid); until [ -s status ]; do sleep 0.05; done; rm pid")
        result = self.guest.run("cat dumps; cat stderr >&2; exit $(cat status)")
        self.dumps, self.stderr = parse_dumps(result.stdout), result.stderr

    def so_far(self):
        text = self.guest.run("sleep 0.1; [ ! -e status ] || { cat stderr; exit 1; }; cat dumps"
                              ).stdout
        return parse_dumps(text[:text.rfind("\n") + 1])

    def wait_intervals(self, count):
        def finished():
            dumps = self.so_far()
            return sum(table_of(dump) == table_of(dumps[0]) for dump in dumps)

        goal = finished() + count
        wait_for(lambda: finished() >= goal, "the next dump", seconds=120)
