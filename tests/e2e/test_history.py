# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Logs read back: whole, torn, wrapped by other programs, and from several hosts."""
import bz2
import datetime
import gzip
import json
import lzma
import zlib

import pytest

from harness import ROOT, parse_dumps, select, total
from logs import dump, line, row, write_log
from perfdata import Event, file_form

FIXTURE = ROOT / "tests" / "fixtures" / "log-v1.json"
# Long enough for every runtime to split it.
LONG = line(dump(rows=[row(n + 1, comm="app", dso="app", sym=f"é{n}") for n in range(1200)]))


def summary(dumps):
    return [(item["event"], item["samples"], item["cost"], item["seconds"], item["host"])
            for item in dumps]


def test_version_1_stays_readable(memlens):
    logged = parse_dumps(FIXTURE.read_text())
    merged = memlens.dumps("report", "-s", "sym", FIXTURE)
    assert summary(merged) == [("cpu-clock", 3897, 3908726073, 13.098418, "[several]"),
                               ("page-faults", 16412, 16412, 0.695345, "[several]")]
    for item in merged:
        parts = [part for part in logged if part["event"] == item["event"]]
        for found in item["rows"]:
            rows = select(parts, **found["keys"])
            for field in ("samples", "period", "cost", "op.load", "op.store"):
                assert total([found], field) == total(rows, field)


def test_rows_regroup_by_logged_keys_and_host(memlens, tmp_path):
    rows = [row(30, comm="a", pid=1, sym="f"), row(20, "store", comm="b", pid=2, sym="f")]
    one = write_log(tmp_path / "1.json", dump(10, rows=rows, rest=row(5), lost=3),
                    dump(20, rows=rows))
    two = write_log(tmp_path / "2.json.gz", dump(20, host="web-2", rows=rows, lost=4))
    (merged,) = memlens.dumps("report", "-s", "sym", one, two)
    assert merged["rows"] == [{"keys": {"sym": "f"}, "samples": 150, "period": 150, "cost": 150,
                               "op": {"load": 90, "store": 60}}]
    assert (merged["rest"]["cost"], merged["lost"], merged["host"]) == (5, 7, "[several]")
    (merged,) = memlens.dumps("report", "-s", "host", one, two)
    assert {r["keys"]["host"]: r["cost"] for r in merged["rows"]} == {"web-1": 105, "web-2": 50}
    result = memlens.run("report", "-s", "pod", one, status=1)
    assert "'pod' was not logged" in result.stderr and "host,comm,pid,sym" in result.stderr


def test_without_sort_keys_the_logs_own_serve(memlens, tmp_path):
    path = write_log(tmp_path / "log", dump(10, rows=[], lost=2),
                     dump(20, rows=[row(4, pod="p", container="c", sym="f")]))
    (merged,) = memlens.dumps("report", path)
    assert list(merged["rows"][0]["keys"]) == ["pod", "container", "sym"]
    assert (merged["lost"], merged["seconds"]) == (2, 20)
    (merged,) = memlens.dumps("report", path, write_log(tmp_path / "other", dump(30)))
    assert [(r["keys"], r["cost"]) for r in merged["rows"]] == [({"sym": "f"}, 14)]


def test_seconds_count_shared_time_once(memlens, tmp_path):
    path = write_log(
        tmp_path / "log", dump(10), dump(20), dump(10, host="web-2"), dump(50, host="web-2"),
        dump(10, event="other"), *[dump(5, event="brief", seconds=0.25)] * 4)
    assert {item["event"]: item["seconds"] for item in memlens.dumps("report", path)} == {
        "cpu-clock": 30, "other": 10, "brief": 1}


