# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Data addresses from the timer, against loops that say which address they touch."""
import signal

import pytest

from bpf_maps import keys_of, maps_of
from harness import ROOT, parse_dumps, select, total, wait_for, workload
from programs import build

pytestmark = pytest.mark.alone
SOURCE = ROOT / "tests/workloads/addresses.c"


def profile(memlens, program, seconds, *steps, probe="auto"):
    """Returns the dumps, and the addresses that the program printed."""
    result = memlens.run("run", "--source", "timer", "--freq", 1000, "--max-cpu", 0, "--top", 0,
                         "--format", "json", "-s", "sym,cacheline,data_offset,data_sym",
                         "--probe", probe, "--", program, seconds, *steps)
    words = [line.split() for line in result.stderr.splitlines() if not line.startswith("memlens")]
    return parse_dumps(result.stdout), {name: int(address, 16) for name, address in words}


def touched(dumps, function):
    """The addresses that a function is said to have touched, each with its variable."""
    return {int(keys["cacheline"].split()[0], 16) + keys["data_offset"]: keys["data_sym"]
            for keys in (row["keys"] for row in select(dumps, sym=function))
            if keys["cacheline"].startswith("0x")}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    forms = {"program": ["-no-pie"], "library": ["-shared", "-fPIC"]}
    return {form: [build(folder / f"{form}{number}", SOURCE, *flags, *["-DTWIN"] * number)
                   for number in (0, 1)] for form, flags in forms.items()}


def test_each_addressing_form_gives_the_exact_byte(memlens):
    variables = {"base": "by_base", "scaled": "by_index", "rip": "by_rip", "tls": "[unknown]"}
    dumps, known = profile(memlens, workload("addresses"), 0.3, *variables, "rep", probe="off")
    for loop, variable in variables.items():
        assert touched(dumps, loop) == {known[loop]: variable}
    offsets = {address - known["rep"] for address in touched(dumps, "rep")}
    # A CPU may take the interrupt after the last store, with the pointer one word further.
    assert len(offsets) > 10 and offsets <= set(range(-8, 4096 * 8, 8))


def test_probes_stay_within_a_string_that_runs_downwards(memlens):
    dumps, known = profile(memlens, workload("addresses"), 0.5, "rep")
    offsets = {address - known["rep"] for address in touched(dumps, "rep")}
    assert len(offsets) > 10 and offsets <= set(range(-8, 4096 * 8))


def test_an_address_in_doubt_is_unknown(memlens):
    dumps, known = profile(memlens, workload("addresses"), 0.3, "overwritten", "target")
    for loop in ("overwritten", "target"):
        assert known[loop] not in touched(dumps, loop)
        assert total(select(dumps, sym=loop, cacheline="[unknown]")) > 50


def test_a_recipe_is_learnt_within_100_samples_at_1000_hz(memlens):
    def learnt_in_time():
        dumps, _ = profile(memlens, workload("addresses"), 0.4, "base")
        resolved = total(select(dumps, sym="base", data_sym="by_base"))
        return resolved > 100 and total(select(dumps, sym="base", cacheline="[unknown]")) <= 100

    # On a busy machine the workload may get a CPU while memlens waits for one.
    assert any(learnt_in_time() for _ in range(5))


def test_a_recipe_that_is_learnt_after_its_process_has_ended_goes_too(memlens, spawn):
    idle = spawn("sleep", 100)
    busy = spawn(workload("addresses"), 0.5, "base", "scaled", "rip")
    busy.send_signal(signal.SIGSTOP)
    agent = memlens.start("run", "--source", "timer", "--freq", 1000, "--max-cpu", 0,
                          "--probe", "off", "--interval", "100ms", "--format", "json",
                          "-s", "sym,data_sym", "-p", f"{idle.pid},{busy.pid}")
    assert agent.stdout.readline()
    recipes = maps_of(agent)["recipes"]

    def user_recipes():
        return [key for key in keys_of(recipes) if key[7] < 0x80]

    def next_dump():
        return parse_dumps(agent.stdout.readline())

    busy.send_signal(signal.SIGCONT)
    wait_for(user_recipes, "a recipe")
    agent.send_signal(signal.SIGSTOP)
    busy.wait()
    agent.send_signal(signal.SIGCONT)
    wait_for(lambda: select(next_dump(), sym="rip"), "the last loop")
    wait_for(lambda: next_dump() and not user_recipes(), "the recipes to go", 10)


@pytest.mark.parametrize("form", ["program", "library"])
def test_a_recipe_dies_with_its_code(memlens, twins, form):
    first, second = twins[form]
    if form == "program":
        dumps, known = profile(memlens, first, 0.3, "twin", f"exec={second}")
    else:
        dumps, known = profile(memlens, workload("addresses"), 0.3, f"dlopen={first}",
                               f"dlopen={second}")
    assert known["twin0_code"] == known["twin1_code"]
    assert touched(dumps, "twin") == {known["twin0"]: "by_twin", known["twin1"]: "by_twin"}
