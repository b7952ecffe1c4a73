# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""memlens top, driven through a tmux server of the test's own."""
import contextlib
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import tempfile
import termios
import time

import pytest

import logs
from harness import SANITIZER_ENV, wait_for, workload
from perfdata import L1_LOAD, Event, file_form
from programs import FIELDS, L1_STORE, LOADS, record, record_sessions

HITM = 0x10 << 19
COLOR = re.compile(r"\x1b\[(\d+;)*[34][0-7]m")


class Screen:
    def __init__(self, memlens, folder):
        self.memlens, self.folder = memlens, folder

    def tmux(self, *args, check=True):
        env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", **SANITIZER_ENV}
        return subprocess.run(["tmux", "-S", f"{self.folder}/socket", "-f", "/dev/null",
                               *map(str, args)], env=env, check=check, capture_output=True,
                              text=True).stdout

    def start(self, *args, columns=80, lines=24, env=(), redirect=""):
        """The shell around top says how it ended, and whether the terminal's modes are back."""
        top = shlex.join(map(str, ["sh", "-c", f'echo $$ >{self.folder}/pid; exec "$@"', "sh",
                                   "env", *env, self.memlens.path, "top", *args]))
        self.tmux("new-session", "-d", "-x", columns, "-y", lines,
                  f'trap : INT; ulimit -c 0; modes=$(stty -g); {top} {redirect}; status=$?; '
                  '[ "$modes" = "$(stty -g)" ] && echo "restored, status $status."; exec cat')

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def until(self, pattern, without=None):
        """Returns the screen, once the pattern is on it and the text `without` is not."""
        def check():
            self.seen = self.text()
            return re.search(pattern, self.seen, re.M) and not (without and without in self.seen)

        try:
            wait_for(check, pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.seen}") from None
        return self.seen

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def pid(self):
        with open(f"{self.folder}/pid") as file:
            return int(file.read())

    def ended(self, status):
        text = self.until(r"restored, status \d+\.")
        assert f"status {status}." in text, text
        assert self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}"
                         ) == "010\n"
        return text


@pytest.fixture
def screen(memlens):
    # Not tmp_path, which can be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        screen = Screen(memlens, folder)
        yield screen
        # Not by a hang-up; see test_it_ends_when_the_terminal_goes.
        for shell in screen.tmux("list-panes", "-a", "-F", "#{pane_pid}", check=False).split():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(int(shell), signal.SIGKILL)
        screen.tmux("kill-server", check=False)


@pytest.fixture
def recording(tmp_path):
    return record_sessions(tmp_path / "perf.data")


def test_bars_at_80_columns_become_numbers_on_a_wide_screen(screen, recording):
    screen.start(recording)
    screen.until(r"80\.00% +6 L+ 1+\.+ R+\.+ sessions sessions +find_session$")
    screen.until(r"R RAM 75\.0%")
    assert COLOR.search(screen.text("-e"))
    screen.tmux("resize-window", "-x", 160, "-y", 30)
    screen.until(r"80\.00% +6 +100\.0% +25\.0% +75\.0% .* find_session$")
    screen.press("b").until(r" R{15}\.{5} ")
    for columns, lines in ((2, 1), (20, 4), (80, 24)):
        screen.tmux("resize-window", "-x", columns, "-y", lines)
    screen.until(r"find_session$(.|\n)*q quit$")
    screen.press("q").ended(0)


def test_names_stay_in_sight_among_many_columns(screen, recording):
    screen.start(recording, "-H", "-s", "comm,sym", "-m", "Shares")
    screen.until(r"dram_share(.|\n)*80\.00%.* find_session$(.|\n)*more columns: Right",
                 without="Samples")
    screen.press(*["Right"] * 12)
    screen.until(r"memory_bound(.|\n)* find_session$", without="more columns")


def test_a_long_event_name_does_not_hide_the_losses(screen, data):
    screen.start(data / "recordings/intel-skylake-sp-loadlat-weightstruct.perf.data")
    screen.until(r" 0\slost(.|\n)*unnamed")


