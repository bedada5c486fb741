"""What surrounds a call that takes time: its progress, and the signals that end it."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ._progress import ProgressBar, is_watched
from ._reports import Progress

OnProgress = Callable[[float, float, float], object] | None

#: What schedulers and closing terminals send.
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


class _Terminated(BaseException):
    pass


@contextmanager
def _termination_deferred() -> Iterator[None]:
    """A signal that has no handler still ends the process, but only after the run has saved its checkpoint."""
    unhandled = [number for number in _ENDING_SIGNALS if signal.getsignal(number) is signal.SIG_DFL]
    received: list[int] = []

    def stop_the_run(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise _Terminated

    for number in unhandled:
        signal.signal(number, stop_the_run)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
            # A container's first process outlives a signal that it has no handler for.
            raise SystemExit(128 + received[0]) from None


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
        if gets_signals and options.get("checkpoint"):
            with _termination_deferred():
                yield report
        else:
            yield report if gets_signals or listener is not None else None
    finally:
        if isinstance(listener, ProgressBar):
            listener.clear()
