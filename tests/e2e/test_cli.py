# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The command line: usage, exit statuses, signals, privileges and installation."""
import os
import pathlib
import pty
import re
import signal
import subprocess

import pytest

from harness import ROOT, parse_dumps, select, total, wait_for, workload
from programs import record_sessions

COMMANDS = ("run", "top", "report", "annotate", "diff", "doctor", "list")
TIMER = ("--source", "timer")
CAP_BPF, CAP_NET_ADMIN, CAP_SYS_MODULE, CAP_PERFMON = 39, 12, 16, 38


def with_only(*capabilities):
    """A wrapper that leaves root these capabilities and no others."""
    return ("setpriv", "--inh-caps=-all",
            "--bounding-set=" + ",".join(("-all", *(f"+{name}" for name in capabilities))))


def sampling_capabilities():
    """Debian's own kernels default to a level at which CAP_PERFMON counts for nothing."""
    paranoid = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    return ("bpf", "perfmon") + (("sys_admin",) if paranoid >= 3 else ())


def test_version_and_help(memlens):
    assert re.fullmatch(r"memlens \d+\.\d+\.\d+\n", memlens.run("--version").stdout)
    overview = memlens.run("--help").stdout
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert f"Usage: memlens {command}" in memlens.run("help", command).stdout
    assert memlens.run(status=2).stdout == ""


def test_the_man_page_has_exactly_the_options_of_help(memlens):
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))

    page = ROOT / "docs/memlens.1"
    helped = set().union(*(options(memlens.run(name, "--help").stdout) for name in COMMANDS))
    assert options(page.read_text().replace("\\-", "-")) == helped | {"--version"}
    subprocess.run(["mandoc", "-T", "lint", "-W", "warning", page], check=True)


@pytest.mark.parametrize("args, message", [
    ("rnu", "did you mean 'run'"),
    ("run -s symm", "'sym'"),
    ("run --source pebs", "auto, pmu, timer or faults"),
    ("run --source timer,fault", "auto, pmu, timer or faults"),
    ("run --source timer,faults --period 100000", "use --freq"),
    ("run --interval 5x", "such as 0.5"),
    ("run --freq 0", "from 1 to"),
    ("run --freq 99 --period 100000", "only one"),
    ("run --source timer --period 1", "nanoseconds"),
    ("run --decay 9/8", "from 0 to 1"),
    ("run -C 3-1", "such as 0-3,8"),
    ("run sleep 1", "put -- before"),
    ("run --", "no command follows"),
    ("run --no-such", "unrecognized option"),
    ("list kyes", "did you mean 'keys'"),
])
def test_wrong_usage_is_status_2_with_a_remedy(memlens, args, message):
    result = memlens.run(*args.split(), status=2)
    assert message in result.stderr and result.stdout == ""


@pytest.mark.parametrize("args, message", [
    ("-p 2147483647", "No such process"),
    ("--cgroup /no/such", "no such cgroup"),
    ("-C 8000", "no CPU can be sampled"),
    ("--format csv -o /no/such/file", "cannot write to /no/such/file"),
])
def test_a_missing_target_is_status_1(memlens, args, message):
    assert message in memlens.run("run", *TIMER, *args.split(), status=1).stderr


def test_variables_set_options_and_the_command_line_wins(memlens):
    env = {"MEMLENS_SOURCE": "faults", "MEMLENS_SORT": "pid", "MEMLENS_PERIOD": "1",
           "MEMLENS_USER": "true", "MEMLENS_HOST": "web-1", "MEMLENS_CGROUP": ""}
    (dump,) = memlens.dumps("run", "-s", "dso", "--", "true", env=env)
    assert (dump["source"], dump["host"]) == ("faults", "web-1")
    assert all(row["keys"].keys() == {"dso"} for row in dump["rows"]) and dump["rows"]
    result = memlens.run("run", env={"MEMLENS_MAX_CPU": "lots"}, status=2)
    assert "MEMLENS_MAX_CPU takes" in result.stderr


@pytest.mark.parametrize("name, value, advice", [
    ("MEMLENS_INTERVALL", "5s", "did you mean MEMLENS_INTERVAL?"),
    ("MEMLENS_MAXMEMORY", "1M", "did you mean MEMLENS_MAX_MEMORY?"),
    ("memlens_sort", "sym", "did you mean MEMLENS_SORT?"),
    ("MEMLENS_DEBGU", "1", "did you mean MEMLENS_DEBUG?"),
    ("MEMLENS_PORT", "9477", "is no option")])
