import os
import shutil
import signal
import subprocess
import sys
import textwrap

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("agg")
settings.register_profile("repeatable", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with SIGINT ignored, and Python leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def command():
    """Runs the jostle command, and gives what it prints."""
    program = os.environ.get("JOSTLE_COMMAND") or shutil.which("jostle")
    assert program, "set JOSTLE_COMMAND to the jostle command"
    program = os.path.abspath(program)

    def run(*arguments):
        return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=True).stdout

    return run


@pytest.fixture
def interpreter():
    """Runs a script in a new interpreter, and gives the finished process."""

    def run(script, *arguments):
        line = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")