def test_no_color(screen, recording):
    screen.start(recording, env=["NO_COLOR=1"])
    screen.until(r"R+\.+ .*find_session")
    assert not COLOR.search(screen.text("-e"))


def test_sort_filter_groups_events_and_help(screen, recording):
    screen.start(recording, "-m", "avg_latency", columns=160)
    screen.until(r"133\.33 .*find_session\n.*sign_reply")
    screen.press(">").until(r"sign_reply\n.*find_session(.|\n)*sort: Samples")
    screen.press(">").until(r"find_session\n.*sign_reply(.|\n)*sort: cost in op\.load")
    screen.press("<", "<").until(r"find_session\n.*sign_reply(.|\n)*sort: Overhead")
    screen.press("3").until("no memory", without="RAM")
    screen.press("3").until("RAM")
    screen.press("/", "SIGNx", "BSpace", "Enter")
    screen.until(r"sign_reply\n *80\.00%.*\[rest\](.|\n)*filter: SIGN ", without="find_session")
    screen.press("Escape").until("find_session")
    screen.press("Tab").until(r"event mem-stores: 2 samples(.|\n)*event 2/2")
    screen.press("?").until("zero all counts")
    screen.press("q", "z").until("nothing to pause or zero")
    screen.press("q").ended(0)


def owners_log(path):
    """The costliest function is mostly thread 12's, and most cost is outside the container."""
    rows = [logs.row(cost, comm="app", dso="app", sym=sym, pid=tid // 10 * 10, tid=tid,
                     container=container, cgroup=cgroup)
            for cost, sym, tid, container, cgroup in (
                (30, "parse", 12, "w*", "/k/web"), (10, "parse", 11, "w*", "/k/web"),
                (10, "reply", 11, "w*", "/k/web"), (20, "parse", 21, "[none]", "/db"),
                (25, "flush", 21, "[none]", "/db"), (5, "rotate", 31, "web", "/k/other"))]
    return write_log(path, rows)


def test_zoom_and_where(screen, tmp_path):
    screen.start(owners_log(tmp_path / "log"), columns=120)
    screen.until(r"60\.00% .* parse$")
    screen.press("P").until(r"80\.00% .* parse\n *20\.00% .* reply$(.|\n)*50\.0% of all: pid=10 ")
    screen.press("T").until(r"100\.00% .* parse$(.|\n)*30\.0% of all: pid=10  tid=12 ")
    screen.press("Escape").until(r"reply$", without="tid=")
    screen.press("Escape").until(r"60\.00% .* parse$")
    screen.press("C").until(r"50\.0% of all: container=w\* ", without="rotate")
    screen.press("Escape").until("flush")
    screen.press("Down", "C").until(r"45\.0% of all: cgroup=/db ")
    screen.press("w", "sym!=fl*", "Enter").until(r"100\.00% .* parse$", without="flush")
    screen.press("w", "pod=a", "Enter").until("lack the key pod")
    screen.press("w", "pdi=1", "Enter").until("unknown key 'pdi'")
    screen.press("q").ended(0)


def test_regrouping(screen, tmp_path):
    screen.start(owners_log(tmp_path / "log"), "-F", "overhead,period", "-s", "comm,dso,sym",
                 columns=120)
    screen.until("parse")
    screen.press("r").until(r"Period +Command +Pid\n *50\.00% .* app +10\n *45\.00% .* 20$")
    screen.press("r").until(r"Tid\n *45\.00% .* 21$")
    screen.press("r").until(r"50\.00% .* /k/web$")
    screen.press("Down", "C").until(r"flush\n.* parse$(.|\n)*cgroup=/db")
    screen.press("Escape").until("reply")
    screen.press("R", "sym", "Enter", "R", "+tid", "Enter", "H")
    screen.until(r"60\.00% .* - parse\n *30\.00% .* 12$")
    screen.press("R", "srcline", "Enter").until("lack the key srcline")
    screen.press("R", "samples", "Enter").until("Only keys make rows")
    screen.press("R", "Enter").until(r"Command +Shared Object +Symbol")
    screen.press("q").ended(0)


