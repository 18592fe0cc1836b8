"""The compile policy under the conditions that break caches, on a small kernel of its own."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from doorwave_base.kernels import in_threads

ROOT = Path(__file__).parents[2]
CONSTANT = "STEP = {}\n"
CALLEE = """
from doorwave_base.kernels import inline
from simulator.constant import STEP
@inline
def step(x):
    return x {} STEP
"""
CALLER = """
from doorwave_base.kernels import kernel
from simulator import callee
@kernel
def run(x):
    return callee.step(x)
print(run(1), sum(run.stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    """Our own `doorwave_base` beside a tiny simulator, laid out as pip installs them."""
    shutil.copytree(ROOT / "doorwave_base", tmp_path / "doorwave_base")
    (package := tmp_path / "simulator").mkdir()
    (package / "__init__.py").touch()
    (package / "constant.py").write_text(CONSTANT.format(1))
    (package / "callee.py").write_text(CALLEE.format("+"))
    (package / "caller.py").write_text(CALLER)
    return package


@pytest.fixture
def start(tmp_path, package):
    home = str(tmp_path / "home")
    settings = {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": str(tmp_path)}
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | settings
    command = [sys.executable, "-B", "-P", "-m", "simulator.caller"]
    return lambda: subprocess.Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True)


def result(process):
    """The kernel's value, and whether it came from the cache."""
    return tuple(map(int, process.communicate()[0].split()))


def test_concurrent_cold_starts_leave_a_working_cache(start):
    assert [result(process)[0] for process in [start() for _ in range(2)]] == [2, 2]
    assert result(start()) == (2, 1)


def test_an_install_that_cannot_be_written_to_caches_for_the_user(start, package):
    (package / "__pycache__").touch()  # unlike permissions, this stops root too
    assert [result(start()), result(start())] == [(2, 0), (2, 1)]


def test_with_nowhere_to_cache_a_kernel_runs_and_the_remedy_is_named(start, package, tmp_path):
    (package / "__pycache__").touch()
    (tmp_path / "home").touch()
    output, errors = start().communicate()
    assert (output, errors.count("set NUMBA_CACHE_DIR")) == ("2 0\n", 1)


def test_an_upgrade_of_anything_inlined_leaves_no_stale_kernel(start, package):
    assert result(start()) == (2, 0)
    (package / "callee.py").write_text(CALLEE.format("-"))
    assert result(start()) == (0, 0)
    (package / "constant.py").write_text(CONSTANT.format(5))
    assert result(start()) == (-4, 0)
    assert len(list(package.rglob("*.nbi"))) == 1


def test_no_thread_outlives_its_work():
    before = set(threading.enumerate())
    assert in_threads(abs, range(-5, 0), workers=3) == [5, 4, 3, 2, 1]
    assert set(threading.enumerate()) <= before


def test_no_more_work_starts_once_the_caller_has_failed():
    started = []

    def work(item):
        started.append(item)
        time.sleep(0.01)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_threads(work, range(1000), workers=2, progress=interrupt)
    assert len(started) < 1000
