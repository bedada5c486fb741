"""Whole GPU calls of the kinds that lose most between their hot loops, each beside a call to compare it with."""

import os
import tempfile

from cases import BOWL, WELL, Options, sized
from timing import command_seconds, library_seconds, print_head, print_row
from user_studies import MEAN_ESCAPE_TIME


def sweep_of(cells: int) -> Options:
    return sized(2**20, 2000, **WELL, record_every=100, sweep=f"lr=0.001:0.01:{cells}")


PLAIN = sized(2**26)
#: A name, the study and its cells, and the same for the one that it is compared with, step for step.
ROWS: list[tuple[str, Options, int, str, Options, int]] = [
    ("Quantiles", {**PLAIN, "quantiles": "0.05,0.5,0.95"}, 1, "moments", PLAIN, 1),
    ("A histogram", {**PLAIN, "histogram": "x=-5:5:64"}, 1, "moments", PLAIN, 1),
    ("9 cells", sweep_of(9), 9, "8 cells", sweep_of(8), 8),
    ("17 cells", sweep_of(17), 17, "16 cells", sweep_of(16), 16),
    ("300 x 2e6 steps", sized(300, 2e6), 1, "320, with no ragged warp", sized(320, 2e6), 1),
    ("300 x 2e6 steps", sized(300, 2e6), 1, "the CPU", sized(300, 2e6, backend="cpu"), 1),
    *[(f"A row every {n} steps", {**PLAIN, "record_every": n}, 1, "at every step", PLAIN, 1) for n in (2, 3, 4)],
    ("16 coordinates", sized(2**22, loss=BOWL), 1, "one", PLAIN, 1),
    ("16 coordinates, Adam", sized(2**22, loss=BOWL, optimizer="adam"), 1, "one, momentum", PLAIN, 1),
]


def rate_of(study: Options, cells: int) -> float:
    return float(cells * study["trajectories"] * study["steps"] / library_seconds({"backend": "cuda", **study}))


def escapes() -> None:
    print_head("Escapes, in steps before the exit", ["Steps between rows", "G steps/s", "Against no stop"])
    for record_every in (1, 100, 10_000):
        study = sized(2**22, 10_000, **WELL, beta=0, record_every=record_every) | {"noise": 2}
        rate = rate_of({**study, "stop": "x>=0"}, 1) * MEAN_ESCAPE_TIME / study["steps"]
        print_row(record_every, rate / 1e9, rate / rate_of({**study, "steps": 1000}, 1))


def warm_calls() -> None:
    print_head("Whole warm calls", ["Study", "G steps/s", "Beside", "Takes longer by"])
    for name, study, cells, other_name, other, other_cells in ROWS:
        rate = rate_of(study, cells)
        print_row(name, rate / 1e9, other_name, rate_of(other, other_cells) / rate)


def fixed_costs() -> None:
    print_head("Costs", ["What", "Figure"])
    print_row("A warm call of 2^14 trajectories, us", 1e6 * library_seconds({"trajectories": 2**14, "backend": "cuda"}))
    plain = command_seconds({"backend": "cuda"})
    print_row("A whole process, s", plain)
    typed = {"backend": "cuda", "loss": "x^4", "x0": 1}
    with tempfile.TemporaryDirectory() as cache:
        # The driver's own cache would hide a first compile too.
        empty = {**os.environ, "XDG_CACHE_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
        print_row("More for a first compile, s", command_seconds(typed, repeats=1, environment=empty) - plain)
        print_row("More for a cached kernel, s", command_seconds(typed, environment=empty) - plain)