def test_logs_with_fewer_keys_can_follow(screen, tmp_path):
    owners_log(tmp_path / "a.json")
    logs.write_log(tmp_path / "b.json", logs.dump(20, [logs.row(100, comm="app", dso="app",
                                                                sym="parse", pid=10)]))
    screen.start(tmp_path)
    screen.until(r"80\.00% .* parse$")
    screen.press("T").until("lack the key tid")
    screen.press("P").until(r"75\.0% of all: pid=10")


def test_live_zoom_keeps_annotation(screen):
    screen.start("--source", "timer", "--interval", "0.1", "--", workload("patterns"), "locked", 60)
    screen.until("locked_adds")
    screen.press("/", "locked_adds", "Enter", "T").until(r"of all: tid=\d+")
    screen.press("Enter").until(r"\d%.* lock ")
    screen.press("C-c").until("restored")


def test_many_threads_cost_the_thread_key_and_no_samples(screen):
    program = ("import mmap, threading, time\n"
               "def touch(): mmap.mmap(-1, 4096)[0] = 1\n"
               "for _ in range(4500): t = threading.Thread(target=touch); t.start(); t.join()\n"
               "open('/proc/self/comm', 'w').write('done'); touch(); time.sleep(60)")
    screen.start("--source", "faults", "--period", 1, "--max-cpu", 0, "--decay", 1, "--interval",
                 "0.1", "-s", "comm", "--", "/usr/bin/python3", "-c", program, columns=160)
    assert not re.search("evicted|overflow", screen.until(" done$"))
    screen.press("T").until("lack the key tid")
    screen.press("P").until("of all: pid=")


def test_folding(screen, recording):
    screen.start(recording, "-H", "-s", "comm,sym")
    screen.until(r"100\.00%.* - sessions\n.*80\.00%.* find_session")
    screen.press("Space").until(r"\+ sessions", without="find_session")
    screen.press("+").until("find_session")
    screen.press("Down", "-").until(r"\+ sessions")


def test_scrolling_both_ways(screen, tmp_path):
    samples = [(tmp_path / f"{'long' * 25}-{i}", 16, LOADS, L1_LOAD, 100 - i) for i in range(60)]
    screen.start(record(tmp_path / "perf.data", samples), "-F", "cost,dso")
    screen.until(r"^ *100 +long", without=" 41 ")
    screen.press("End").until(r"^ *41 +long", without=" 100  long")
    screen.press(*["Right"] * 6).until(r"long-59$")
    screen.press(*["PPage"] * 4).until(r"long-0$")
    screen.press(*["Left"] * 6).until(r"^ *100 +long")


def test_enter_annotates(screen, recording):
    screen.start(recording, lines=40)
    screen.until("find_session")
    screen.press("Enter").until(r"find_session in sessions: 6 samples(.|\n)*75\.00% .*300\.00")
    screen.until(r"R RAM 100\.0%")
    screen.press("n").until(r"1 L1 100\.0%")
    screen.press("q", "Down", "Enter").until("sign_reply in sessions")
    screen.press("q", "q").ended(0)


def test_a_log_on_standard_input(screen, memlens, recording, tmp_path):
    memlens.run("report", "-s", "sym", "--format", "json", "-o", tmp_path / "log", recording)
    screen.start("-", redirect=f"<{tmp_path}/log")
    screen.until("find_session")
    screen.press("Enter").until("No instructions are known")
    screen.press("q").ended(0)


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 0), (signal.SIGHUP, 0),
                                            (signal.SIGABRT, 134), (signal.SIGUSR1, 138)])
def test_the_terminal_is_restored_after_a_signal(screen, recording, number, status):
    screen.start(recording)
    screen.until("find_session")
    os.kill(screen.pid(), number)
    screen.ended(status)


