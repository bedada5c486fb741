import os
import signal
import subprocess
import time

import pytest

PROGRAM = os.path.abspath(os.environ.get("JOSTLE_COMMAND", "build/bin/jostle"))
LOOPBACK = ["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]


class Command:
    """The jostle command. A line is split at spaces, with no shell."""

    program = PROGRAM

    def words(self, line, ranks=None):
        words = [PROGRAM, *line.split()]
        return words if ranks is None else ["mpirun", *LOOPBACK, "-n", str(ranks), *words, "--mpi"]

    def __call__(self, line, code=0, ranks=None, **options):
        done = subprocess.run(self.words(line, ranks), capture_output=True, text=True, timeout=300, **options)
        assert done.returncode == code, done.stderr
        return done

    def start(self, line, ranks=None, **options):
        def take_signals():
            # A background job ignores the first, and one under nohup the second.
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(self.words(line, ranks), text=True, preexec_fn=take_signals, **options)

    @staticmethod
    def wait_for(name, process):
        while not os.path.exists(name):
            assert process.poll() is None, process.communicate()[1]
            time.sleep(0.005)


@pytest.fixture
def jostle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def files(tmp_path):
    """The contents of the files that match a pattern."""
    return lambda pattern: [path.read_bytes() for path in sorted(tmp_path.glob(pattern))]
