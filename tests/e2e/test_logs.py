# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""run -o: appending, rotation, crashes, and disks and pipes that refuse."""
import datetime
import fcntl
import os
import pathlib
import pty
import signal
import socket
import subprocess
import termios
import time

import pytest

from harness import open_files, parse_dumps, total, wait_for
from programs import record_sessions

RUN = ("run", "--source", "timer", "--interval", "20ms", "--format", "json", "--top", "3")
NAMES = ["log.json", "log.json.gz"]


def read(*paths):
    """The dumps of finished logs, through gzip's own zcat."""
    text = subprocess.run(["zcat", "-f", *paths], stdout=subprocess.PIPE, check=True).stdout
    return parse_dumps(text.decode())


def lines(path):
    """How many dumps a log has so far."""
    return subprocess.run(["zcat", "-f", path], capture_output=True).stdout.count(b"\n")


def wait_for_more(path, count=2):
    wanted = lines(path) + count
    wait_for(lambda: lines(path) >= wanted, f"dumps in {path}")


def wait_for_words(process, words):
    said = ""
    while words not in said:
        line = process.stderr.readline()
        assert line, said
        said += line


def stop(memlens, process, status=0):
    process.terminate()
    return memlens.finish(process, status)


def small_pipe():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    return open(reader), writer


@pytest.mark.parametrize("name", NAMES)
def test_every_finished_dump_survives_kill(memlens, tmp_path, name):
    log = tmp_path / name
    kept = 0
    for torn in (0, 1, 30):
        process = memlens.start(*RUN, "-o", log, umask=0)
        wait_for_more(log)
        process.kill()
        process.wait()
        assert lines(log) > kept
        kept = lines(log)
        # A kill seldom lands inside a write, so leave what one would.
        with log.open("ab") as file:
            file.write(log.read_bytes()[:torn])
    memlens.run(*RUN, "-o", log, "-d", "100ms")
    assert len(read(log)) > kept
    assert total(memlens.dumps("report", log)) == total(read(log))
    assert log.stat().st_mode & 0o777 == 0o600


def test_a_compressed_log_reads_while_it_grows(memlens, tmp_path):
    log = tmp_path / "log.gz"
    process = memlens.start(*RUN, "-o", log)
    wait_for(lambda: log.exists() and memlens.run("report", "--format", "json", log,
                                                  status=None).stdout, "a sample")
    assert log.read_bytes()[:2] == b"\x1f\x8b" and lines(log)
    stop(memlens, process)


