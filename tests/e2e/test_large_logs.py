# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What makes large logs quick to read must not change what is read."""
import json
import random

from logs import dump, row, write_log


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
