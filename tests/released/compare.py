# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Says what a newer output has lost or changed. Additions are no change."""
import csv
import json
import math
import re

# Lists of names, to which more may be added.
NAME_LISTS = ("measured", "crossed")


def extends(old, new):
    """New columns come last, and none takes the name of an old one."""
    return new[:len(old)] == old and not set(new[len(old):]) & set(old)


def lost_facts(old, new):
    """The facts of an interface that no longer hold. Some end in a CSV header, which may grow."""
    new = [*new, *(re.sub(r" integer$", " number", fact) for fact in new)]
    headers = dict(fact.split(": ", 1) for fact in new if ": " in fact)

    def grew(fact):
        subject, _, columns = fact.partition(": ")
        return (subject.startswith(("csv ", "key ", "field "))
                and extends(columns.split(","), headers.get(subject, "").split(",")))

    return [fact for fact in sorted(set(old) - set(new)) if not grew(fact)]


def same_value(old, new):
    if type(old) is float and type(new) in (int, float):
        return math.isclose(old, new, rel_tol=1e-9)
    return type(old) is type(new) and old == new


def json_changes(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            if name in new:
                yield from json_changes(old[name], new[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        if path.rpartition(".")[2] in NAME_LISTS:
            new = [name for name in new if name in old]
        if len(old) != len(new):
            yield f"{path} had {len(old)} items and has {len(new)}"
        for i, pair in enumerate(zip(old, new)):
            yield from json_changes(*pair, f"{path}[{i}]")
    elif not same_value(old, new):
        yield f"{path} was {old!r} and is {new!r}"


def changes(form, old, new):
    """Compares the lines of two outputs in one format."""
    if form == "json":
        old, new = ([json.loads(line) for line in lines] for lines in (old, new))
    elif form == "csv":
        old, new = (list(csv.reader(lines)) for lines in (old, new))
        if not new or not extends(old[0], new[0]):
            return [f"the columns were {old[0]} and are {new[:1]}"]
        new = [record[:len(old[0])] for record in new]
    return list(json_changes(old, new))