def test_the_terminal_is_restored_after_an_error(screen):
    screen.start("--source", "timer", "--", "/no/such/program")
    assert "/no/such/program" in screen.ended(127)


def test_it_needs_a_terminal(screen, memlens, recording):
    assert "needs a terminal" in memlens.run("top", recording, status=1).stderr
    screen.start(recording, env=["TERM=dumb"])
    assert "set TERM" in screen.ended(1)


def test_it_ends_when_the_terminal_goes(screen, recording):
    # A hang-up's SIGCONT can cancel the SIGSTOP that the leak check at exit then waits for.
    screen.start(recording, env=["ASAN_OPTIONS=detect_leaks=0"])
    screen.until("find_session")
    process = os.pidfd_open(screen.pid())
    screen.tmux("kill-server")
    assert select.select([process], [], [], 30)[0]
    os.close(process)


@pytest.fixture
def terminal():
    """Both ends of a bare terminal, for the states that tmux cannot be put in."""
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def start_on(memlens, terminal, *args, **env):
    return memlens.start("top", *args, stdin=terminal[1], stdout=terminal[1], stderr=terminal[1],
                         env={"TERM": "xterm", **env})


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select(terminal[:1], [], [], 30)[0], seen[-500:]
        seen += os.read(terminal[0], 65536)


def test_a_quantum_without_the_time_key_is_refused(memlens, terminal):
    process = start_on(memlens, terminal, "--time-quantum=1m")
    read_until(terminal, b"needs the key 'time'")
    assert process.wait(30) == 2


def test_input_without_a_pause_does_not_put_off_the_end(memlens, terminal):
    process = start_on(memlens, terminal, "--source", "faults", "-d", "500ms")
    read_until(terminal, b"? help")
    os.set_blocking(terminal[0], False)
    deadline = time.monotonic() + 20
    while process.poll() is None:
        assert time.monotonic() < deadline
        readable, writable, _ = select.select(terminal[:1], terminal[:1], [], 0.1)
        with contextlib.suppress(BlockingIOError):
            if readable:
                os.read(terminal[0], 65536)
            if writable:
                os.write(terminal[0], b"jk" * 4096)
    assert process.returncode == 0


@pytest.mark.parametrize("live, number, status", [
    (True, signal.SIGTERM, 0), (False, signal.SIGTERM, 0), (True, signal.SIGHUP, 0),
    (False, signal.SIGUSR1, -signal.SIGUSR1)])
def test_a_signal_ends_it_on_a_stalled_terminal(memlens, terminal, recording, live, number, status):
    modes = termios.tcgetattr(terminal[1])
    source = ("--source", "timer", "--interval", "20ms") if live else (recording,)
    process = start_on(memlens, terminal, *source)
    read_until(terminal, b"? help")
    termios.tcflow(terminal[1], termios.TCOOFF)
    if live:
        process.send_signal(signal.SIGWINCH)
        wait_for(lambda: open(f"/proc/{process.pid}/syscall").read().split()[1:2] == ["0x1"],
                 "a call that waits for standard output")
    process.send_signal(number)
    assert process.wait(30) == status
    assert termios.tcgetattr(terminal[1]) == modes


@pytest.mark.parametrize("rows, columns, env", [
    (65535, 80, {}), (24, 65535, {}), (32767, 32767, {}),
    (24, 80, {"LINES": "65535", "COLUMNS": "65535"})])
def test_a_huge_terminal(memlens, terminal, recording, rows, columns, env):
    def resize(*size):
        fcntl.ioctl(terminal[1], termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))

    resize(rows, columns)
    process = start_on(memlens, terminal, recording, **env)
    read_until(terminal, b"? help")
    for size in ((24, 80), (65535, 65535)):
        resize(*size)
        process.send_signal(signal.SIGWINCH)
        read_until(terminal, b"? help")
    os.write(terminal[0], b"q")
    read_until(terminal, b"\x1b[?1049l")
    assert process.wait(30) == 0


