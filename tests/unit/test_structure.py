# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The build refuses to print a raw string, and `make lint` finds each fault of structure."""
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
PROGRAM = """#include "log/schema.h"
#include "model/sideband.h"
#include "util/error.h"
void show(const struct sample *sample, const struct sideband *record, const char *bytes);
void show(const struct sample *sample, const struct sideband *record, const char *bytes)
{
    char buf[16] = "";
    %s;
    puts(buf);
}
"""


@pytest.mark.parametrize("statement, refusal", [
    ("json_text(text_escape(bytes, TEXT_NAME, buf, sizeof(buf)))", None),
    ('printf("%s", sample->comm)', "format"),
    ('notice("%s", record->name)', "format"),
    ("puts(sample->cgroup)", "incompatible-pointer-types"),
    ("json_text(sample->comm)", "incompatible-pointer-types"),
    ("json_text(bytes)", "incompatible-pointer-types"),
    ("(void)(union value){ .text = bytes }", "incompatible-pointer-types"),
    ("json_text(TEXT(bytes))", "expected"),
])
def test_a_raw_string_does_not_compile(statement, refusal):
    result = subprocess.run(
        ["make", "-s", "--eval", "compile: ; $(CC) $(LANGUAGE) $(WARNINGS) -fsyntax-only -xc -",
         "compile"], cwd=TOP, input=PROGRAM % statement, capture_output=True, text=True)
    assert bool(result.returncode) == bool(refusal), result.stderr
    assert (refusal or "") in result.stderr


@pytest.mark.parametrize("files, fault", [
    ({"src/tui/a.c": '#include "util/b.h"', "src/util/b.h": ""}, ""),
    ({"src/view/a.c": '#include "log/b.h"', "src/log/b.h": ""}, "view/ may not include log/b.h"),
    ({"src/tui/a.c": '#include "track/b.h"', "src/track/b.h": ""}, "may not include track/b.h"),
    ({"src/misc/a.c": ""}, "has no place"),
    ({"bpf/a.h": '#include "../src/util/b.h"'}, "shares only include/"),
    ({"src/log/a.c": '#include "log/b.h"', "src/log/b.c": '#include "log/a.h"',
      "src/log/a.h": "", "src/log/b.h": ""}, "log/a includes log/b"),
    ({"src/log/a.c": "struct row {", "src/tui/b.c": "enum row {"}, "each defines the tag row"),
    ({"src/tui/a.c": "f(text_cast(name))"}, "without escaping"),
    ({"src/tui/a.c": "f((const struct text *)name)"}, "without escaping"),
    ({"src/tui/a.c": "strcpy(event.name.escaped, name)"}, "without escaping"),
    ({"src/format/a.c": "puts(raw_bytes(name))"}, "unwraps a raw string"),
])
def test_lint_finds_faults_of_structure(tmp_path, files, fault):
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    result = subprocess.run([sys.executable, TOP / "tests/lint/structure.py"], cwd=tmp_path,
                            capture_output=True, text=True)
    assert result.returncode == bool(fault) and fault in result.stderr
