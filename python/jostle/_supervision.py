"""What surrounds a call that takes time: its progress, and the signals that end it."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ._progress import ProgressBar, is_watched
from ._reports import Progress

OnProgress = Callable[[float, float, float], object] | None


class _Terminated(BaseException):
    pass


def _raise_terminated(*_: object) -> None:
    raise _Terminated


@contextmanager
def _termination_deferred() -> Iterator[None]:
    """SIGTERM still ends the process, but only after the run has stopped and saved its checkpoint."""
    signal.signal(signal.SIGTERM, _raise_terminated)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        # A container's first process outlives a signal that it has no handler for.
        raise SystemExit(128 + signal.SIGTERM) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _listener(progress: object) -> Callable[[Progress], object] | None:
    if callable(progress):
        return progress
    if progress not in (None, True, False):
        raise TypeError(f"progress is {progress!r}; it must be True, False or a function")
    return ProgressBar() if progress or (progress is None and is_watched()) else None


@contextmanager
def supervision(options: Mapping[str, object]) -> Iterator[OnProgress]:
    """Gives the callback for the extension, which also handles pending signals whenever it calls it."""
    listener = _listener(options.get("progress"))
    gets_signals = threading.current_thread() is threading.main_thread()

    def report(fraction: float, seconds_elapsed: float, seconds_left: float) -> None:
        if listener is not None:
            listener(Progress(fraction, seconds_elapsed, seconds_left))

    try:
        if gets_signals and options.get("checkpoint") and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            with _termination_deferred():
                yield report
        else:
            yield report if gets_signals or listener is not None else None
    finally:
        if isinstance(listener, ProgressBar):
            listener.clear()
