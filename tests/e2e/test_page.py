# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""--format html, as a reader sees it in Chromium."""
import contextlib
import json
import re

import pytest

from browser import SHIFT, Browser
from harness import Memlens, workload
from logs import dump, write_log
from perfdata import file_form
from test_contention import c2c_recording

PERIOD = 10**7  # so 6,000 samples in a minute are one core
HOSTILE = ("</script><img src=x onerror=alert(1)><!--<script>", "\"'><svg onload=alert(1)>&amp;",
           "__proto__")


@pytest.fixture(scope="module")
def chromium():
    with contextlib.closing(Browser()) as running:
        yield running


@pytest.fixture
def browser(chromium):
    yield chromium
    assert not chromium.complaints()


def write_page(memlens, path, command, *args):
    memlens.run(command, "--format", "html", "-o", path, *args)
    return path


def data_of(page, kind="profile"):
    return [json.loads(text) for text in re.findall(
        rf'<script type="application/json" class="{kind}">(.*?)</script>', page.read_text())]


def tally(samples, ram=0):
    cost = samples * PERIOD
    return {"samples": samples, "period": cost, "cost": cost,
            "level": {"ram": ram * PERIOD, "cache": cost - ram * PERIOD}}


def function(cgroup, sym, samples, ram=0, caller="main"):
    return {"keys": {"cgroup": cgroup, "sym": sym}, **tally(samples, ram),
            "stacks": [{"frames": [sym, caller], **tally(samples, ram)}]}


def minute(n, rows, cut=0, **fields):
    """--top has cut so many samples of the first row's cgroup."""
    sums = {rows[0]["keys"]["cgroup"]: [cut, 0]}
    for row in rows:
        own = sums.setdefault(row["keys"]["cgroup"], [0, 0])
        own[:] = own[0] + row["samples"], own[1] + row["level"]["ram"] // PERIOD
    return {**dump(rows=rows), "time": f"2026-01-05T14:{n + 1:02}:00Z", "seconds": 60.0,
            "measured": ["level"], **tally(*map(sum, zip(*sums.values()))), "rest": tally(cut),
            "workloads": [{"keys": {"cgroup": name, "container": "[none]", "pod": "[none]"},
                           **tally(*own), "usage": {}} for name, own in sums.items()], **fields}


def incident(folder):
    """From 14:05, find takes four times as long, and waits for RAM."""
    return write_log(folder / "log", *(minute(n, [
        function("/shop", "find", *((600, 0) if n < 5 else (2400, 2400))),
        function("/shop", "sign", 900), function("/db", "scan", 3000, 300, "query")], cut=300)
        for n in range(10)))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    return write_page(Memlens("plain"), folder / "page.html", "report", incident(folder))


def rows(browser, table="rows"):
    return browser.each(f"#{table}-table :is(tbody, tfoot) tr",
                        "[...node.cells].map(cell => cell.textContent)")


def symbols(browser, table="rows"):
    return browser.each(f"#{table}-table tbody .key-sym")


def frames(browser):
    return dict(label.rsplit(": ", 1) for label in browser.each(".frame", "node.ariaLabel"))


def tab_to(browser, id):
    for _ in range(40):
        browser.press("Tab")
        if browser.value("document.activeElement.id") == id:
            return
    pytest.fail(f"Tab does not reach {id}")


def test_every_panel_has_the_numbers_of_the_log(browser, page):
    browser.open(page)
    assert "web-1 · 2026-01-05 14:00 to 14:10 UTC" in browser.value("document.title")
    assert browser.each("#figures b") == ["0.95", "26%", "57,000", "10 min"]
    # The shop's lane includes what --top cut.
    assert browser.each(".lane") == ["Everything0.95 cores · RAM 26%", "/db0.50 cores · RAM 10%",
                                     "/shop0.45 cores · RAM 44%"]
    assert [row[:4] for row in rows(browser)] == [
        ["52.6%", "0.50", "/db", "scan"], ["26.3%", "0.25", "/shop", "find"],
        ["15.8%", "0.15", "/shop", "sign"], ["5.3%", "0.050", "[rest]", ""]]
    assert browser.each("#rows .bar", "node.ariaLabel")[1] == "Cache 20.0%, RAM 80.0%"
    assert frames(browser)["main"] == "42.1% of all, 0.40 cores, RAM 50%"
    assert browser.each("#chart svg > g:nth-child(3) .is-ram",
                        "Math.round(10 * node.getBBox().height / "
                        "node.parentNode.querySelector('line').y1.baseVal.value)") == [7]
    assert browser.each("#cuts") == [""] and "Michael Bostock" in browser.each("footer")[0]


