"""Timing Jostle through each of its interfaces. Every figure is the best of its repeats, for peers too."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BIN = Path(os.environ.get("JOSTLE_BIN", "build/bin"))
CORES = sorted(os.sched_getaffinity(0))


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=True, env=environment
    ).stdout


def best_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def pairs(options: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(name, one) for name, value in options.items() for one in (value if isinstance(value, list) else [value])]


def flags(options: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in pairs(options)]


def library_seconds(options: dict[str, Any], call: str = "simulate", repeats: int = 3) -> float:
    how = ("--benchmark_format=json", "--benchmark_min_time=0.03", f"--benchmark_repetitions={repeats}")
    report = json.loads(output_of(BIN / "time_library", *how, call, *(f"{k}={v}" for k, v in pairs(options))))
    return float(min(run["real_time"] for run in report["benchmarks"] if run["run_type"] == "iteration"))


def command_seconds(
    options: dict[str, Any], command: str = "run", repeats: int = 2, environment: dict[str, str] | None = None
) -> float:
    """The whole process, which writes its result as .npz."""
    with tempfile.TemporaryDirectory() as folder:
        words = (BIN / "jostle", command, *flags(options), f"--output={folder}/result.npz")
        return best_seconds(lambda: output_of(*words, environment=environment), repeats)


def peak_megabytes(options: dict[str, Any], command: str = "run") -> float:
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ("/usr/bin/time", "-f", "%M", "-o", report.name, BIN / "jostle", command, "--format=json")
        subprocess.run(
            [*map(str, timed), *flags(options)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
        )
        return int(report.read()) / 1024


def peer_rates(*command: object) -> dict[str, float]:
    """What a peer prints, in steps a second."""
    lines = re.findall(r"^(.*?) +(?:n=\S+ +)?([\d.]+) G steps/s", output_of(*command), re.MULTILINE)
    return {name: float(rate) * 1e9 for name, rate in lines}


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_head(title: str, columns: Sequence[str]) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