def test_since_and_until(memlens, tmp_path):
    path = write_log(tmp_path / "log",
                     *(dump(10 * n, rows=[row(10**n, sym="f")]) for n in (1, 2, 3)))
    for args, cost in [
        (["--since=2026-01-05T14:00:15Z"], 1100),
        (["--since=2026-01-05T14:00:20Z"], 1000),
        (["--until=2026-01-05t14:00:20z"], 110),
        (["--since=2026-01-05T15:30:10.5+01:30", "--until=2026-01-05T09:00:25-05:00"], 100),
        (["--since=2026-01-05 16:00:15"], 1100),
        (["--since=2026-01-05", "--until=9999-12-31T00:00:00Z"], 1110),
    ]:
        assert total(memlens.dumps("report", *args, path, env={"TZ": "EET-2"}), "cost") == cost
    assert "none of the 3 dumps" in memlens.run("report", "--until=2001-01-01", path).stderr
    for wrong in ("yesterdays", "2pm", "2026-02-30", "2026", "2026-01-05T25:00:00Z"):
        assert "is not a time" in memlens.run("report", "--since", wrong, path, status=2).stderr
    assert "swap" in memlens.run("report", "--since=1h", "--until=2h", path, status=2).stderr


def test_relative_times(memlens, tmp_path):
    now = datetime.datetime.now(datetime.timezone.utc)
    path = write_log(tmp_path / "log", *(
        dump(time=(now - datetime.timedelta(hours=hours)).isoformat(), rows=[row(hours, sym="f")])
        for hours in (1, 3, 50)))
    assert total(memlens.dumps("report", "--since=2h", path)) == 1
    assert total(memlens.dumps("report", "--since=1d", "--until=2h ago", path)) == 3


def pieces(size, wrap):
    raw = LONG.replace("é", "e").rstrip("\n")
    return "".join(wrap(raw[at:at + size], at + size >= len(raw)) + "\n"
                   for at in range(0, len(raw), size)).encode()


