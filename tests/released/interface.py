# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Lists what programs can rely on in a memlens binary, one fact a line, by trying it.

A fact must not depend on the machine or on chance. Its wording stands in every kept release, so add
to the tables below but do not reword them.
"""
import collections
import json
import re
import subprocess
import urllib.error
import urllib.request

import logs
from harness import wait_for, workload
from programs import record_sessions

TIMES = ["0.5", "500ms", "10s", "5m", "1h"]
SIZES = ["4096", "512K", "64M", "1G"]
# Values to try on each flag. Those of --format, --sort, --fields and --metric are tried in use.
VALUES = {
    "source": ["auto", "pmu", "timer", "faults", "TIMER"], "freq": ["1", "100000"],
    "period": ["1", str(2**40)], "ldlat": ["0", "65535"], "interval": TIMES, "duration": TIMES,
    "pid": ["1", "1,2", "1 2"], "cpu": ["0", "0-3,8"], "max-cpu": ["0", "0.5", "2%", "100"],
    "map-size": ["16", "4194304"], "weight": ["latency", "count"], "breakdown": ["row", "total"],
    "top": ["0", "1000000"], "percent-limit": ["0", "0.5", "2%", "100"],
    "decay": ["0", "0.5", "7/8", "1"], "rotate-size": SIZES, "rotate-keep": ["0", "1000"],
    "max-series": ["1", "10000000"], "max-memory": SIZES,
}
SWITCH_VALUES = ["0", "1", "false", "true", "no", "yes", "off", "on"]
FORMATS = ["text", "json", "csv", "folded", "pprof"]
ROUTES = ["/metrics", "/healthz"]
# Labels whose values are memlens's own words.
FIXED_LABELS = ["source", "event", "group", "cause", "kind"]

LIVE = "run --source faults --period 1 --user"
VIEWS = [
    "report RECORDING", "report -H --top 1 RECORDING", "report -F +period,cost LOG",
    "report -s sym --top 1 -m dram_share -m twice=2*cost RECORDING",
    "report EVERY_COUNTER --since 2026-01-05T14:00:00Z --until 1s",
    "diff --top 1 LOG EVERY_COUNTER", "diff -s sym LOG EVERY_COUNTER",
    "annotate find_session RECORDING", "annotate find_session -m dram_share RECORDING",
    f"{LIVE} --top 1 -- FAULTS", f"{LIVE} -H -- FAULTS", f"{LIVE} -g -- FAULTS",
    f"{LIVE} -s cacheline -F +sharing,threads,cpus -- FAULTS", f"{LIVE} -m memory_bound -- FAULTS",
    f"{LIVE} --contention -- FAULTS", "run --source timer --user -- BUSY",
]
# What these hold after a live run is chance. EVERY_COUNTER and RECORDING have their members.
BY_CHANCE = re.compile(r"\.(lost_by|counters|cpus_missing)\b|\.(op|level|pattern)\.")
LOSSES = ["map", "skipped", "throttled", "bypassed", "memory", "recording"]
COUNTERS = ["unnamed", "overflow", "sideband", "not_memory", "late", "stack_cut", "stack_lost",
            "accesses", "addressed", "enabled_ns", "running_ns"]


class Trial:
    """Runs a binary on small inputs, which command lines name in capitals."""

    def __init__(self, memlens, folder):
        self.memlens, self.folder = memlens, folder
        rows = [logs.row(5, comm="app", dso="app", sym=name) for name in "fg"]
        self.words = {
            "RECORDING": [record_sessions(folder / "perf.data")],
            "LOG": [logs.write_log(folder / "log.json", logs.dump())],
            "EVERY_COUNTER": [logs.write_log(folder / "counters.json", logs.dump(
                20, rows, lost=len(LOSSES), lost_by=dict.fromkeys(LOSSES, 1),
                counters=dict.fromkeys(COUNTERS, 1)))],
            "EXIT_3": ["sh", "-c", "exit 3"],
            "FAULTS": [workload("paced_faults"), 1], "BUSY": [workload("callers"), 0.1]}

    def run(self, line, *more, **env):
        """Any ordinary status is an answer here; a crash is not."""
        words = [part for word in line.split() for part in self.words.get(word, [word])]
        process = self.memlens.start(*words, *more, env=env, errors="replace", cwd=self.folder)
        return self.memlens.finish(process, status=range(4))

    def output(self, line, form):
        """The output in a format, apart from what a COMMAND prints; empty if it is refused."""
        path = self.folder / "output"
        path.unlink(missing_ok=True)
        command, rest = line.split(" ", 1)
        failed = self.run(f"{command} --format {form} -o output {rest}").returncode
        return "" if failed else path.read_text(errors="replace")

    def accepts(self, command, *words):
        """Options are parsed in order, so --help is reached only if those before it are good."""
        return not self.run(command, *words, "--help").returncode


def flags_of(trial, command):
    """Maps each long flag in the help to its letter, and to whether it takes a value."""
    found = re.findall(r"^ {2,6}(?:(-\S), )?--([\w-]+)(=?)", trial.run(command, "--help").stdout,
                       re.M)
    return {name: (letter, equals) for letter, name, equals in found}


def variable_facts(trial, command, flag, switch):
    name = "MEMLENS_" + flag.upper().replace("-", "_")

    def named(value):
        # The surplus operands end the command once it has read its options.
        return name in trial.run(command, *"abc", **{name: value}).stderr

    values = SWITCH_VALUES if switch else VALUES.get(flag, ["x"])[:1]
    good = [value for value in values if not named(value)]
    if good:
        yield f"variable {name}"
    if good and (switch or flag in VALUES) and named("?"):
        yield from (f"variable {name} reads {value}" for value in good)


def commands(trial):
    names = re.findall(r"^  ([a-z]+)  ", trial.run("--help").stdout, re.M)
    flags = {name: flags_of(trial, name) for name in names}
    tried = {"help", "usage"}
    for command in sorted(names, key=lambda name: (name != "run", name)):
        yield f"command {command}"
        for flag, (letter, equals) in flags[command].items():
            yield f"flag {command} --{flag}{equals}"
            if letter:
                yield f"flag {command} {letter} is --{flag}"
            if flag not in tried:
                tried.add(flag)
                yield from variable_facts(trial, command, flag, not equals)
                yield from (f"value --{flag} {value}" for value in VALUES.get(flag, [])
                            if trial.accepts(command, f"--{flag}={value}"))
    # These two also take some flags of `run` that their help leaves out.
    for command in ("top", "annotate"):
        for flag, (_, equals) in flags["run"].items():
            word = f"--{flag}={VALUES.get(flag, ['x'])[0]}" if equals else f"--{flag}"
            if flag not in flags.get(command, []) and trial.accepts(command, word):
                yield f"flag {command} --{flag}{equals}"
    for line in ("--version", "-V", "-h", "help run", "run -h", "list", "report", "report missing",
                 "run --source faults -- EXIT_3"):
        yield f"status {line}: {trial.run(line).returncode}"
    for line in ("report RECORDING", "diff LOG EVERY_COUNTER", "annotate find_session RECORDING"):
        yield from (f"format {line.split()[0]} {form}" for form in FORMATS
                    if trial.output(line, form))


def leaves(value, path=""):
    yield path, value
    if isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(member, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path + "[]")


def json_types(text):
    """Each field's path and type, which is the same wherever the field is not null."""
    words = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer",
             float: "number"}
    seen = collections.defaultdict(set)
    for line in text.splitlines():
        for path, value in leaves(json.loads(line)):
            if path and value is not None:
                seen[path].add(type(value))
    for path, types in seen.items():
        types -= {int} if float in types else set()
        yield f"{path} {' or '.join(sorted(words[each] for each in types))}"


