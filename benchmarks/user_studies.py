"""Studies that researchers run, each beside the faster of JAX and Numba, and what some features cost."""

import sys
from dataclasses import dataclass
from typing import Any

from headlines import PEERS, SWEEP
from timing import library_seconds, peer_rates, print_head, print_row

ROUNDS = 3
GRID: dict[str, Any] = {"trajectories": 256, "steps": 1000}
MUELLER_BROWN = (
    "-200*exp(-(x[0]-1)^2-10*x[1]^2)-100*exp(-x[0]^2-10*(x[1]-0.5)^2)"
    "-170*exp(-6.5*(x[0]+0.5)^2+11*(x[0]+0.5)*(x[1]-1.5)-6.5*(x[1]-1.5)^2)"
    "+15*exp(0.7*(x[0]+1)^2+0.6*(x[0]+1)*(x[1]-1)+0.7*(x[1]-1)^2)"
)


@dataclass(frozen=True)
class Study:
    options: dict[str, Any]
    #: The updates that count.
    steps: float

    def rate(self) -> float:
        return self.steps / library_seconds({**self.options, "backend": "cpu"}, repeats=5)


WELL: dict[str, Any] = {"loss": "(x^2-1)^2/4", "x0": -1, "beta": 0, "noise": 2, "trajectories": 20_000}
MEAN_ESCAPE_TIME = 693.2148


def escape(record_every: int) -> Study:
    """Only the steps before the exit count."""
    return Study({**WELL, "stop": "x>=0", "steps": 20_000, "record_every": record_every}, 20_000 * MEAN_ESCAPE_TIME)


def no_escape(record_every: int) -> Study:
    return Study({**WELL, "steps": 1000, "record_every": record_every}, 20_000 * 1000)


#: By their names in study_peers.py.
WITH_PEERS = {
    "escape": escape(20_000),
    "well_sweep": Study({**SWEEP, **GRID}, 1024 * 256 * 1000),
    "lion_sweep": Study(
        {
            **GRID,
            "loss": "(1-x[0])^2+10*(x[1]-x[0]^2)^2",
            "x0": "[-1,1]",
            "optimizer": "lion",
            "record_every": 100,
            "sweep": ["lr=0.001:0.01:32", "noise=0.1:3:32"],
        },
        1024 * 256 * 1000,
    ),
}

LONG_SWEEP = Study({**SWEEP, "trajectories": 1024, "steps": 2000}, 1024 * 1024 * 2000)
REFERENCE = Study({"trajectories": 10**6}, 5e7)
WITHOUT_ROWS = Study({"trajectories": 2**14, "steps": 4000, "record_every": 4000}, 2**14 * 4000)
WITH_A_STOP = Study({**WITHOUT_ROWS.options, "x0": 0, "stop": "x>0.6"}, WITHOUT_ROWS.steps)


def adding_to(plain: Study, **options: str) -> tuple[Study, Study]:
    return Study({**plain.options, **options}, plain.steps), plain


#: Each with the plain study that it is compared with.
VARIATIONS = {
    "The reference sweep with bounds and a two-sided stop": adding_to(
        LONG_SWEEP, bounds="-9:9", stop="x>=100 or x<-100"
    ),
    "The reference problem with quantiles": adding_to(REFERENCE, quantiles="0.05,0.5,0.95"),
    "A density of 100 bins, against no rows": adding_to(WITHOUT_ROWS, density="x=-1:1:100"),
    "A density whose sample fills its 100 bins": adding_to(WITHOUT_ROWS, density="x=-0.5:0.5:100"),
    "A density whose sample fills its 200 bins": adding_to(WITHOUT_ROWS, density="x=-0.5:0.5:200"),
    "A density whose sample fills its 1,000 bins": adding_to(WITHOUT_ROWS, density="x=-0.5:0.5:1000"),
    "A density of 100 logarithmic bins": adding_to(WITHOUT_ROWS, density="x=0.001:1:100:log"),
    "A density of 100 bins, beside a stop": adding_to(WITH_A_STOP, density="x=-0.5:0.5:100"),
    "A density of 100 x 100 bins": adding_to(WITHOUT_ROWS, density="x=-1:1:100,v=-6:6:100"),
    "A correlation with 10 lags": adding_to(WITHOUT_ROWS, correlate="x=10"),
    "A correlation with 200 lags": adding_to(WITHOUT_ROWS, correlate="x=200"),
    "A sweep with a density of 100 bins": adding_to(LONG_SWEEP, density="x=-2:2:100"),
    "An escape with a row every 100 steps": (escape(100), no_escape(100)),
    "An escape with a row at every step": (escape(1), no_escape(1)),
    "The Müller-Brown potential": (
        Study(
            {"loss": MUELLER_BROWN, "x0": "[-0.55,1.44]", "lr": 1e-5, "noise": 100, "record_every": 100}
            | {"steps": 1000, "trajectories": 10**5},
            1e8,
        ),
        REFERENCE,
    ),
}


def beside_peers(pattern: str) -> None:
    """Rounds alternate between Jostle and the peers, since a shared machine's speed drifts."""
    print_head("Studies, float64, in G steps/s", ["Study", "Jostle", "Fastest peer", "Its rate", "Jostle is faster by"])
    for name, study in WITH_PEERS.items():
        if pattern not in name:
            continue
        rounds = [(study.rate(), peer_rates(sys.executable, PEERS / "study_peers.py", name)) for _ in range(ROUNDS)]
        ours = max(rate for rate, _ in rounds)
        theirs, peer = max((rate, peer) for _, rates in rounds for peer, rate in rates.items())
        print_row(name, ours / 1e9, peer.split()[1], theirs / 1e9, ours / theirs)


def variations(pattern: str) -> None:
    print_head("Variations, float64", ["Study", "G steps/s", "Against the plain study"])
    for name, studies in VARIATIONS.items():
        if pattern in name:
            varied, plain = map(max, zip(*([study.rate() for study in studies] for _ in range(ROUNDS)), strict=True))
            print_row(name, varied / 1e9, varied / plain)


def rare_exit() -> None:
    import jostle

    exact = 1.0422488e-9
    study: dict[str, Any] = {
        "loss": "(x^2-1)^2",
        "x0": -0.9,
        "beta": 0,
        "lr": 0.01,
        "noise": "sqrt(10)",
        "rare": "right",
    }
    study |= {"stop": ["left=x<=-1", "right=x>=1"], "steps": 10**5, "record_every": 10**5, "trajectories": 64 * 4096}
    found = jostle.simulate(**study, progress=False).exits["right"]
    print_head("A rare exit", ["Estimate over the exact value", "Standard error over it", "Seconds"])
    print_row(float(found.probability / exact), float(found.sem / exact), library_seconds(study))