STAMP = "2026-01-05T14:00:10.123456789Z"
WRAPPED = {
    "kubectl": f"[pod/a-1/memlens] {STAMP} {LONG}".encode(),
    "cri": pieces(16384, lambda text, last: f"{STAMP} stderr F memlens: hello\n"
                                            f"{STAMP} stdout {'F' if last else 'P'} {text}"),
    "docker": pieces(16384, lambda text, last: json.dumps({"log": text + "\n" * last,
                                                           "stream": "stdout"})),
    "journal": pieces(49152, lambda text, last: f"Jan 05 14:00:10 web-1 memlens[81]: {text}"),
    "journal-cat": pieces(49152, lambda text, last: text),
    "journal-json": pieces(49152, lambda text, last: json.dumps({"_PID": "8", "MESSAGE": text})),
    "journal-json-seq": pieces(49152, lambda text, last: "\x1e" + json.dumps(
        {"__CURSOR": "s=1", "_PID": "8", "MESSAGE": text})),
    "docker-stamps": b"".join(f"{STAMP} ".encode() + LONG.encode()[at:at + 16384]
                              for at in range(0, len(LONG.encode()), 16384)),
    "docker-stamps-shared": b"".join(
        f'{STAMP} memlens: a "notice\n{STAMP}   and {{more}}\n'.encode() * (at // 16384 % 3 == 1)
        + f"{STAMP} ".encode() + LONG.encode()[at:at + 16384]
        for at in range(0, len(LONG.encode()), 16384)),
    "docker-stamps-each": pieces(16384, lambda text, last: f"{STAMP} {text}" + (
        "" if last else f"{STAMP} memlens: a notice")),
    "journal-json-bytes": pieces(49152, lambda text, last: json.dumps(
        {"_PID": "8", "MESSAGE": text if last else list(text.encode())})),
    "journal-shared": pieces(49152, lambda text, last: "\n".join([
        f"Jan 05 14:00:10 web-1 memlens[81]: {text}", "Jan 05 14:00:10 web-1 cron[7]: hello",
        "Jan 05 14:00:10 web-2 memlens[81]: " + "x" * 49152, "Jan 05 14:00:11 web-1 kernel: oops",
        "Jan 05 14:00:11 web-1 memlens[81]: memlens: a notice", "     a second line"])),
    "journal-cat-shared": pieces(49152, lambda text, last: text + '\nhi "you\n{"a":{}}\n{\n}'),
    "journal-json-shared": pieces(49152, lambda text, last: "\n".join(
        json.dumps({"_PID": pid, "MESSAGE": said}) for pid, said in (("8", text), ("9", "hi")))),
    "journal-no-host": pieces(49152, lambda text, last: f"14:00:1{last:d} memlens[81]: {text}"),
    "journal-of-docker": pieces(16384, lambda text, last: f"Jan 05 14:00:10 web-1 c0de[5]: {text}"),
    "mixed": b'{"version":7,"msg":"hi"}\nx={y} \xff\n\n{a} ' + LONG.encode() + b"{\nbye\n",
    "windows": b"\xef\xbb\xbf" + LONG.replace("\n", "\r\n").encode(),
    "utf-16": LONG.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-gzip": gzip.compress(("\ufeff" + LONG).encode("utf-16-be")),
    "indented": json.dumps(json.loads(LONG), indent=2).encode() + b"\n",
    "array": json.dumps([json.loads(LONG)], indent=4).encode(),
    "many-objects": b"{}" * 100_000 + b"\n" + LONG.encode(),
    "sorted": json.dumps(json.loads(LONG), sort_keys=True).encode() + b"\n",
    "hole": bytes(100_000) + LONG.encode(),
    "no-newline": LONG.rstrip().encode(),
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_wrapping_changes_nothing(memlens, tmp_path, kind):
    (tmp_path / "log").write_bytes(WRAPPED[kind])
    with open(tmp_path / "log", "rb") as source:
        result = memlens.run("report", "--format=json", "--top=0", "-", stdin=source)
    (merged,) = parse_dumps(result.stdout.replace("é", "e"))
    assert merged["rows"][::-1] == json.loads(LONG.replace("é", "e"))["rows"]
    assert result.stderr == ""


def test_wrapped_copies_count_once(memlens, tmp_path):
    for kind, content in WRAPPED.items():
        (tmp_path / kind).write_bytes(content)
    result = memlens.run("report", "--format=json", tmp_path)
    # One dump has names with an accent, and one has them without.
    assert total(parse_dumps(result.stdout)) == 2 * json.loads(LONG)["samples"]
    assert f"repeats left out: {len(WRAPPED) - 2}\n" in result.stderr


def test_docker_may_spoil_a_character_that_it_splits(memlens, tmp_path):
    text = line(dump(rows=[row(7, sym="€" * 20_000)])).encode()
    (tmp_path / "log").write_text("".join(
        f"{STAMP} {text[at:at + 16384].decode(errors='replace')}"
        for at in range(0, len(text), 16384)))
    assert total(memlens.dumps("report", tmp_path / "log")) == 7


def test_two_agents_may_alternate_in_the_journal(memlens, tmp_path):
    one, two = (pieces(49152, lambda text, last: f"Jan 05 14:00:10 web-1 memlens[{pid}]: {text}")
                .replace(b"cpu-clock", b"event-%03d" % pid).splitlines(True) for pid in (1, 2))
    (tmp_path / "log").write_bytes(b"".join(a + b for a, b in zip(one, two)))
    assert [item["samples"] for item in memlens.dumps("report", tmp_path / "log")] == [720600] * 2


def test_a_torn_dump_in_the_bare_journal_costs_only_itself(memlens, tmp_path):
    whole = WRAPPED["journal-cat"]
    (tmp_path / "log").write_bytes(whole[:49153] + line(dump()).encode() + whole)
    result = memlens.run("report", "--format=json", tmp_path / "log")
    assert total(parse_dumps(result.stdout)) == 720610 and "torn" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_8_behind_utf_16_is_read(memlens, tmp_path, encoding):
    first = ("\ufeff" + line(dump(10))).encode(encoding)
    # The join falls on either side of the end of a read.
    for size in (len(first), *range(65_520, 65_540, 2)):
        padding = "\n".encode(encoding) * ((size - len(first)) // 2)
        (tmp_path / "log").write_bytes(first + padding + (line(dump(20)) + LONG).encode())
        assert total(memlens.dumps("report", tmp_path / "log")) == 720620


def test_a_tear_anywhere_costs_one_dump(memlens, tmp_path):
    whole, path = line(dump()), tmp_path / "log"
    cuts = range(2, len(whole) - 1)
    for kind, torn in {"line": lambda cut: whole[:cut] + "\n", "run-on": lambda cut: whole[:cut],
                       "tail": lambda cut: whole[cut:]}.items():
        path.write_text("".join(torn(cut) + line(dump(host=f"{cut}")) for cut in cuts) + whole[:50])
        result = memlens.run("report", "--format=json", path)
        assert total(parse_dumps(result.stdout)) == 10 * len(cuts), kind
        assert "log, line 1: skipped a torn dump" in result.stderr


def test_members_behind_a_torn_one_are_found(memlens, tmp_path):
    whole, path = gzip.compress(line(dump()).encode()), tmp_path / "log.gz"
    for level in (0, 6):
        victim = gzip.compress(LONG.replace("cpu-clock", "victim").encode(), level)
        cuts = [*range(1, 40), *range(40, len(victim), len(victim) // 12)]
        path.write_bytes(whole + b"".join(
            victim[:cut] + gzip.compress(line(dump(host=f"{cut}")).encode()) for cut in cuts))
        result = memlens.run("report", "--format=json", path)
        assert summary(parse_dumps(result.stdout))[0][:2] == ("cpu-clock", 10 * (len(cuts) + 1))
        assert "torn" in result.stderr


def test_plain_text_may_follow_gzip(memlens, tmp_path):
    texts, path = [line(dump(second)).encode() for second in range(4)], tmp_path / "log.gz"
    for plain in (texts[1], b"\xef\xbb\xbf" + texts[1] + b"a note\r\n" * 20_000):
        path.write_bytes(gzip.compress(texts[0]) + plain + gzip.compress(texts[2]) + texts[3])
        result = memlens.run("report", "--format=json", path)
        assert (total(parse_dumps(result.stdout)), result.stderr) == (40, "")
    for damage in (gzip.compress(texts[1])[:60], bytes(100)):
        path.write_bytes(gzip.compress(texts[0]) + damage + texts[2] + texts[3])
        result = memlens.run("report", "--format=json", path)
        assert total(parse_dumps(result.stdout)) == 30 and "torn or damaged" in result.stderr


@pytest.mark.parametrize("pack, remedy", [
    (gzip.compress, "zcat -f"), (lzma.compress, "xzcat"), (bz2.compress, "bzcat"),
    (lambda text: b"\x28\xb5\x2f\xfd", "zstdcat"),
    (lambda text: text.decode().encode("utf-16"), "UTF-16"),
    (lambda text: file_form([Event()], [Event().sample()]), "perf.data")])
def test_another_format_behind_text_is_not_lost_in_silence(memlens, tmp_path, pack, remedy):
    text = "\ufeff" + line(dump()) * 20
    for encoding in ["utf-8"] + ["utf-16-le", "utf-16-be"] * (remedy != "UTF-16"):
        (tmp_path / "log").write_bytes(text.encode(encoding) + pack(line(dump()).encode()))
        assert remedy in memlens.run("report", tmp_path / "log").stderr, encoding


def test_utf_16_files_may_be_joined(memlens, tmp_path):
    (tmp_path / "log").write_bytes(b"".join(
        (line(dump(n)) + "\n" * n).encode("utf-16") for n in range(6)))
    assert total(memlens.dumps("report", tmp_path / "log")) == 60


def test_messages_that_journalctl_left_out_are_missed_aloud(memlens, tmp_path):
    path = tmp_path / "log"
    write_log(path, {"__CURSOR": "s=1", "MESSAGE": None})
    assert "-o json --all" in memlens.run("report", path, status=1).stderr
    path.write_text(json.dumps({"__CURSOR": "s=1", "MESSAGE": line(dump())}, indent=8))
    assert "-o json --all" in memlens.run("report", path, status=1).stderr
    write_log(path, *({"__CURSOR": "s=1", "MESSAGE": said} for said in (line(dump()), None)))
    assert "-o json --all" in memlens.run("report", path).stderr


def test_a_member_still_being_written(memlens, tmp_path):
    def unfinished(second):
        packer = zlib.compressobj(wbits=31)
        text = line(dump(second)) + line(dump(second + 1))
        return packer.compress(text.encode()) + packer.flush(zlib.Z_SYNC_FLUSH)

    path = tmp_path / "log.gz"
    path.write_bytes(unfinished(10))
    result = memlens.run("report", "--format=json", path)
    assert (total(parse_dumps(result.stdout)), result.stderr) == (20, "")
    path.write_bytes(unfinished(10) + unfinished(20) + unfinished(30))
    assert total(memlens.dumps("report", path)) == 60


@pytest.mark.parametrize("flaw", [
    {"cost": 9}, {"samples": -1}, {"rows": 3}, {"time": "noon"}, {"seconds": "ten"}, {"event": 1},
    {"seconds": None}, {"version": "1"}, {"rows": [row(5, sym="f", pid=1), row(5, sym="f")]},
    {"rows": [row(10, pid="one")]}, {"rows": [{**row(10, sym="f"), "op": {"load": 11}}]}])
def test_a_dump_that_contradicts_itself_is_skipped(memlens, tmp_path, flaw):
    result = memlens.run("report", "--format=json",
                         write_log(tmp_path / "log", dump(), {**dump(), **flaw}))
    assert total(parse_dumps(result.stdout)) == 10
    assert "line 2: skipped a damaged dump" in result.stderr


def test_other_files_are_refused_by_cause(memlens, tmp_path):
    path = tmp_path / "log"
    for content, cause in [
        (line(dump(version=2)), "format version 2, which is newer"),
        ('{"version":3,"layout":"new"}', "format version 3, which is newer"),
        (memlens.run("report", FIXTURE).stdout, "--format json"),
        (memlens.run("report", "--format=csv", FIXTURE).stdout, "CSV"),
        (memlens.run("diff", "--format=json", FIXTURE, FIXTURE).stdout, "output of `memlens diff`"),
        ("hello\n", "neither"), ("", "empty"), (line(dump())[:99], "torn"),
    ]:
        path.write_text(content)
        assert cause in memlens.run("report", path, status=1).stderr
    assert "No such file" in memlens.run("report", tmp_path / "none", status=1).stderr
    assert "no whole dump" in memlens.run("report", tmp_path, status=1).stderr
    path.write_text("")
    assert memlens.dumps("report", path, FIXTURE)


def test_the_output_never_replaces_an_input(memlens, tmp_path):
    path = write_log(tmp_path / "log", dump())
    (tmp_path / "link").symlink_to(path)
    for command in ("report", "diff"):
        result = memlens.run(command, "-o", tmp_path / "link", FIXTURE, path, status=2)
        assert "is an input" in result.stderr
    assert path.read_text() == line(dump())


def test_costs_in_different_units_never_mix_unnoticed(memlens, tmp_path):
    timed, counted = (write_log(tmp_path / str(weighted), dump(weighted=weighted))
                      for weighted in (True, False))
    for pair in ((timed, counted), (counted, timed)):
        assert "do not add up" in memlens.run("report", *pair).stderr
        assert "cannot be compared" in memlens.run("diff", *pair, status=1).stderr
    assert "latency weights" in memlens.run("report", "--weight=count", timed, status=1).stderr
    assert memlens.run("report", "--weight=count", counted).stderr == ""


def test_edited_names_stay_text(memlens, tmp_path):
    path = write_log(tmp_path / "log", dump(host="\x1b[2J", event="\x1b[2J",
                                            rows=[row(1, sym="\x1b[2J\n a\\x07")]))
    assert "\x1b" not in memlens.run("report", "-s", "host,sym", path).stdout
    assert select(memlens.dumps("report", path), sym="\\x1b[2J\\x0a a\\x07")


@pytest.mark.parametrize("view", [["-H", "-s", "comm,sym"], ["-g"], ["-s", "cacheline,sym"],
                                  ["--contention"], ["-m", "avg_latency", "-s", "mem,pid"]])
def test_a_view_survives_a_trip_through_a_log(memlens, data, tmp_path, view):
    source = data / ("formats/old-3.8-callgraph.perf.data" if "-g" in view
                     else "recordings/intel-coffeelake-perfmem.perf.data")
    memlens.run("report", "--format=json", "--top=0", *view, "-o", tmp_path / "log.gz", source)
    direct = memlens.dumps("report", *view, source)
    assert direct and memlens.dumps("report", *view, tmp_path / "log.gz") == direct


def test_what_a_level_cut_stays_with_its_parent(memlens, tmp_path):
    parent = {**row(10, comm="a"), "children": [row(7, comm="a", sym="f")], "rest": row(3)}
    path = write_log(tmp_path / "log", dump(rows=[parent]))
    assert total(select(memlens.dumps("report", "-s", "comm", path), comm="a")) == 10
    (merged,) = memlens.dumps("report", "-s", "sym", path)
    assert (total(merged["rows"]), merged["rest"]["samples"]) == (7, 3)