def header(trial, line):
    return trial.output(line, "csv").partition("\n")[0]


def names(trial):
    """Each name that `list` gives, with the columns that it makes."""
    def listed(topic):
        text = trial.run("list", topic).stdout
        found = re.findall(r"^  (\w+)", text, re.M) + re.findall(r" (\w+\.\w+)\b", text)
        return found + re.findall(r"\w+", " ".join(re.findall(r"\(also (.*)\)", text)))

    for key in listed("keys"):
        line = f"report -s {key} -F {key} RECORDING"
        yield f"key {key}: {header(trial, line)}"
        yield from (f"key {key} in JSON {fact}" for fact in json_types(trial.output(line, "json"))
                    if ".keys." in fact)
    for field in listed("fields"):
        yield f"field {field}: {header(trial, f'report -s cacheline -F {field} RECORDING')}"
    for metric in re.findall(r"^(\w+)$", trial.run("list metrics").stdout, re.M):
        dumps = trial.output(f"report -m {metric} RECORDING", "json").splitlines()
        for dump in map(json.loads, dumps[:1]):
            value = dump["metrics"][metric]
            yield f"metric {metric} of RECORDING is {value if value is None else f'{value:.6g}'}"


def views(trial):
    variables = {"MEMLENS_FORMAT": "csv", "MEMLENS_SORT": "dso", "MEMLENS_FIELDS": "cost,dso",
                 "MEMLENS_METRIC": "twice=2*cost"}
    yield "csv report LOG by variables: " + trial.run("report LOG", **variables).stdout.split()[0]
    for line in VIEWS:
        yield f"csv {line}: {header(trial, line)}"
        for fact in json_types(trial.output(line, "json")):
            chance = BY_CHANCE.search(fact) or "--contention" in line and re.match(
                r"\.rows\[|\.rest", fact)
            if not (line.startswith("run") and chance):
                yield f"json {line}: {fact}"


def get(address, route):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{address}{route}", timeout=20) as reply:
            return f"{reply.status} {reply.headers.get_content_type()}", reply.read().decode()
    except urllib.error.HTTPError as error:
        return str(error.code), ""


def exporter(trial):
    agent = trial.memlens.start("run", "--source", "timer", "--listen", 0, "--interval", 0.1, "-o",
                                "/dev/null", "--", workload("paced_faults"), stdin=subprocess.PIPE)
    address = next(match[0] for line in agent.stderr
                   if (match := re.search(r"127\.0\.0\.1:\d+", line)))
    wait_for(lambda: 'comm="paced_faults"' in get(address, "/metrics")[1], "a workload's series")
    page = get(address, "/metrics")[1]
    yield from (f"route {route} {get(address, route)[0]}" for route in ROUTES)
    trial.memlens.finish(agent)
    types = dict(re.findall(r"^# TYPE (\w+) (\w+)$", page, re.M))
    for name, labels in re.findall(r"^(\w+)(.*) \S+$", page, re.M):
        yield f"series {name} {types.get(name)}"
        for label, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels):
            yield f"series {name} label {label}" + f"={value}" * (label in FIXED_LABELS)


PARTS = {part.__name__: part for part in (commands, names, views, exporter)}


def describe(part, memlens, folder):
    return sorted(set(PARTS[part](Trial(memlens, folder))))