def test_a_misspelt_variable_is_named(memlens, name, value, advice):
    stderr = memlens.run("list", "keys", env={name: value}).stderr
    assert name in stderr and advice in stderr


def test_other_variables_pass_in_silence(memlens):
    env = {"MEMLENS_DEBUG": "1", "MEMLENS_TEST_DATA": "/", "MEMLENS_SORT": "sym", "MEMLENS_X": "",
           "MEMLENS_TIMER_IP": "on"}
    for service in ("MEMLENS", "MEMLENS_METRICS"):
        env |= {service + name: value for name, value in {
            "_SERVICE_HOST": "10.0.0.1", "_SERVICE_PORT": "9477", "_SERVICE_PORT_HTTP": "9477",
            "_PORT": "tcp://10.0.0.1:9477", "_PORT_9477_TCP": "tcp://10.0.0.1:9477",
            "_PORT_9477_TCP_PROTO": "tcp", "_PORT_9477_TCP_ADDR": "10.0.0.1"}.items()}
    assert memlens.run("list", "keys", env=env).stderr == ""


def test_a_host_is_whole_or_refused(memlens):
    (dump,) = memlens.dumps("run", *TIMER, "--host", "h" * 255, "--", "true")
    assert dump["host"] == "h" * 255
    for host in ("h" * 256, "h" * 253 + "\t", "é" * 128):
        assert "255 bytes" in memlens.run("run", "--host", host, "--", "true", status=2).stderr


def test_a_memory_limit_without_a_unit_is_pointed_out(memlens, tmp_path):
    recording = record_sessions(tmp_path / "perf.data")
    assert "only 64 bytes" in memlens.run("report", "--max-memory", 64, recording).stderr
    assert "bytes" not in memlens.run("report", "--max-memory", "64M", recording).stderr


def test_an_option_without_effect_is_named(memlens, tmp_path):
    recording = record_sessions(tmp_path / "perf.data")
    result = memlens.run("annotate", "no_such", "-p", 1, recording, status=1,
                         env={"MEMLENS_FREQ": "99"})
    assert "--pid has no effect on a file" in result.stderr and "--freq" not in result.stderr
    result = memlens.run("annotate", "no_such", *TIMER, "--since=1h", "--interval=1", "--", "true",
                         status=1)
    assert "--since has no effect" in result.stderr and "--interval has no" in result.stderr
    assert "--interval" not in memlens.run("annotate", "--help").stdout


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", 138)])
def test_a_command_gives_its_status(memlens, script, status):
    assert len(memlens.dumps("run", *TIMER, "--", "sh", "-c", script, status=status)) == 1


def test_a_command_that_is_not_there(memlens):
    assert "cannot run no-such" in memlens.run("run", "--", "no-such", status=127).stderr


def test_a_command_inherits_nothing_of_ours(memlens, tmp_path):
    script = "grep -E '^(SigBlk|SigIgn|Cap|NoNew)' /proc/self/status; ulimit -Sn; ls /proc/self/fd"
    wrapper = ("prlimit", "--nofile=500:")
    result = memlens.run("run", "-o", tmp_path / "log", "--", "sh", "-c", script, prefix=wrapper)
    assert result.stdout == subprocess.check_output([*wrapper, "sh", "-c", script], text=True)


def test_duration_ends_a_command_and_makes_whole_intervals(memlens):
    dumps = memlens.dumps("run", *TIMER, "-d", "600ms", "--interval", 0.2, "--", "sleep", 1000)
    assert 1 <= len(dumps) <= 3 and total(dumps, "seconds") >= 0.599


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_the_partial_interval(memlens, signum):
    run = memlens.start("run", *TIMER, "--format", "json", "--interval", "1h")
    status = pathlib.Path(f"/proc/{run.pid}/status")
    wait_for(lambda: "NoNewPrivs:\t1" in status.read_text(), "sampling to start")
    run.send_signal(signum)
    (dump,) = parse_dumps(memlens.finish(run).stdout)
    assert 0 < dump["seconds"] < 3600


