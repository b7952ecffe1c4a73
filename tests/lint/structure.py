# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Checks the rules of the source tree that no compiler knows. Run it at the top of the tree."""
import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

# A folder may also include whatever these may.
MAY_INCLUDE = {
    "util": "", "model": "util", "arch": "model", "collect": "arch", "track": "model",
    "symbolize": "arch", "attribute": "track symbolize", "profile": "model", "metric": "profile",
    "view": "metric", "log": "view", "format": "log", "export": "log", "tui": "log",
    "agent": "collect attribute format export tui", "cli": "agent",
}

# What gets round the types of util/text.h, and the only places that may do it.
TEXT_RULES = [
    (r"\btext_cast\(|\((const )?struct (text|raw) \*\)|(printf|cpy|cat|move)\([^,;]*\.escaped,",
     "makes text without escaping it",
     ["util/text.", "attribute/", "track/files.c", "track/threads.c", "profile/frames.c",
      "profile/entry.c", "view/abbreviate.c", "view/field.c", "view/stacks.c", "model/key.c",
      "format/csv.c", "log/dump.c", "agent/annotation.c", "agent/probe/deferred.c"]),
    (r"\braw_bytes\(", "unwraps a raw string",
     ["util/text.", "collect/", "track/", "symbolize/", "attribute/"]),
]


def includes(code):
    return re.findall(r'^#include "(.+)"', code, re.M)


def folder_of(path):
    return "cli" if path == "main.c" else path.split("/")[0]


def allowed(folder):
    return {folder}.union(*map(allowed, MAY_INCLUDE.get(folder, "").split()))


def check_folders(files):
    for path, code in files.items():
        if folder_of(path) not in MAY_INCLUDE:
            yield f"src/{path}: its folder has no place among the stages"
            continue
        for name in includes(code):
            if (name in files and folder_of(name) not in allowed(folder_of(path))
                    or name.startswith(".")):
                yield f"src/{path}: {folder_of(path)}/ may not include {name}"
    for path in [*Path("bpf").glob("*.[ch]"), *Path("include").glob("*.h")]:
        for name in includes(path.read_text()):
            if "/" in name:
                yield f"{path}: may not include {name}; the kernel's side shares only include/"


def check_circles(files):
    """A .c file and its header count as one."""
    graph = defaultdict(set)
    for path, code in files.items():
        graph[path[:-2]] |= {name[:-2] for name in includes(code) if name in files} - {path[:-2]}
    while True:
        try:
            return graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            graph[circle[0]].remove(circle[1])
            yield "src/" + " includes ".join(circle)


def check_tags(files):
    places = defaultdict(list)
    shared = [*Path("bpf").glob("*.[ch]"), *Path("include").glob("*.h")]
    for path, code in [*((f"src/{path}", code) for path, code in files.items()),
                       *((str(path), path.read_text()) for path in shared)]:
        for tag in re.findall(r"\b(?:struct|union|enum) (?:__attribute__\S+ )?(\w+) \{", code):
            places[tag].append(path)
    for tag, paths in places.items():
        if len(paths) > 1:
            yield f"{', '.join(paths)}: each defines the tag {tag}"
        if tag in ("text", "raw"):
            yield f"{paths[0]}: the tag {tag} must stay undefined"


def check_text(files):
    for pattern, fault, places in TEXT_RULES:
        for path, code in files.items():
            if not path.startswith(tuple(places)) and re.search(pattern, code):
                yield f"src/{path}: {fault}; see util/text.h"


def main():
    files = {str(path.relative_to("src")): path.read_text()
             for path in sorted(Path("src").rglob("*.[ch]"))}
    faults = [fault for check in (check_folders, check_circles, check_tags, check_text)
              for fault in check(files)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
