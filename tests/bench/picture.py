# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Profiles three services, and saves a picture of their page. Usage: picture.py FILE.png"""
import contextlib
import pathlib
import subprocess
import sys
import tempfile
import time

from browser import Browser
from harness import cgroup_root, workload
from incident import MEMLENS, make_cgroup, start_service

SECONDS = 30
WIDTH, MARGIN = 1250, 10
ENOUGH_BUCKET_BITS = 19


def record(log: pathlib.Path) -> None:
    with contextlib.ExitStack() as stack:
        top = make_cgroup(stack, cgroup_root() / "demo.slice")
        search, stats, shop = (make_cgroup(stack, top / f"{name}.service")
                               for name in ("search", "stats", "shop"))
        start_service(stack, search, workload("loops"), "scan", 16, 2 * SECONDS)
        start_service(stack, stats, workload("sharing"), "false", 2 * SECONDS)
        fast = start_service(stack, shop, workload("sessions"), SECONDS, ENOUGH_BUCKET_BITS)
        with subprocess.Popen([MEMLENS, "run", "-g", "--freq=997", "--max-cpu=5", "--interval=1s",
                               "--format=json", "-s", "cgroup,comm,dso,sym", f"--cgroup={top}",
                               f"--duration={SECONDS}s", "-o", log]) as agent:
            time.sleep(SECONDS / 2)
            fast.terminate()
            start_service(stack, shop, workload("sessions"), SECONDS)
        if agent.returncode:
            raise SystemExit("the agent failed")


def main(picture: pathlib.Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log, page = pathlib.Path(folder, "log.json"), pathlib.Path(folder, "page.html")
        record(log)
        subprocess.run([MEMLENS, "report", "--format=html", "--top=7", "-o", page, log], check=True)
        with contextlib.closing(Browser()) as browser:
            browser.call("Emulation.setScrollbarsHidden", hidden=True)
            browser.open(page, size=(WIDTH, WIDTH))
            bottom, = browser.each("section:has(#flame)", "node.getBoundingClientRect().bottom")
            browser.open(page, size=(WIDTH, int(bottom) + MARGIN))
            browser.painted()
            picture.write_bytes(browser.screenshot())


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
