"""The progress bar."""

import math
import sys

from ._reports import Progress

_WIDTH = 30
#: Runs that are over sooner show nothing.
_QUIET_SECONDS = 0.5


def is_watched() -> bool:
    """Whether the output goes to a terminal or a notebook."""
    return _in_notebook() or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _duration_text(seconds: float) -> str:
    if not math.isfinite(seconds):
        return "?"
    for limit, unit, name in ((100, 1, "s"), (6000, 60, "min"), (172800, 3600, "h")):
        if seconds < limit:
            return f"{seconds / unit:.1f} {name}"
    return f"{seconds / 86400:.0f} days"


class ProgressBar:
    """One line that is rewritten in place. Notebooks and terminals both obey a carriage return."""

    def __init__(self) -> None:
        self._length = 0

    def __call__(self, progress: Progress) -> None:
        if progress.seconds_elapsed >= _QUIET_SECONDS:
            bar = "#" * int(progress.fraction * _WIDTH)
            elapsed, left = _duration_text(progress.seconds_elapsed), _duration_text(progress.seconds_left)
            line = f"[{bar:{_WIDTH}}] {progress.fraction:6.1%}  {elapsed} so far, {left} left"
            self._length = max(self._length, len(line))
            self._write(line.ljust(self._length))

    def clear(self) -> None:
        if self._length:
            self._write(" " * self._length + "\r")

    @staticmethod
    def _write(text: str) -> None:
        # Notebooks paint standard error red.
        print("\r" + text, end="", flush=True, file=sys.stdout if _in_notebook() else sys.stderr)
