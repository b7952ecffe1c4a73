# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The keys data_type and data_field, and annotate --type."""
import functools
import json
import re

import pytest

import programs
from binaries import PROGRAMS, UNKNOWN, addresses, names, tool
from harness import select, total
from perfdata import L1_LOAD, RAM_LOAD, Event, file_form, string

PAGES = 64
FAULTS = ["--source", "faults", "--period", "1"]
ORDER, ITEM, RUST_ITEM = "struct order", "struct shop::Item", "struct types::Item"
# Each function touch_NAME, and what it touches.
EXPECTED = {
    "c": {
        "argument": (ORDER, "order.price"),
        "array": (ORDER, "order.limits.high"),
        "three_words": ("struct triple", "triple.y"),
        "seven_words": ("struct week", "week.sunday"),
        "hashed": ("struct pair", "pair.value"),
        "inner_array": (ORDER, "order.note"),
        "global": (ORDER, "order.price"),
        "loaded": (ORDER, "order.id"),
        "returned": (ORDER, "order.flag"),
        "joined": (ORDER, "order.last"),
        "spilled": (ORDER, "order.limits.low"),
        "switched": (ORDER, "order.id"),
        "flexible": ("book", "book.cells"),
        "next_element": ("book", "book.cells"),
        "second_array": ("struct queues", "queues.out"),
        "union": (ORDER, "order.count|weight"),
        "scalar": ("double", "double"),
        "bytes": ("char", "char"),
        "either_type": (UNKNOWN, UNKNOWN),
        "either_array": (UNKNOWN, UNKNOWN),
        "beyond": (UNKNOWN, UNKNOWN),
        "after_call": (UNKNOWN, UNKNOWN),
        "any_offset": (UNKNOWN, UNKNOWN),
    },
    "cpp": {
        "base": (ITEM, "shop::Item.name"),
        "atomic": (ITEM, "shop::Item.sold"),
        "template": ("class shop::Box<char>", "shop::Box<char>.value"),
        "vector": (ITEM, "shop::Item.price"),
        "list": (ITEM, "shop::Item.rest"),
    },
    "rs": {
        "atomic": (RUST_ITEM, "types::Item.sold"),
        "slice": (RUST_ITEM, "types::Item.flag"),
        "vector": (RUST_ITEM, "types::Item.price"),
        "option": (RUST_ITEM, "types::Item.price"),
    },
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @functools.cache
    def make(language, command):
        program = tmp_path_factory.mktemp("types") / "program"
        tool(*command.split(), "-g", PROGRAMS / f"types.{language}", "-o", program,
             cwd=program.parent)
        return program
    return make


# A constant in the index, which only an optimiser folds into the offset.
FOLDED = {"far_array": ("struct queues", "queues.out"),
          "later_global": ("float", "float"),
          "letter": ("struct tables", "tables.letters"),
          "top": ("struct stack", "stack.items.value"),
          "wider_element": ("struct tables", "tables.pairs.key")}


def touched(memlens, program):
    """A function also faults once or twice on its own code and constants."""
    dumps = memlens.dumps("run", *FAULTS, "-s", "sym,type,typeoff", "--", program)
    found = {row["keys"]["sym"].split(".")[0][6:]: (row["keys"]["data_type"],
                                                    row["keys"]["data_field"])
             for row in select(dumps) if row["keys"]["sym"].startswith("touch_")
             and row["samples"] >= PAGES // 4}
    for name in FOLDED if "either_array" in found else ():
        assert found.pop(name) in (FOLDED[name], (UNKNOWN, UNKNOWN)), name
    return found


@pytest.mark.parametrize("language, command", [
    ("c", "gcc -O2"), ("c", "clang -O2"), ("c", "gcc -O0"), ("c", "gcc -O2 -gsplit-dwarf"),
    ("c", "clang -O2 -gsplit-dwarf"), ("c", "gcc -O2 -gdwarf-4 -fno-pie -no-pie"),
    ("cpp", "g++ -O2 -gsplit-dwarf -fdebug-types-section"),
    ("cpp", "g++ -O2 -gsplit-dwarf -fdebug-types-section -gdwarf-4 -gz"),
    ("cpp", "g++ -O2"), ("cpp", "clang++ -std=c++17 -O2"), ("rs", "/usr/bin/rustc -O")])
def test_members_are_named_and_nothing_is_guessed(memlens, compiled, language, command):
    assert touched(memlens, compiled(language, command)) == EXPECTED[language]


TWINS = """struct order { long id, price; }; struct point { long x, y; };
    long price_of(struct order *order) { return order->price; }
    long y_of(struct point *point) { return point->y; }
    long id_of(struct order *order) { return order->id; }
    int main(void) { return 0; }"""


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_lend_each_other_no_types(memlens, tmp_path, linker):
    program = tmp_path / "program"
    tool("gcc", "-O2", "-g", "-ffunction-sections", "-fcf-protection=none", f"-fuse-ld={linker}",
         "-Wl,--icf=all", "-xc", "-", "-o", program, input=TWINS)
    at = addresses(program)
    assert at["price_of"] == at["y_of"]
    assert names(memlens, program, [at["y_of"], at["id_of"]], key="data_field") == [
        UNKNOWN, "order.id"]


def test_names_that_only_look_like_destructors_are_folded_too(memlens, tmp_path):
    program = tmp_path / "program"
    tool("clang++", "-O2", "-g", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", "-xc++",
         "-", "-o", program, input="int main() {}" + "".join(
             f"struct {name} {{ long a, b, get(); }}; long {name}::get() {{ return b; }}"
             for name in ("LED1", "LED2")))
    at = addresses(program)["_ZN4LED23getEv"]
    assert names(memlens, program, [at], key="data_field") == [UNKNOWN]


@pytest.mark.parametrize("language,linker,source,name", [
    ("c", "bfd", 'long cost_of(struct order *) __attribute__((alias("price_of")));', "cost_of"),
    ("c++", "lld", "struct cart { cart(order *); long sum; }; "
                   "cart::cart(order *order) : sum(order->price) {}", "_ZN4cartC1EP5order")])
def test_a_function_with_two_names_keeps_its_types(memlens, tmp_path, language, linker, source,
                                                   name):
    program = tmp_path / "program"
    tool("gcc", "-O2", "-g", "-fcf-protection=none", f"-fuse-ld={linker}", f"-x{language}", "-",
         "-o", program, input=TWINS + source)
    at = addresses(program)
    assert list(at.values()).count(at[name]) == 2
    assert names(memlens, program, [at[name]], key="data_field") == ["order.price"]


def test_separate_debug_file(memlens, compiled, tmp_path):
    program, debug = tmp_path / "program", tmp_path / "program.debug"
    tool("objcopy", "--only-keep-debug", compiled("c", "gcc -O2"), debug)
    tool("objcopy", "-g", f"--add-gnu-debuglink={debug}", compiled("c", "gcc -O2"), program)
    assert touched(memlens, program) == EXPECTED["c"]
    debug.unlink()
    assert set(touched(memlens, program).values()) == {(UNKNOWN, UNKNOWN)}


@pytest.mark.alone
def test_timer_names_a_chase_that_leaves_no_address(memlens, compiled):
    dumps = memlens.dumps("run", "--source", "timer", "--freq", "997", "--user", "-s",
                          "sym,data_field", "--", compiled("c", "gcc -O2"), "chase")
    named = total(select(dumps, sym="main", data_field="link.next"))
    assert named > 20 and total(select(dumps, sym="main", data_field=UNKNOWN)) < named / 10


@pytest.fixture
def recording(compiled, tmp_path):
    """order.price costs 600 in RAM and 100 in L1, order.note 200 and book.second 100."""
    program = compiled("c", "gcc -O2")

    def sample(function, pattern, source, weight):
        text = tool("objdump", "--no-show-raw-insn", f"--disassemble={function}", program)
        address = int(re.search(rf"^ +(\w+):\t.*{pattern}", text, re.M)[1], 16)
        return program, address, programs.LOADS, source, weight

    return programs.record(tmp_path / "perf.data", [
        sample("touch_argument", r"\(%rdi", RAM_LOAD, 600),
        sample("touch_global", r"xmm0,.*\(", L1_LOAD, 100),
        sample("touch_inner_array", r"movb", L1_LOAD, 200),
        sample("touch_loaded", r"\(%rdi", L1_LOAD, 100)])


def test_recording_without_data_addresses(memlens, recording):
    rows = select(memlens.dumps("report", "-s", "data_field", recording))
    assert {row["keys"]["data_field"]: row["cost"] for row in rows} == {
        "order.price": 700, "order.note": 200, "book.second": 100}


@pytest.mark.parametrize("arch, config, field", [
    ("x86_64", 0, "book.second"), ("x86_64", 1, "book.second"), ("x86_64", 2, "order.id"),
    ("aarch64", 0, "order.id")], ids=["cpu-clock", "task-clock", "faults", "arm"])
def test_a_recorded_timer_blames_the_instruction_before(memlens, compiled, tmp_path, arch, config,
                                                        field):
    """The sample is on the store to order.id, which follows the load of book.second."""
    program, event = compiled("c", "gcc -O2"), Event(type=1, config=config)
    text = tool("objdump", "--no-show-raw-insn", "--disassemble=touch_loaded", program)
    store = int(re.search(r"^ +(\w+):\tmovq", text, re.M)[1], 16)
    data = tmp_path / "perf.data"
    data.write_bytes(file_form([event], [event.mmap(str(program), programs.BASE, programs.BASE),
                                         event.sample(ip=programs.BASE + store)],
                               {6: string(arch)}))
    assert select(memlens.dumps("report", "-s", "data_field", data), data_field=field)
    offset = store - addresses(program)["touch_loaded"]
    assert select(memlens.dumps("report", "-s", "symoff", data), symoff=f"touch_loaded+{offset:#x}")


def test_layout_as_json(memlens, recording):
    layout = json.loads(memlens.run("annotate", "--type", "order", "--format", "json",
                                    recording).stdout)
    assert (layout["data_type"], layout["size"], layout["cost"]) == (ORDER, 4096, 900)
    assert [tuple(member[name] for name in ("name", "type", "offset", "size", "cacheline", "cost"))
            for member in layout["members"]] == [
        ("id", "long int", 0, 8, 0, 0), ("flag", "char", 8, 1, 0, 0),
        ("price", "double", 16, 8, 0, 700), ("note", "char[]", 24, 100, 0, 200),
        ("limits.low", "int", 124, 4, 1, 0), ("limits.high", "int", 128, 4, 2, 0),
        ("count", "long int", 136, 8, 2, 0), ("weight", "double", 136, 8, 2, 0),
        ("kind", "unsigned int", 144, 1, 2, 0), ("state", "unsigned int", 144, 1, 2, 0),
        ("rest", "char[]", 145, 3944, 2, 0), ("last", "int", 4092, 4, 63, 0)]
    assert [(hole["offset"], hole["size"]) for hole in layout["holes"]] == [
        (9, 7), (132, 4), (4089, 3)]
    assert layout["members"][2]["memory"]["ram"] == 600


def test_layout_as_text_while_sampling(memlens, compiled):
    text = memlens.run("annotate", "--type=Item", *FAULTS, "--", compiled("cpp", "g++ -O2")).stdout
    assert "struct shop::Item (4096 bytes) in program" in text
    assert re.findall(r"(\d+) +(\d+)  (\w+): ", text) == [
        ("0", "8", "references"), ("8", "8", "name"), ("16", "8", "sold"), ("24", "8", "price"),
        ("32", "4064", "rest")]
    assert re.search(r"% +64 .* name: char \*\n", text) and "(cache lines 0 to 63)" in text


def test_layout_of_a_rust_enum_has_its_tag_and_variants(memlens, compiled):
    layout = json.loads(memlens.run("annotate", "--type=Shape", "--format", "json", *FAULTS, "--",
                                    compiled("rs", "/usr/bin/rustc -O")).stdout)
    assert [(member["name"], member["offset"], member["samples"]) for member in layout["members"]
            ] == [("(tag)", 0, PAGES), ("Square.side", 4, 0), ("Line.length", 8, 0),
                  ("Square.area", 8, 0)]


def test_layout_marks_holes_and_cache_lines(memlens, recording):
    text = memlens.run("annotate", "--type", "struct order", recording).stdout
    assert re.search(r"flag: char\n +9 +7  \(hole\)\n +77\.78% .* 16 +8  price: double\n", text)
    assert re.search(r"limits.low: int\n +-+ cache line 2 starts at 128 -+\n.*limits.high", text)


@pytest.mark.parametrize("args, status, message", [
    ("--type ordre", 1, "no type 'ordre' has samples"),
    ("--type order --format csv", 2, "writes text or json"),
    ("--type order main", 2, "unexpected")])
def test_mistakes(memlens, recording, args, status, message):
    assert message in memlens.run("annotate", *args.split(), recording, status=status).stderr
