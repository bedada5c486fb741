"""Long vectors and data: four studies beside JAX and Numba, and how their cost grows with length and batch."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from headlines import PEERS
from timing import CORES, best_seconds, command_seconds, library_seconds, on_cores, peer_rates, print_head, print_row

Options = dict[str, Any]
#: A GPU gets this many times the trajectories, as in study_peers.py.
WIDER = 1024


def power_law(length: int = 1024) -> Options:
    model = {"dimensions": length, "param": "s=(i+1)^-0.7", "x0": "s", "loss": "dot(s*z[:],x)^2/2", "lr": 0.1}
    return model | {"update": "x -= lr*g", "observe": "risk=sum((s*x)^2)/2", "trajectories": 32, "steps": 1000}


def noisy_quadratic(length: int = 10_000) -> Options:
    model = {"dimensions": length, "param": "h=1/(i+1)", "curvature": "h", "noise": "sqrt(h/64)", "x0": 1, "lr": 0.1}
    return model | {"observe": "loss", "trajectories": 16, "steps": 200}


def logistic(folder: Path, columns: int = 112, rows: int = 8192) -> Options:
    i, j = np.arange(1.0, rows + 1)[:, None], np.arange(1.0, columns + 1)
    features = np.sqrt(2 / columns) * np.cos(i * j + (i * j) ** 2 / 7)
    labels = np.sign(features[:, 0] + features[:, 1] + np.sin(i[:, 0]) / np.sqrt(columns))
    data = []
    for name, array in (("a", features), ("y", labels)):
        np.save(folder / f"{name}{columns}.npy", array)
        data.append(f"{name}={folder}/{name}{columns}.npy")
    return {"data": data, "loss": "softplus(-y*dot(a,x))", "x0": 0, "lr": 0.01, "observe": "dot(x,x)"}


def four_studies(folder: Path) -> dict[str, Options]:
    """By their names in study_peers.py."""
    return {
        "power_law": power_law(),
        "noisy_quadratic": noisy_quadratic(),
        "logistic_1": logistic(folder) | {"trajectories": 256, "steps": 2000},
        "logistic_32": logistic(folder) | {"batch": 32, "trajectories": 32, "steps": 1000},
    }


def steps_per_second(study: Options, backend: str = "cpu", repeats: int = 5) -> float:
    seconds = library_seconds({"record_every": 100, "backend": backend, **study}, repeats=repeats)
    return float(study["trajectories"] * study["steps"] / seconds)


def beside_peers(backend: str, folder: Path, pattern: str) -> None:
    """Rounds alternate between Jostle and the peers, since a shared machine's speed drifts."""
    on_gpu = backend == "cuda"
    print_head("Long vectors and data, in M steps/s", ["Study", "Jostle", "Fastest peer", "Its rate", "Faster by"])
    for name, study in four_studies(folder).items():
        if pattern not in name:
            continue
        study["trajectories"] *= WIDER if on_gpu else 1
        rounds = [
            (
                steps_per_second(study, backend, 2 if on_gpu else 5),
                peer_rates(sys.executable, PEERS / "study_peers.py", name),
            )
            for _ in range(1 if on_gpu else 3)
        ]
        ours = max(rate for rate, _ in rounds)
        theirs, peer = max((rate, peer) for _, rates in rounds for peer, rate in rates.items())
        print_row(name, ours / 1e6, peer.split()[1], theirs / 1e6, ours / theirs)


def by_length(backend: str, folder: Path) -> None:
    entries = 2**16 * (WIDER // 4 if backend == "cuda" else 1)
    print_head("ns for a coordinate's step", ["Length", "power_law", "noisy_quadratic", "logistic, batch 1"])
    rows = {}
    for length in (2, 16, 17, 33, 100, 256, 257, 1024, 1025, 10**4, 10**5):
        studies = [power_law(length), noisy_quadratic(length), logistic(folder, length, min(8192, 2**22 // length))]
        rows[length] = [study | {"trajectories": max(entries // length, 4), "steps": 200} for study in studies]
    # Each round times every length, so that a slow spell does not pass for a jump.
    rounds = [
        [[steps_per_second(study, backend, 1) for study in studies] for studies in rows.values()]
        for _ in range(1 if backend == "cuda" else 5)
    ]
    for length, rates in zip(rows, np.max(rounds, axis=0), strict=True):
        print_row(length, *(1e9 / length / rates))


def by_batch(backend: str, folder: Path) -> None:
    print_head("ns for a sample of 112 columns", ["Batch", "replace", "reshuffle"])
    for batch, size in ((1, 1), (2, 2), (3, 3), (8, 8), (32, 32), (1000, 1000), ("all", 8192)):
        study = logistic(folder) | {"batch": batch, "trajectories": 32 * (WIDER if backend == "cuda" else 1)}
        study["steps"] = max(2**14 // size, 8)
        orders = ["replace"] if batch == "all" else ["replace", "reshuffle"]
        print_row(batch, *(1e9 / size / steps_per_second(study | {"order": order}, backend, 3) for order in orders))


def exact_in_numpy(length: int, steps: int) -> float:
    """The same recursion as `exact` has for noisy_quadratic, but for the variance of the loss."""
    h = 1 / np.arange(1, length + 1)
    x, v, xx, xv, vv = np.ones(length), *np.zeros((4, length))
    for _ in range(steps):
        v = 0.9 * v + h * x
        x = x - 0.1 * v
        vv, xv = 0.81 * vv + h * (1.8 * xv + h * xx + 1 / 64), 0.9 * xv + h * xx
        xx, xv = xx - 0.2 * xv + 0.01 * vv, xv - 0.1 * vv
    return float(h @ (x * x + xx) / 2)


def other_costs(folder: Path) -> None:
    import jostle

    print_head("Long vectors: other costs", ["What", "Figure"])
    for length in (100, 10**4):
        linear = noisy_quadratic(length) | {"steps": 2000, "record_every": 2000, "progress": False}
        ours = best_seconds(lambda linear=linear: jostle.exact(**linear))  # type: ignore[misc]
        theirs = best_seconds(lambda length=length: exact_in_numpy(length, 2000))  # type: ignore[misc]
        print_row(f"exact at length {length}: NumPy takes longer by", theirs / ours)
    for name, study in four_studies(folder).items():
        study |= {"record_every": 100}
        library = library_seconds(study)
        print_row(f"{name}: the command takes longer by", command_seconds(study, repeats=5) / library)
        arrays = {"data": {entry[0]: np.load(entry[2:]) for entry in study.get("data", ())}, "progress": False}
        call = lambda keywords=study | arrays: jostle.simulate(**keywords)  # noqa: E731
        print_row(f"{name}: Python takes longer by", best_seconds(call, 5) / library)
        if len(CORES) > 1:
            # Twice the study's work, so that each run is long beside the start of a thread.
            twenty = study | {"trajectories": 20, "steps": study["trajectories"] * study["steps"] // 10}
            with on_cores(2):
                rounds = [[steps_per_second(twenty | {"threads": n}, repeats=3) for n in (1, 2)] for _ in range(7)]
            one, two = np.max(rounds, axis=0)
            print_row(f"{name}: two threads against one, at 20 trajectories", two / one)


def run(backend: str, pattern: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        beside_peers(backend, Path(name), pattern)
        if pattern in "growth":
            by_length(backend, Path(name))
            by_batch(backend, Path(name))
        if pattern in "costs" and backend == "cpu":
            other_costs(Path(name))
