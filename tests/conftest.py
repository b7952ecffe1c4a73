# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures for every suite, and the closing line of a run."""
import os
import pathlib
import platform
import subprocess

import pytest

from harness import ROOT, VARIANTS, Memlens


@pytest.fixture(params=VARIANTS)
def memlens(request):
    """The program under test, once as shipped and once under ASan and UBSan."""
    program = Memlens(request.param)
    yield program
    program.stop_all()


@pytest.fixture
def spawn():
    """Starts background processes, and ends them with the test."""
    started = []

    def start(*argv, **kwargs):
        started.append(subprocess.Popen([str(word) for word in argv], **kwargs))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds the lifecycle workload with its function named spin_NAME. All have one layout."""
    folder = tmp_path_factory.mktemp("programs")
    kinds = {"pie": [], "fixed": ["-no-pie"], "static": ["-static", "-DSTATIC"],
             "library": ["-shared", "-fPIC"]}

    def make(name, kind="fixed"):
        path = folder / f"{name}-{kind}"
        if not path.exists():
            subprocess.run(["gcc", "-O1", "-pthread", f"-DSPIN=spin_{name}", *kinds[kind], "-o",
                            path, ROOT / "tests/workloads/lifecycle.c"], check=True)
        return path

    return make


@pytest.fixture
def started(spawn):
    """Starts a workload and waits for its `say` step."""
    def start(*argv):
        process = spawn(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert process.stdout.readline()
        return process

    return start


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings and metric files."""
    if not os.environ.get("MEMLENS_TEST_DATA"):
        pytest.skip("MEMLENS_TEST_DATA is not set")
    return pathlib.Path(os.environ["MEMLENS_TEST_DATA"])


def pytest_addoption(parser):
    parser.addoption("--brief", action="store_true",
                     help="run guest tests on one kernel; of tests/arm64, only those marked brief")
    parser.addoption("--tally", type=pathlib.Path,
                     help="append the closing line to this file instead of printing it")


def pytest_configure(config):
    config.addinivalue_line("markers", "brief: an arm64 test that `make test` runs too")
    config.addinivalue_line("markers", "alone: needs both CPUs, quiet caches or prompt names, "
                            "so `make test` runs nothing beside it")


def is_left_out(item, x86_only, collected):
    name = f"tests/{item.nodeid}"
    if item.config.getoption("brief") and name.startswith("tests/vm/") and "[6.12" in name and (
            item.nodeid.replace("[6.12", "[6.1") in collected):
        return True
    if item.config.getoption("brief") and name.startswith("tests/arm64/"):
        kernel = getattr(item, "callspec", None) and item.callspec.params.get("arm64_booted")
        return not item.get_closest_marker("brief") or kernel not in (None, "6.1")
    return platform.machine() == "aarch64" and name.startswith(x86_only)


def pytest_collection_modifyitems(config, items):
    x86_only = tuple(line for line in (ROOT / "tests/x86-only.txt").read_text().splitlines()
                     if line.startswith("tests/"))
    collected = {item.nodeid for item in items}
    left_out = {item for item in items if is_left_out(item, x86_only, collected)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def count(config, *outcomes):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    return sum(len(stats.get(outcome, [])) for outcome in outcomes)


def pytest_sessionfinish(session):
    if os.environ.get("CI") and count(session.config, "skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    line = (f"{count(config, 'passed')} passed, {count(config, 'failed', 'error')} failed, "
            f"{count(config, 'skipped')} skipped")
    if path := config.getoption("tally"):
        with path.open("a") as tally:
            print(line, file=tally)
    else:
        print(line)