def test_a_range_and_a_workload_narrow_the_rest(browser, page):
    browser.open(page)
    browser.drag(".brush .background", 0.55, 0.99)
    assert browser.each("#figures b") == ["1.10", "41%", "33,000", "5 min"]
    browser.click("#lane-2")
    narrowed = [["66.7%", "0.40", "/shop", "find"], ["25.0%", "0.15", "/shop", "sign"],
                ["8.3%", "0.050", "[rest]", ""]]
    assert [row[:4] for row in rows(browser)] == narrowed
    assert frames(browser)["find"].endswith("RAM 100%") and "scan" not in frames(browser)
    browser.open(page, browser.value("location.hash"))
    assert [row[:4] for row in rows(browser)] == narrowed
    browser.open(page, "#from=99&to=x&shown=7&lanes=none&lane=none")
    assert "No row has samples" in browser.each("#rows")[0]


def test_by_keyboard(browser, page):
    browser.open(page)
    tab_to(browser, "lane-2")
    browser.press("Enter", "Tab", "End", "ArrowLeft")
    browser.press("ArrowRight", modifiers=SHIFT)
    assert browser.each("#figures b") == ["0.60", "67%", "7,200", "2 min"]
    browser.press("Escape")
    tab_to(browser, "rows-sort-3")
    browser.press("Enter")
    assert symbols(browser) == ["find", "scan", "sign"]
    browser.press(" ")
    assert symbols(browser) == ["sign", "scan", "find"]
    tab_to(browser, "frame")
    browser.press("ArrowDown", "ArrowRight", "Enter")
    assert list(frames(browser)) == ["all", "/shop", "main", "find", "sign"]
    browser.press("/", *"FI")
    assert symbols(browser) == browser.each(".frame.found") == ["find"]


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    return sum(weight * (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055)**2.4)
               for weight, part in zip((0.2126, 0.7152, 0.0722), parts))


def contrast(*colours):
    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_differ_in_lightness(browser, page, scheme):
    """So they can be told apart whichever hues a reader confuses. WCAG asks 4.5 of text."""
    def colours(selector):
        return browser.each(selector, "['color', 'backgroundColor']"
                                      ".map(name => getComputedStyle(node)[name])")

    browser.open(page, scheme=scheme)
    assert (luminance(colours("body")[0][1]) < 0.1) == (scheme == "dark")
    assert min(contrast(*pair) for pair in colours("section, .bar span, .frame")) >= 4.5
    assert contrast(colours(".bar .is-ram")[0][1], colours(".bar .is-cache")[0][1]) > 2


def test_accesses_that_were_not_probed_have_no_ram_share(browser, tmp_path):
    def row(name, **level):
        cost = {"level": {bucket: samples * PERIOD for bucket, samples in level.items()}}
        return {"keys": {"sym": name}, **tally(100), **cost}
    log = write_log(tmp_path / "log", dump(measured=["level"], rows=[
        row("unprobed", none=80, other=20), row("cached", none=80, cache=15, other=5),
        row("computes", none=100)]))
    browser.open(write_page(Memlens("plain"), tmp_path / "page.html", "report", log))
    assert [frames(browser)[name].split("RAM ")[1] for name in (
        "unprobed", "cached", "computes")] == ["not known", "0%", "0%"]


def test_hostile_names_stay_text(memlens, browser, tmp_path):
    log = write_log(tmp_path / "log", *(minute(
        n, [function(name, name, 900 - i, caller=name) for i, name in enumerate(HOSTILE)],
        host=HOSTILE[0], event=HOSTILE[1]) for n in range(2)))
    browser.open(write_page(memlens, tmp_path / "page.html", "diff", log, log))
    assert symbols(browser) == symbols(browser, "changes") == list(HOSTILE)
    assert browser.each(".lane b")[1:] == list(HOSTILE) and set(HOSTILE) < set(frames(browser))
    browser.click("#lane-1")
    assert symbols(browser) == [HOSTILE[0]] and HOSTILE[0] in browser.value("document.title")
    assert not browser.each("img, [onload]")


def test_an_alert_is_a_complaint_and_no_hang(chromium, tmp_path):
    (tmp_path / "page.html").write_text("<script>alert('loading')</script>")
    chromium.open(tmp_path / "page.html")
    chromium.value("alert('later')")
    assert [dialog["message"] for dialog in chromium.complaints()] == ["loading", "later"]


def test_the_policy_stops_markup_that_gets_in(chromium, page, tmp_path):
    forged = tmp_path / "forged.html"
    forged.write_text(page.read_text() + "<script>window.ran = true</script><img src=forged.html>")
    chromium.open(forged)
    assert symbols(chromium) and not chromium.value("window.ran")
    assert [entry["entry"]["source"] for entry in chromium.seen("Log.entryAdded")] == [
        "security", "security"]


