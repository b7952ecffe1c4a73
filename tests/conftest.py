# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures for every suite, and the closing line of a run."""
import os
import pathlib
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


def count(config, *outcomes):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    return sum(len(stats.get(outcome, [])) for outcome in outcomes)


def pytest_sessionfinish(session):
    if os.environ.get("CI") and count(session.config, "skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    print(f"{count(config, 'passed')} passed, {count(config, 'failed', 'error')} failed, "
          f"{count(config, 'skipped')} skipped")
