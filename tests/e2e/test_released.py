# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Programs written against a release keep working, and its logs give the same reports."""
import csv
import re

import pytest

from harness import ROOT
from released import interface
from released.compare import changes, lost_facts

RELEASES = sorted(path.parent for path in ROOT.glob("tests/released/*/reports.txt"))


def test_the_first_release_is_kept():
    assert "4f44451" in [release.name for release in RELEASES]


@pytest.mark.parametrize("part", interface.PARTS)
def test_the_interface_holds(memlens, tmp_path, part):
    now = interface.describe(part, memlens, tmp_path)
    for release in RELEASES:
        then = (release / "interface" / f"{part}.txt").read_text().splitlines()
        assert then
        lost = lost_facts(then, now)
        assert not lost, "\n".join([f"true of {release.name}, but no longer:", *lost])


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_old_logs_give_the_same_reports(memlens, release):
    unread, found = {log.name for log in (release / "logs").iterdir()}, []
    for report in (release / "reports.txt").read_text().split("$ memlens ")[1:]:
        command, *then = report.splitlines()
        words = command.split()
        now = memlens.run(*words, cwd=release / "logs").stdout.splitlines()
        assert then
        found += [f"{command}: {change}" for change in changes(words[-1], then, now)[:3]]
        unread -= set(words)
    assert not found, "\n".join(found)
    assert not unread


@pytest.mark.parametrize("form, old, new, kept", [
    ("json", '{"a":{"b":1}}', '{"c":2,"a":{"d":3,"b":1}}', True),
    ("json", '{"measured":["op"]}', '{"measured":["level","op"]}', True),
    ("json", '{"a":2.0}', '{"a":2}', True),
    ("json", '{"a":2}', '{"a":2.0}', False),
    ("json", '{"a":1}', '{"a":true}', False),
    ("json", '{"a":null}', '{}', False),
    ("json", '{"measured":["op"]}', '{"measured":["level"]}', False),
    ("json", '{"rows":[1]}', '{"rows":[1,2]}', False),
    ("json", '{}', '', False),
    ("csv", "a,b 1,2", "a,b,c 1,2,3", True),
    ("csv", "a,b 1,2", "a,c,b 1,3,2", False),
    ("csv", "a,b 1,2", "a,b,a 1,2,3", False),
    ("csv", "a,b 1,2", "a,b 1,3", False),
    ("csv", "a,b 1,2", "a,b", False)])
def test_only_additions_are_free(form, old, new, kept):
    assert (not changes(form, old.split(), new.split())) == kept


def test_a_header_may_only_grow_at_its_end():
    old = ["csv x: a,b", "csv y: a,b", "csv z: a,b", "flag run --top=", "status x: 1"]
    new = ["csv x: a,b,c", "csv y: a,c,b", "csv z: a,bc", "flag run --top", "status x: 1,2"]
    assert lost_facts(old, new) == old[1:]


def test_a_number_may_become_an_integer_but_not_the_reverse():
    assert lost_facts([".a number", ".b integer"], [".a integer", ".b number"]) == [".b integer"]


def test_a_metric_keeps_a_name_that_a_later_column_took(memlens):
    """Covers each key, field, bucket and CSV column that is added from now on."""
    first = ROOT / "tests/released/4f44451"
    log = min((first / "logs").iterdir())

    def records(*args):
        return list(csv.reader(memlens.run("report", log, "--format", "csv", *args).stdout
                               .splitlines()))

    listed = memlens.run("list", "keys").stdout + memlens.run("list", "fields").stdout
    names = {*records()[0], *re.findall(r"(?m)(?<=^  )\w+|\b\w+\.\w+\b", listed)}
    names -= set(re.findall(r"[\w.]+", (first / "interface/names.txt").read_text()))
    names -= {"level", "sharing_evidence", "source", "event", "time", "seconds", "lost"}
    assert "pmu" in names
    for name in names:
        header, row, *_ = records("-m", f"{name}=7", "-m", f"twice=2*{name}", "-F", f"+{name}")
        assert len(set(header)) == len(header)
        assert (row[header.index(name)], row[header.index("twice")]) == ("7", "14")
