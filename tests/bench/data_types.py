# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Compares data_type and data_field with perf's type and typeoff, on page faults.

Both tools read the same recordings, whose instructions are exact. $PERF is the path of a perf that
was built with libdw and a disassembler. Redis and SQLite must have been built with -g.
"""
import argparse
import collections
import json
import os
import pathlib
import re
import subprocess
import tempfile
from typing import NamedTuple

from harness import BUILD, wait_for

PERF = os.environ.get("PERF", "perf")
SQL = """
pragma cache_size = -200000;
create table t(id integer primary key, name text, value real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
insert into t select i, hex(i * 2654435761 % 1000003), i * 0.5 from n;
create index by_name on t(name);
select count(*), sum(value) from t where id in (select id * 3 from t) group by substr(name, 1, 4);
update t set value = value + 1 where name like '3%';
select name from t order by value * id % 977, name limit 1 offset 200000;
"""


class Site(NamedTuple):
    """An instruction, and what one tool says that it touches."""
    dso: str
    place: str
    samples: int
    type: str  # empty if the tool names none
    member: str


def quiet(*argv: object) -> str:
    return subprocess.run([str(word) for word in argv], check=True, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, timeout=600).stdout


def recorder(data: pathlib.Path) -> list[str]:
    return [PERF, "record", "-q", "-N", "-e", "page-faults:u", "-c", "1", "-d", "-o", str(data)]


def record_redis(server: str, data: pathlib.Path) -> None:
    sock = data.with_suffix(".sock")
    with subprocess.Popen([*recorder(data), server, "--port", "0", "--unixsocket", sock, "--save",
                           ""], stdout=subprocess.DEVNULL) as perf:
        try:
            wait_for(sock.exists, "Redis to listen")
            quiet("redis-benchmark", "-s", sock, "-n", 200000, "-r", 1000000, "-P", 32, "-t",
                  "set,lpush,sadd,hset,zadd")
        finally:
            perf.terminate()


def perf_sites(data: pathlib.Path) -> list[Site]:
    sites = []
    for line in quiet(PERF, "report", "-i", data, "--stdio", "-q", "-n", "-t", "\t", "-s",
                      "dso,symoff,type,typeoff", "-w", "9,12,99,999,999,999").splitlines():
        if line.count("\t") == 5:
            _, samples, dso, place, name, field = (part.strip() for part in line.split("\t"))
            member = re.search(r" \+\w+ \((.*)\)$", field)
            # "(stack operation)" and "(stack canary)" are no types.
            sites.append(Site(dso, place[4:], int(samples), "" if name[0] == "(" else name,
                              member[1] if member and member[1] != "no field" else ""))
    return sites


def own_sites(data: pathlib.Path) -> list[Site]:
    dump = json.loads(quiet(BUILD / "memlens", "report", "--format", "json", "--top", 0, "-s",
                            "dso,symoff,data_type,data_field", data))
    rows = [row | row["keys"] for row in dump["rows"]]
    return [Site(row["dso"], row["symoff"], row["samples"],
                 "" if row["data_type"][0] == "[" else row["data_type"],
                 row["data_field"].partition(".")[2]) for row in rows]


def pair(ours: list[Site], theirs: list[Site]) -> list[tuple[Site, Site]]:
    """The tools choose different aliases of a function, and spell C++ names differently."""
    def key(site: Site) -> tuple[str, str, int]:
        return site.dso, site.place.rpartition("+")[2], site.samples

    index = collections.defaultdict(list)
    for site in theirs:
        index[key(site)].append(site)
    return [(site, other) for site in ours for other in index[key(site)]
            if len(index[key(site)]) == 1 or other.place == site.place]


def agree(ours: Site, theirs: Site) -> bool:
    """perf leaves out scopes, and names a type by its typedef."""
    def bare(name: str) -> str:
        return re.sub(r"^(struct|class|union) |\w+::| ", "", name)

    members = [re.sub(r"\[\d*\]", "", site.member) for site in (ours, theirs)]
    return members[0] == members[1] and (bool(members[0]) or bare(ours.type) == bare(theirs.type))


def share(sites: list[Site]) -> str:
    named = [site for site in sites if site.type]
    samples = sum(site.samples for site in sites)
    return (f"{sum(site.samples for site in named) / max(samples, 1):6.1%} of {samples} faults, "
            f"{len(named)} of {len(sites)} instructions")


def compare(program: str, data: pathlib.Path) -> None:
    ours, theirs = own_sites(data), perf_sites(data)
    name = pathlib.Path(program).name
    print(f"== {name}")
    for tool, sites in ("memlens", ours), ("perf", theirs):
        print(f"{tool:8}{share(sites)}; in {name} itself "
              f"{share([site for site in sites if site.dso == name])}")
    pairs = pair(ours, theirs)
    both = [(a, b) for a, b in pairs if a.type and b.type]
    same = [a for a, b in both if agree(a, b)]
    print(f"both name {len(both)} instructions, and agree on {len(same)}, which have "
          f"{sum(a.samples for a in same) / max(sum(a.samples for a, _ in both), 1):.1%} "
          "of their faults")
    for a, b in pairs:
        if b.type and not (a.type and agree(a, b)):
            print(f"{a.samples:7} {a.dso} {a.place[-60:]}: {a.type or '[unknown]'} {a.member}"
                  f" | perf: {b.type} {b.member}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redis", metavar="REDIS_SERVER")
    parser.add_argument("--sqlite", metavar="SQLITE3")
    parser.add_argument("programs", nargs="*", help="more programs, each run without arguments")
    args = parser.parse_args()
    if not (args.redis or args.sqlite or args.programs):
        parser.error("name a program to compare on")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        data = folder / "faults.data"
        if args.redis:
            record_redis(args.redis, data)
            compare(args.redis, data)
        if args.sqlite:
            quiet(*recorder(data), args.sqlite, ":memory:", SQL)
            compare(args.sqlite, data)
        for program in args.programs:
            quiet(*recorder(data), program)
            compare(program, data)


if __name__ == "__main__":
    main()
