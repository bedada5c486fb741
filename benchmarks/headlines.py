"""The reference problem and the reference sweep beside the fixed peers, and what a run costs around them."""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from timing import (
    BIN,
    CORES,
    best_seconds,
    command_seconds,
    flags,
    library_seconds,
    on_cores,
    output_of,
    peak_megabytes,
    peer_rates,
    print_head,
    print_row,
)

PEERS = Path(__file__).parent / "peers"
SWEEP: dict[str, Any] = {"loss": "(x^2-1)^2/4", "x0": -1, "noise": 1, "record_every": 100}
SWEEP["sweep"] = ["lr=0.001:0.01:32", "beta=0:0.99:32"]
LOOPBACK = ("--allow-run-as-root", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo")


def fastest(rates: dict[str, float], *prefixes: str) -> float:
    return max(rate for name, rate in rates.items() if name.startswith(prefixes))


def reference_problem(backend: str) -> dict[str, float]:
    """Rounds alternate between Jostle and the peers, since a shared machine's speed drifts."""
    on_gpu = backend == "cuda"
    trajectories = 2**28 if on_gpu else 2**20
    compiled = ["cuda_peers"] if on_gpu else ["simd_peer", "cpu_designs", "mkl_peer"]
    if os.environ.get("JOSTLE_CPU_TARGET") == "AVX2":
        compiled = ["simd_peer_avx2"]
    rates: dict[str, float] = {}
    for _ in range(1 if on_gpu else 5):
        seconds = library_seconds({"trajectories": trajectories, "backend": backend}, repeats=7)
        found = {"Jostle": trajectories * 50 / seconds}
        found |= {name: fastest(peer_rates(BIN / name), "f64") for name in compiled if (BIN / name).exists()}
        rates = {name: max(rate, rates.get(name, 0)) for name, rate in found.items()}
    for name in ["jax"] if on_gpu else ["jax", "numba", "numpy"]:
        rates[name] = fastest(peer_rates(sys.executable, PEERS / "python_peers.py", name), "float64")
    print_head("The reference problem, float64", ["Program", "G steps/s", "Jostle is faster by"])
    for name, rate in rates.items():
        print_row(name, rate / 1e9, rates["Jostle"] / rate)
    return rates


def reference_sweep(backend: str) -> dict[str, float]:
    trajectories, steps = (2**14, 2000) if backend == "cuda" else (2**8, 1000)
    study = {**SWEEP, "trajectories": trajectories, "steps": steps, "backend": backend}
    variants = {"Jostle": {}, "with a stop": {"stop": "x>=100"}, "with a histogram": {"histogram": "x=-2:2:64"}}
    work = 1024 * trajectories * steps
    rates = {name: work / library_seconds({**study, **extra}, repeats=15) for name, extra in variants.items()}
    rates["jax"] = fastest(peer_rates(sys.executable, PEERS / "sweep_peer.py", "float64"), "float64")
    if backend == "cpu":
        rates["numba"] = fastest(peer_rates(sys.executable, PEERS / "study_peers.py", "well_sweep"), "well_sweep")
    print_head("The reference sweep, float64", ["Program", "G steps/s", "Jostle is faster by"])
    for name, rate in rates.items():
        print_row(name, rate / 1e9, rates["Jostle"] / rate)
    return rates


def cpu_costs() -> None:
    print_head("Costs", ["What", "Figure"])
    print_row("A whole process of 1,000 trajectories, ms", 1e3 * command_seconds({"trajectories": 1000}, repeats=20))
    large = {"trajectories": 10**8, "backend": "cpu"}
    one = library_seconds({**large, "threads": 1})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def checkpointed() -> None:
            output_of(BIN / "jostle", "run", *flags(large), f"--checkpoint={folder}/state")
            (folder / "state").unlink()

        plain = min(command_seconds(large, repeats=1) for _ in range(5))
        print_row("A run with a checkpoint, against one without", best_seconds(checkpointed, 5) / plain)
        file_costs(folder)
    if len(CORES) < 2:
        return
    with on_cores(2):
        print_row("Two threads against one", one / library_seconds({**large, "threads": 2}))
        print_row("Peak memory of 1e9 trajectories, MB", peak_megabytes({**large, "trajectories": 10**9}))
        if shutil.which("mpirun"):
            job = (BIN / "jostle", "run", "--mpi", "--threads=1", *flags({**large, "trajectories": 4 * 10**8}))
            seconds = [best_seconds(partial(output_of, "mpirun", *LOOPBACK, "-n", n, *job), 2) for n in (1, 2)]
            print_row("Two MPI ranks against one, with their start-up", seconds[0] / seconds[1])


def file_costs(folder: Path) -> None:
    import jostle

    parts = folder / "parts"
    parts.mkdir()
    for index in range(1000):
        jostle.simulate_shard((index, 1000), parts / f"{index}.json", trajectories=10**8, progress=False)
    print_row("Merging 1,000 shards of 1e8 trajectories, ms", 1e3 * library_seconds({}, f"merge={parts}"))
    print_row("Their mean size, kB", sum(map(os.path.getsize, parts.iterdir())) / 1e6)
    rows = {"trajectories": 10, "steps": 200_000}
    frame = jostle.simulate(trajectories=10, steps=200_000).to_pandas()
    for suffix, peer in (("csv", frame.to_csv), ("json", frame.to_json)):
        path = folder / f"rows.{suffix}"
        ours = library_seconds(rows, f"save={path}")
        print_row(f"Saving 2e5 rows as {suffix}, ms", 1e3 * ours)
        print_row("pandas takes longer by", best_seconds(partial(peer, path)) / ours)