def test_text_is_appended(memlens, tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("a note")
    log.chmod(0o664)
    memlens.run("run", "--source", "timer", "-d", "50ms", "-o", log)
    assert log.read_text().startswith("a note\n") and "timer" in log.read_text()
    assert log.stat().st_mode & 0o777 == 0o660


@pytest.mark.parametrize("name", NAMES)
def test_rotation_keeps_the_newest_within_bounds(memlens, tmp_path, name):
    log = tmp_path / name
    files = [tmp_path / f"{name}{suffix}" for suffix in (".2", ".1", "")]
    files[0].write_text("oldest\n")
    files[1].write_text("older\n")
    process = memlens.start(*RUN, "-o", log, "--rotate-size", "3000", "--rotate-keep", "2")
    wait_for(lambda: not files[0].read_bytes().startswith(b"old"), "two rotations")
    stop(memlens, process)
    assert sorted(tmp_path.iterdir()) == sorted(files)
    assert all(file.stat().st_size <= 3000 or lines(file) == 1 for file in files)
    times = [datetime.datetime.fromisoformat(dump["time"]) for dump in read(*files)]
    assert times == sorted(times)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("how", ["create 0644\npostrotate\nkill -HUP {pid}\nendscript",
                                 "nocreate", "copytruncate"], ids=["hup", "rename", "copy"])
def test_logrotate(memlens, tmp_path, name, how):
    log, rotated = tmp_path / name, tmp_path / f"{name}.1"
    process = memlens.start(*RUN, "-o", log)
    wait_for_more(log, 10)
    config = tmp_path / "config"
    config.write_text(f"{log} {{\nrotate 1\n{how.format(pid=process.pid)}\n}}\n")
    config.chmod(0o600)
    # Paused, since a copy can catch a write halfway, whoever makes it.
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    subprocess.run(["/usr/sbin/logrotate", "-f", "-s", tmp_path / "state", config], check=True)
    process.send_signal(signal.SIGCONT)
    wait_for_more(log)
    assert "dropped" not in stop(memlens, process).stderr
    assert len(read(rotated)) >= 10 and len(read(log)) >= 2
    assert not log.stat().st_mode & 0o007


@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_drops_whole_dumps_and_recovers(memlens, tmp_path, name):
    fill = 'mount -t tmpfs -o size=16k none "$0" && head -c 12288 /dev/zero >"$0/filler"'
    process = memlens.start(*RUN, "-o", tmp_path / name, prefix=(
        "unshare", "--mount", "sh", "-c", fill + ' && exec "$@"', tmp_path))
    wait_for_words(process, "No space left on device")
    disk = pathlib.Path(f"/proc/{process.pid}/root{tmp_path}")
    with (disk / name).open("rb") as log:
        (disk / "filler").unlink()
        wait_for_words(process, "resumed; dumps dropped so far: ")
        wait_for(lambda: os.fstat(log.fileno()).st_size > 4096, "the log to grow")
        stop(memlens, process, status=None)
        assert read(f"/proc/{os.getpid()}/fd/{log.fileno()}")


def test_a_blocked_pipe_drops_dumps_while_sampling_goes_on(memlens):
    reader, writer = small_pipe()
    process = memlens.start(*RUN, stdout=writer)
    os.close(writer)
    wait_for_words(process, "is blocked")
    text = "".join(reader.readline() for _ in range(60))
    wait_for_words(process, "resumed")
    process.terminate()
    assert len(parse_dumps(text + reader.read())) >= 60
    memlens.finish(process)


def test_a_late_reader_gets_the_last_dump_and_a_blocked_one_is_given_up(memlens):
    reader, writer = small_pipe()
    os.write(writer, b"\n" * 4096)
    process = memlens.start("run", "--source", "timer", "--format", "json", "-d", "20ms",
                            stdout=writer)
    impatient = memlens.start(*RUN, stdout=writer)
    os.close(writer)
    wait_for_words(impatient, "is blocked")

    def interrupt():
        impatient.terminate()
        time.sleep(0.1)
        return impatient.poll() is not None

    wait_for(interrupt, "the exit")
    assert "gave up" in memlens.finish(impatient, 1).stderr
    assert len(parse_dumps(reader.read().strip())) == 1
    memlens.finish(process)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", [fcntl.LOCK_SH, fcntl.LOCK_EX], ids=["shared", "exclusive"])
def test_a_lock_holds_up_neither_mending_nor_writing(memlens, tmp_path, name, kind):
    log = tmp_path / name
    memlens.run(*RUN, "-o", log, "-d", "20ms")
    with log.open("ab", buffering=0) as holder:
        holder.write(log.read_bytes()[:30])
        fcntl.flock(holder, kind)
        process = memlens.start(*RUN, "-o", log)
        wait_for_more(log, 5)
        process.send_signal(signal.SIGHUP)
        wait_for_more(log, 5)
        said = stop(memlens, process).stderr
    assert said.count("without the lock") == 1 and "dropped" not in said
    assert "30 bytes of an unfinished dump" in said and len(read(log)) > 10


def test_listening_outlasts_a_closed_pipe_which_is_reported_once(memlens):
    reader, writer = small_pipe()
    reader.close()
    result = memlens.run(*RUN, "-d", "500ms", "--listen", "0", stdout=writer, status=1)
    os.close(writer)
    assert result.stderr.count("Broken pipe") == 2 and "1 of 1," not in result.stderr


CHANNELS = {"terminal": pty.openpty, "pipe": os.pipe,
            "socket": lambda: [end.detach() for end in socket.socketpair()]}


@pytest.mark.parametrize("channel, form, named", [
    ("terminal", "text", False), ("terminal", "csv", False), ("terminal", "json", True),
    ("pipe", "json", False), ("pipe", "json", True), ("socket", "json", False)])
def test_sampling_ends_when_the_output_closes(memlens, channel, form, named):
    ours, theirs = CHANNELS[channel]()
    output = ("-o", f"/dev/fd/{theirs}") if named else ()
    process = memlens.start("run", "--source", "timer", "--interval", "1h", "--format", form,
                            *output, stdout=None if named else theirs, pass_fds=[theirs])
    os.close(theirs)
    wait_for(lambda: is_sampling(process), "sampling")
    os.close(ours)
    assert "cannot write to" in memlens.finish(process, 1, timeout=30).stderr


def is_sampling(process):
    return any("perf_event" in path for path in open_files(process.pid))


def test_a_command_outlasts_the_output_and_gets_its_hang_up(memlens, tmp_path):
    ours, theirs = pty.openpty()
    script = "trap 'touch hup' HUP; touch up; until [ -e end ]; do sleep 0.05; done; touch done"
    process = memlens.start(*RUN, "--", "timeout", "--foreground", "60", "sh", "-c", script,
                            stdin=theirs, stdout=theirs, prefix=("setsid", "--ctty"), cwd=tmp_path)
    os.close(theirs)
    wait_for((tmp_path / "up").exists, "the command")
    os.close(ours)
    wait_for((tmp_path / "hup").exists, "the hang-up")
    wait_for(lambda: not is_sampling(process), "the end of sampling")
    (tmp_path / "end").touch()
    memlens.finish(process, 1)
    assert (tmp_path / "done").exists()


def test_a_log_outlasts_the_terminal(memlens, tmp_path):
    ours, theirs = pty.openpty()
    process = memlens.start(*RUN, "-o", tmp_path / "log", stdin=theirs, stdout=theirs,
                            prefix=("setsid", "--ctty"))
    os.close(theirs)
    wait_for_more(tmp_path / "log")
    os.close(ours)
    wait_for_more(tmp_path / "log", 10)
    stop(memlens, process)


def test_one_sigterm_ends_a_last_write_that_stalls(memlens, tmp_path):
    ours, theirs = pty.openpty()
    termios.tcflow(theirs, termios.TCOOFF)
    os.mkfifo(tmp_path / "fifo")
    processes = [memlens.start(*RUN, *args, stdout=theirs, stderr=theirs) for args in
                 ((), ("--format", "csv"), ("--format", "csv", "-o", tmp_path / "fifo"))]
    for process in processes:
        wait_for(lambda: is_sampling(process), "sampling")
    time.sleep(0.5)
    for process in processes:
        process.terminate()
    assert [process.wait(60) for process in processes] == [1, 1, 1]
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("setup", ["true", "ln out other", "mv out other; ln -s other out",
                                   "mount --bind out out"])
def test_a_full_disk_leaves_the_earlier_file(memlens, tmp_path, setup):
    recording = record_sessions(tmp_path / "perf.data")
    (tmp_path / "disk").mkdir()
    # The earlier file is one hole, so that any result at all needs space.
    script = f"""mount -t tmpfs -o size=8k none disk; cd disk; umask 077
        truncate -s 100 out; chmod 644 out; {setup}
        cat /dev/zero >filler; before=$(ls -Al; cksum out)
        "$@" -o out && exit 3; "$@" -o new && exit 4
        [ "$before" = "$(ls -Al; cksum out)" ] || exit 5
        rm filler; "$@" -o out && "$@" | cmp - out && [ $(stat -Lc %a out) = 640 ]"""
    result = memlens.run("report", recording, cwd=tmp_path,
                         prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    assert "cannot write to out: No space left on device" in result.stderr


def test_a_file_in_a_closed_folder_and_an_open_descriptor_are_written_in_place(memlens, tmp_path):
    recording = record_sessions(tmp_path / "perf.data")
    expected = memlens.run("report", recording).stdout
    with (tmp_path / "out").open("w+") as out:
        memlens.run("report", recording, "-o", f"/dev/fd/{out.fileno()}", pass_fds=[out.fileno()])
        assert out.read() == expected
        out.write("more")
    tmp_path.chmod(0o500)
    memlens.run("report", recording, "-o", tmp_path / "out",
                prefix=("setpriv", "--bounding-set", "-dac_override"))
    assert (tmp_path / "out").read_text() == expected


def test_a_fifo_may_gain_and_lose_readers(memlens, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    process = memlens.start(*RUN, "-o", fifo)
    wait_for_words(process, "nothing reads from it")
    with fifo.open() as reader:
        assert parse_dumps(reader.readline())
    wait_for(lambda: str(fifo) not in open_files(process.pid), "the close")
    with fifo.open() as reader:
        assert parse_dumps(reader.readline())
        process.terminate()
        reader.read()
    memlens.finish(process)


def test_only_our_own_links_are_followed(memlens, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("precious\n")
    link.symlink_to(target)
    os.lchown(link, 65534, 65534)
    for form in ("json", "csv"):
        result = memlens.run("run", "--format", form, "-d", "20ms", "-o", link, status=1)
        assert "symbolic link of another user" in result.stderr
    assert target.read_text() == "precious\n"
    os.lchown(link, 0, 0)
    memlens.run(*RUN, "-d", "20ms", "-o", link)
    assert lines(target) > 1


def test_unusable_outputs_are_refused_at_start(memlens, tmp_path):
    (tmp_path / "other.gz").write_text("not gzip")
    assert "move it away" in memlens.run(*RUN, "-o", tmp_path / "other.gz", status=1).stderr
    assert "create its folder" in memlens.run(*RUN, "-o", tmp_path / "no/log", status=1).stderr
    os.mkfifo(tmp_path / "fifo")
    result = memlens.run(*RUN, "-o", tmp_path / "fifo", "--rotate-size", "1M", status=2)
    assert "regular file" in result.stderr