def test_live_pause_zero_callers_and_annotation(screen):
    screen.start("--source", "timer", "--interval", "0.1", "-g", "-s", "sym", "--",
                 workload("patterns"), "locked", 60, lines=40)
    screen.until(r"locked_adds\n +\|-.*<- ")
    screen.press("/", "locked_adds", "Enter", "Enter").until(r"\d%.* lock ")
    screen.press("q", "p").until("PAUSED")
    screen.press("z").until(": 0 samples", without="locked_adds\n")
    screen.press("p").until(r"% .*locked_adds$")
    screen.press("C-c").until("restored")


def test_contention(screen, tmp_path):
    event = Event("mem-loads", FIELDS + " addr cpu", type=4)
    accesses = ((7, 0, L1_LOAD | HITM), (8, 8, L1_STORE), (7, 0, L1_STORE), (8, 8, L1_LOAD | HITM))
    samples = [event.sample(tid=7 | tid << 32, addr=0x5000 + offset, data_src=data_src, weight=100)
               for tid, offset, data_src in accesses * 20]
    (tmp_path / "perf.data").write_bytes(file_form([event], samples))
    screen.start(tmp_path / "perf.data", "--contention")
    screen.until(r"- false_sharing  0x5000 pid 7\n *50\.00%.*\n *50\.00%")
    screen.press("Space").until(r"\+ false_sharing", without="\n  50.00%")


HASHTABLE = ("std::_Hashtable<long, std::pair<long const, long>, std::allocator<std::pair<long "
             "const, long> >, std::__detail::_Select1st, std::equal_to<long>, std::hash<long> >")


def write_log(path, rows):
    return logs.write_log(path, logs.dump(rows=rows))


@pytest.mark.parametrize("view", [(), ("-s", "sym,comm"), ("-H", "-s", "comm,{sym,dso}")])
def test_a_long_template_keeps_its_methods_name(screen, tmp_path, view):
    rows = [logs.row(9 - i, comm="shop", dso="shop", sym=f"{HASHTABLE}::{method}")
            for i, method in enumerate(("find", "_M_rehash", "operator[]"))]
    screen.start(write_log(tmp_path / "log", rows), *view, columns=120)
    screen.until(r"_Hashtable<.*~>::find\b.*\n.*~>::_M_rehash.*\n.*~>::operator\[\]")
    screen.press(*["Right"] * 30).until(r"std::hash<long> >::find")


@pytest.mark.parametrize("columns", [80, 120])
def test_the_source_line_of_contention_stays_in_sight(screen, tmp_path, columns):
    rows = [{**logs.row(9, cacheline="0x55acb3f0bf00 pid 1006848", data_offset=8 * i,
                        data_member="statistics.requests", sym=f"{HASHTABLE}::find",
                        srcline="atomic_base.h:618", app_line=f"server.cpp:{20 + i}"),
             "sharing": "false_sharing", "threads": [1006850, 1006851], "cpus": [0, 1]}
            for i in range(2)]
    screen.start(write_log(tmp_path / "log", rows), "--contention", columns=columns)
    assert screen.until(r"find .*server\.cpp:20\n.* server\.cpp:21$").count("false_sharing") == 1


def test_notices_and_a_commands_output_stay_off_the_table(screen, tmp_path):
    # No machine can sample within this budget, so the rate is lowered with a notice.
    screen.start("--source", "timer", "--interval", "0.1", "--max-cpu", "0.0001", "--", "sh", "-c",
                 f"echo noise; echo noise >&2; until [ -e {tmp_path}/end ]; do :; done; exit 7")
    text = screen.until(r"--max-cpu.*\n(.*\n)?.*q quit\n\Z")
    assert "noise" not in text and "source timer" in text.splitlines()[0]
    (tmp_path / "end").touch()
    screen.ended(7)
    assert re.search(r"memlens: .*--max-cpu(.|\n)*# Overhead", screen.text("-S", "-"))