@pytest.mark.parametrize("env, colored", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_color_on_a_terminal(memlens, env, colored):
    ours, theirs = pty.openpty()
    memlens.run("run", "--source", "faults", "--top", 3, "--", "true", stdout=theirs,
                env={"TERM": "xterm", **env})
    assert (b"\x1b[" in os.read(ours, 65536)) == colored
    os.close(ours)
    os.close(theirs)


def test_without_a_pmu_auto_says_why_and_pmu_fails(memlens):
    hide = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/bus/event_source/devices; '
            'exec "$@"', "sh")
    result = memlens.run("run", "--format", "json", "--", "true", prefix=hide)
    assert parse_dumps(result.stdout)[0]["source"] == "timer"
    assert result.stderr.count("\n") == 1 and "no memory PMU" in result.stderr
    refusal = memlens.run("run", "--source", "pmu", prefix=hide, status=1).stderr
    assert "no memory PMU" in refusal and "--source timer" in refusal


@pytest.mark.parametrize("held, lacking", [
    ((), "CAP_BPF and CAP_PERFMON"), (("bpf",), "CAP_PERFMON"), (("perfmon",), "CAP_BPF")])
def test_missing_privilege_is_named(memlens, held, lacking):
    stderr = memlens.run("run", prefix=with_only(*held), status=1).stderr
    assert f"lacks {lacking}\n" in stderr and "sudo" in stderr


def test_two_capabilities_are_enough(memlens):
    result = memlens.run("run", "--format", "json", "--source", "faults", "--period", 1, "--",
                         workload("touch_pages"), 1000, prefix=with_only(*sampling_capabilities()))
    assert total(select(parse_dumps(result.stdout), sym="write_pages")) == 1000
    assert "without CAP_SYS_PTRACE" in result.stderr


def test_every_thread_drops_what_it_does_not_need(memlens):
    run = memlens.start("run", "--format", "json", "--interval", "50ms", "--listen", 0)
    run.stdout.readline()
    threads = list(pathlib.Path(f"/proc/{run.pid}/task").glob("*/status"))
    assert len(threads) > 1
    for status in threads:
        held = int(re.search(r"CapPrm:\t(\w+)", status.read_text())[1], 16)
        assert [held >> bit & 1 for bit in (CAP_PERFMON, CAP_BPF, CAP_NET_ADMIN, CAP_SYS_MODULE)
                ] == [1, 0, 0, 0]


def test_missing_btf_is_named(memlens):
    hide = ("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf; exec "$@"', "sh")
    assert "CONFIG_DEBUG_INFO_BTF" in memlens.run("run", prefix=hide, status=1).stderr


def test_a_soft_descriptor_limit_is_raised_and_a_hard_one_named(memlens):
    assert memlens.dumps("run", "--", "true", prefix=("prlimit", "--nofile=12:"))
    for limit in (8, 12, 16, 20):
        stderr = memlens.run("run", "-d", 0.1, prefix=("prlimit", f"--nofile={limit}"),
                             status=1).stderr
        assert "Too many open files" in stderr and "ulimit -n" in stderr, limit


def make(*args, **kwargs):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return subprocess.run(["make", "-s", *args], cwd=ROOT, env=env, text=True, check=True,
                          stdout=subprocess.PIPE, **kwargs).stdout


def test_the_installed_binary_needs_no_checkout(tmp_path):
    make("install", f"DESTDIR={tmp_path}", "PREFIX=/opt/x")
    assert (tmp_path / "opt/x/share/man/man1/memlens.1").exists()
    script = (f"mount -t tmpfs none '{ROOT}' && "
              "exec opt/x/bin/memlens run --source faults -m avg_latency --format json -- true")
    output = subprocess.check_output(["unshare", "-m", "sh", "-c", script], cwd=tmp_path)
    assert total(parse_dumps(output)) > 0
    assert (tmp_path / "opt/x/share/memlens/prometheus/alerts.yml").exists()
    make("uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt/x")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() or path.name == "memlens"]


@pytest.mark.alone
def test_make_run_shows_its_workload_and_ends():
    output = make("run", timeout=300)
    assert output.count("Overhead") == 3 and re.search(r"\bchase\n", output)


def test_kernel_on_the_command_line_overrules_a_user_variable(memlens):
    dumps = memlens.dumps("run", "--source", "faults", "--period", 1, "--kernel", "--",
                          workload("touch_pages"), 100, env={"MEMLENS_USER": "1"})
    assert total(dumps) > 0 and not select(dumps, sym="write_pages")
