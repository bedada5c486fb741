"""Every feature through every interface beside JAX, and how each grows with its size."""

import importlib.util
import warnings
from typing import Any

import jax
from cases import CASES, Case, Options
from jax_scan import compile_job
from timing import best_seconds, command_seconds, library_seconds, peak_megabytes, print_head, print_row


def jax_rate(case: Case, options: Options, on_gpu: bool) -> float:
    """JAX gets the width that suits it, fewer steps of the longest runs, and the better of its generators."""
    trajectories = min(options["trajectories"], (2**24 if on_gpu else 2**16) // case.peer.dimensions)
    steps = min(options["steps"], max(1000, 2**22 // trajectories))
    if case.peer.quantiles:
        steps = 10
    dtype = "float64" if options["precision"] == "double" else "float32"
    every = min(options.get("record_every", case.peer_record_every), steps)
    run = compile_job(case.peer, dtype, trajectories, steps, every)

    def seconds(generator: str) -> float:
        key = jax.random.key(1, impl=generator)
        return best_seconds(lambda: jax.block_until_ready(run(key)))

    return float(case.cells * trajectories * steps / min(map(seconds, ("threefry2x32", "rbg"))))


def python_seconds(case: Case, options: Options) -> float:
    import jostle

    warnings.simplefilter("ignore", jostle.NoteWarning)
    keywords: dict[str, Any] = {**options, "progress": False}
    if case.call == "replay":
        return best_seconds(lambda: jostle.replay(range(options["trajectories"]), **keywords), 2)
    return best_seconds(lambda: jostle.simulate(**keywords), 2)


def call_of(case: Case, options: Options) -> str:
    return f"replay=0:{options['trajectories']}" if case.call == "replay" else case.call


def command_of(case: Case) -> str:
    return "replay" if case.call == "replay" else "run"


def features(backend: str, pattern: str, precisions: list[str]) -> None:
    on_gpu = backend == "cuda"
    has_python = importlib.util.find_spec("jostle") is not None
    columns = ["Study", "Precision", "C++", "Command", "Python", "JAX", "C++ / JAX"]
    print_head("Features, in G steps/s", columns)
    for case in CASES:
        if pattern not in case.name or (on_gpu and case.call == "functor"):
            continue
        for precision in precisions:
            options = {**case.options, "precision": precision, "backend": backend}
            if on_gpu and case.size == "trajectories" and not case.name[0].isdigit():
                options["trajectories"] *= 64
            work = case.steps(options) / 1e9
            library = work / library_seconds(options, call_of(case, options))
            everywhere = case.call != "functor"
            # On a GPU a whole process is mostly CUDA's start-up, which the headlines time once.
            command = work / command_seconds(options, command_of(case)) if everywhere and not on_gpu else ""
            python = work / python_seconds(case, options) if everywhere and has_python else ""
            peer = jax_rate(case, options, on_gpu) / 1e9
            print_row(case.name, precision, library, command, python, peer, library / peer)


def growth(backend: str, pattern: str) -> None:
    print_head("Ten times the work", ["Study", "Time grows by", "Peak MB", "and then"])
    for case in CASES:
        if pattern not in case.name or case.call == "functor":
            continue
        small = {**case.options, "backend": backend}
        large = {**small, case.size: small[case.size] * 10}
        seconds = [command_seconds(options, command_of(case), 1) for options in (small, large)]
        memory = [round(peak_megabytes(options, command_of(case))) for options in (small, large)]
        print_row(case.name, seconds[1] / seconds[0], *memory)
