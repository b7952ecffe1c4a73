# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What makes large logs quick to read must not change what is read."""
import gzip
import json
import os
import random

from harness import parse_dumps, total
from logs import dump, line, row, write_log


def random_rows(seeded, count):
    return [row(seeded.randint(1, 9), seeded.choice(["load", "store"]), sym=f"f{number}")
            for number in seeded.sample(range(2 * count), count)]


def test_the_top_changes_are_the_first_of_all_changes(memlens, tmp_path):
    seeded = random.Random(1)
    rows = [random_rows(seeded, 300) for _ in range(2)]
    sides = [write_log(tmp_path / f"{side}.json", dump(rows=rows[side], seconds=1))
             for side in range(2)]
    before, after = ({item["keys"]["sym"]: item["cost"] for item in side} for side in rows)
    costs = {name: (before.get(name, 0), after.get(name, 0)) for name in before | after}
    ranked = sorted(costs, key=lambda name: (-abs(costs[name][1] - costs[name][0]),
                                             -costs[name][1], name))
    for top in (1, 7, 100, len(ranked) - 1):
        shown = json.loads(memlens.run("diff", "--format=json", "--top", top, *sides).stdout)
        assert [(item["keys"]["sym"], item["before"]["cost"], item["after"]["cost"])
                for item in shown["rows"]] == [(name, *costs[name]) for name in ranked[:top]]
        assert shown["rest"]["after"]["cost"] == sum(costs[name][1] for name in ranked[top:])


def test_a_long_log_may_lose_a_key_halfway(memlens, tmp_path):
    """Rows are made ready ahead of their turn, for the keys that earlier dumps were read by."""
    both = [row(2, comm="a", dso="lib", sym="f"), row(3, comm="b", dso="lib", sym="f")]
    rows = [both] * 50 + [[row(1, sym="f")]] + [both] * 50
    log = write_log(tmp_path / "log", *(dump(n % 60, made, host=f"web-{n // 60}")
                                        for n, made in enumerate(rows)))
    shown, = memlens.dumps("report", log)
    assert [(item["keys"], item["samples"]) for item in shown["rows"]] == [({"sym": "f"}, 501)]


def test_the_number_of_cpus_changes_nothing(memlens, tmp_path):
    """Some megabytes, so that reading ahead passes every limit of its own."""
    seeded, cpus, members, samples = random.Random(2), os.sched_getaffinity(0), [], 0
    for number in range(120):
        made = dump(number % 60, random_rows(seeded, 60), host=f"web-{number // 60}",
                    filler=seeded.randbytes(700_000 if number == 50 else 20_000).hex())
        text = line({**made, "cost": 0} if number % 40 == 7 else made).encode()
        # The bytes that start a member may also occur within one.
        whole = gzip.compress(text + b"x\x1f\x8b\x08\n" * (number % 9 == 1), number % 9 != 1,
                              mtime=0)
        members.append(whole[:len(whole) // 9] if number % 50 == 20 else whole)
        samples += made["samples"] * (number % 40 != 7 and number % 50 != 20)
    (tmp_path / "log.gz").write_bytes(b"".join(members + members[:3]))
    results = []
    for allowed in ({min(cpus)}, cpus):
        os.sched_setaffinity(0, allowed)
        try:
            results.append(memlens.run("report", "--format=json", tmp_path / "log.gz"))
        finally:
            os.sched_setaffinity(0, cpus)
    assert (results[0].stdout, results[0].stderr) == (results[1].stdout, results[1].stderr)
    assert total(parse_dumps(results[0].stdout)) == samples
    assert "line 9: skipped a damaged dump" in results[0].stderr
    assert "repeats left out: 3" in results[0].stderr
