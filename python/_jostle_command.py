"""Starts the `jostle` program that the wheel carries. It lies outside the package so as not to import NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "jostle", "bin", "jostle")
    os.execv(program, ["jostle", *sys.argv[1:]])
