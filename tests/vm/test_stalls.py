# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A file system that stops answering delays the names of its own files, and nothing else."""
import pytest

from harness import select, total, wait_for
from rig import Daemon

OPTIONS = "--source timer --freq 99 --user --max-cpu 0 --listen 9477 -s comm,dso,sym"
# The program sleeps until it is let go, and has all its pages by then.
START = """ip link set lo up
    grep -qw fuse /proc/filesystems || insmod /lib/fuse-{kernel}.ko
    mkdir mnt; stalling_fs /usr/local/bin/lifecycle mnt stall {request} & echo $! >others
    until [ -e mnt/app ]; do sleep 0.05; done
    mnt/app name stalled spin 1 say up spin 600000 >up & echo $! >>others
    until [ -s up ]; do sleep 0.05; done
    sleep 0.1; touch stall"""
AWAIT_STALL = "timeout 60 sh -c 'until [ -e stall.hit ]; do sleep 0.05; done'"
CHILDREN = "grep -sl '(memlens-{}) [^Z]' /proc/[0-9]*/stat"


@pytest.fixture
def stalled(guest, request):
    guest.run(START.format(kernel=guest.kernel, request=request.param))
    yield guest
    guest.run("rm -f stall; kill $(cat others); umount -l mnt")


def wait_for_row(daemon, **keys):
    wait_for(lambda: total(select(daemon.so_far(), **keys)) > 5, keys, seconds=60)


def check_that_the_rest_goes_on(guest, daemon):
    guest.run(AWAIT_STALL)
    guest.run("lifecycle name sound spin 600000 & echo $! >>others")
    wait_for_row(daemon, comm="sound", sym="spin")
    wait_for_row(daemon, comm="stalled", dso="app")
    guest.run("wget -qO- http://127.0.0.1:9477/healthz")


@pytest.mark.parametrize("stalled", ["getattr", "read"], indirect=True)
def test_names_come_once_it_answers_again(stalled):
    with Daemon(stalled, OPTIONS, interval=0.5) as daemon:
        check_that_the_rest_goes_on(stalled, daemon)
        assert not select(daemon.so_far(), comm="stalled", sym="spin")
        stalled.run("rm stall")
        wait_for_row(daemon, comm="stalled", sym="spin")


@pytest.mark.parametrize("stalled", ["open", "flush"], indirect=True)
def test_a_new_symbolizer_and_the_exit_do_not_wait_for_it(stalled):
    with Daemon(stalled, OPTIONS, interval=0.5) as daemon:
        stalled.run(f"{AWAIT_STALL}; kill -9 $({CHILDREN.format('symbols')} | cut -d/ -f3)")
        check_that_the_rest_goes_on(stalled, daemon)
    stalled.run("rm stall")
    wait_for(lambda: not stalled.run(CHILDREN.format(".*"), None).stdout, "the children's end")