def test_diff_ranks_noise_last(memlens, browser, tmp_path):
    log = write_log(tmp_path / "log", *(minute(n, [
        function("/db", "steady", 90_000 + 300 * n),
        function("/shop", "grew", 20 + 180 * n, 120 * n)])
        for n in range(2)))
    browser.open(write_page(memlens, tmp_path / "page.html", "diff", log,
                            "--before=..2026-01-05T14:01:00Z", "--after=2026-01-05T14:01:00Z.."))
    assert [row[:1] + row[2:9] for row in rows(browser, "changes")[:2]] == [
        ["+0.030", "+900.0%", "changed", "0.0033", "0.033", "+0.020", "/shop", "grew"],
        ["+0.050", "+0.3%", "may be noise", "15.0", "15.1", "0", "/db", "steady"]]
    assert "90,500" in browser.each("#figures b")
    tab_to(browser, "shown")
    browser.press("ArrowUp")
    assert "90,020" in browser.each("#figures b")
    browser.click("#lane-1")
    assert symbols(browser, "changes") == ["steady"]


def test_it_says_what_it_cut(browser, tmp_path):
    many = [{"keys": {"cgroup": "/a", "sym": f"{n:0900}"}, **tally(10)} for n in range(3000)]
    log = write_log(tmp_path / "log", minute(0, many))
    browser.open(write_page(Memlens("plain"), tmp_path / "page.html", "report", log))
    cut, share = re.search(r"(\d+) rows with (\S+) of", browser.each("#cuts")[0]).groups()
    assert f"15 of {3000 - int(cut):,} rows" in browser.each("#rows")[0]
    assert (rows(browser)[-1][0], rows(browser)[-1][-1]) == (share, f"{10 * int(cut):,}")


@pytest.mark.parametrize("args", [[], ["-s", "time"], ["-s", "pod"], ["--where", "sym=find"],
                                  ["--time-quantum", "1ms"], ["--top", 1]])
def test_totals_are_those_of_json(memlens, tmp_path, args):
    logs = [incident(tmp_path)]
    if "pod" not in args:
        logs.append(write_log(tmp_path / "old", dump(host="web-2", measured=["level"])))
    profile, = data_of(write_page(memlens, tmp_path / "page.html", "report", *args, *logs))
    samples = sum(sum(series["cells"][1::4 + len(series["columns"])])
                  for series in profile["totals"]["series"])
    keys = ["-s", "time"] * ("--time-quantum" in args)  # only a page has it unasked
    assert samples == memlens.dumps("report", *keys, *args, *logs)[0]["samples"] > 0


def test_no_samples(memlens, browser, tmp_path):
    browser.open(write_page(memlens, tmp_path / "page.html", "report", "--where", "sym=none",
                            incident(tmp_path)))
    assert "no samples" in browser.each("main")[0]


def test_contended_lines_of_a_recording(memlens, browser, tmp_path):
    recording = tmp_path / "perf.data"
    recording.write_bytes(c2c_recording(file_form))
    browser.open(write_page(memlens, tmp_path / "page.html", "report", "--contention", recording))
    assert browser.each("#lines h3 :is(.tag, code)") == [
        "False sharing", "0x8000 pid 7", "True sharing", "0x8040 pid 7",
        "False sharing", "0x8080 pid 7"]
    assert [row[:2] for row in rows(browser, "line-0")] == [["60.0%", "0"], ["40.0%", "8"]]
    assert len(browser.each("#shown option")) == 2


def test_lines_that_were_not_logged_are_not_called_uncontended(browser, tmp_path):
    line = {"keys": {"cgroup": "/a", "cacheline": "0x40"}, **tally(30), "sharing": "none"}
    log = write_log(tmp_path / "log", minute(0, [line], cut=10))
    browser.open(write_page(Memlens("plain"), tmp_path / "page.html", "report", log))
    assert "25.0% is in accesses that could not be judged" in browser.each("#lines")[0]


@pytest.mark.alone
def test_a_run_has_stacks_and_layouts(memlens, browser, tmp_path):
    browser.open(write_page(memlens, tmp_path / "page.html", "run", "--source", "timer", "--user",
                            "--interval", "200ms", "--", workload("sessions"), 0.4))
    assert "find_session" in symbols(browser) and {"main", "find_session"} < set(frames(browser))
    assert browser.each("#fields h3 code")[0] == "struct session"
    assert [row[1:4] for row in rows(browser, "type-0")] == [
        ["0", "8", "id"], ["8", "8", "next"], ["16", "8", "secret"], ["24", "104", "user"]]
