"""The feature matrix: each study as Jostle's options, and as the same job for the JAX peer."""

from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
from jax_scan import Job

Options = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    options: Options
    peer: Job = field(default_factory=Job)
    cells: int = 1
    #: What time_library calls.
    call: str = "simulate"
    #: The count that grows on a GPU, and in the check that time and memory grow no faster than the work.
    size: str = "trajectories"
    #: Where the study lists its rows, JAX gets fewer, evenly spaced.
    peer_record_every: int = 1

    def steps(self, options: Options) -> float:
        return float(self.cells * options["trajectories"] * options["steps"])


def sized(trajectories: float, steps: float = 50, **options: Any) -> Options:
    return {"trajectories": int(trajectories), "steps": int(steps), **options}


WELL: Options = {"loss": "(x^2-1)^2/4", "x0": -1, "noise": 1}
WELL_JOB: dict[str, Any] = {"gradient": lambda x, z: x * (x * x - 1), "x0": -1.0, "noise": 1.0}
SWEEP = sized(256, 1000, **WELL, record_every=100, sweep=["lr=0.001:0.01:32", "beta=0:0.99:32"])
SWEEP_JOB = {**WELL_JOB, "grid": (32, 32)}
WITHOUT_ROWS = sized(2**16, 1000, record_every=1000)
BOWL = "+".join(f"(x[{i}]-x[{(i + 1) % 16}]/4)^2" for i in range(16))


def bowl_gradient(x: Any, z: Any) -> Any:
    gap = 2 * (x - jnp.roll(x, -1, axis=0) / 4)
    return gap - jnp.roll(gap, 1, axis=0) / 4


CASES = [
    Case("reference problem", sized(2**22)),
    Case("loss x^2", sized(2**22, loss="x^2")),
    Case("double well", sized(2**21, **WELL), Job(**WELL_JOB)),
    Case("C++ functor", sized(2**21, x0=-1, noise=1), Job(**WELL_JOB), call="functor"),
    Case(
        "transcendental loss",
        sized(2**20, loss="log(1+exp(x))+cos(x)"),
        Job(gradient=lambda x, z: 1 / (1 + jnp.exp(-x)) - jnp.sin(x)),
    ),
    Case(
        "multiplicative noise",
        sized(2**21, gradient="(1+0.5*z)*x", noise=0.5),
        Job(gradient=lambda x, z: (1 + 0.5 * z()) * x),
    ),
    Case("16 coordinates", sized(2**17, loss=BOWL), Job(gradient=bowl_gradient, dimensions=16)),
    Case("Nesterov", sized(2**21, optimizer="nesterov"), Job(optimizer="nesterov")),
    Case("Adam, 2 coordinates", sized(2**20, optimizer="adam", x0="[5,5]"), Job(optimizer="adam", dimensions=2)),
    Case("clipping", sized(2**21, clip=1), Job(clip=1.0)),
    Case("uniform noise", sized(2**21, distribution="uniform"), Job(distribution="uniform")),
    Case("Student noise", sized(2**20, distribution="student", dof=3), Job(distribution="student")),
    Case("stable noise", sized(2**19, distribution="stable", alpha=1.5), Job(distribution="stable")),
    Case("schedule", sized(2**21, lr="0.05/sqrt(1+t)"), Job(schedule=lambda t: 1 / jnp.sqrt(1.0 + t))),
    Case(
        "observables",
        sized(2**21, observe=["abs(v)", "x*v", "x>0"]),
        Job(observe=lambda x, v: [jnp.abs(v), x * v, (x > 0).astype(x.dtype)]),
    ),
    Case("stop", sized(2**21, stop="x<-3.02"), Job(stop=lambda x: x < -3.02)),
    Case("histogram", sized(2**20, histogram=["x=-5:5:64"]), Job(histogram=(-5.0, 5.0))),
    Case("quantiles", sized(2**18, quantiles="0.05,0.5,0.95"), Job(quantiles=True)),
    Case("time average", sized(2**17, 1000, record_every=1000, average=["x"]), Job(average=True)),
    Case("rows in even ratios", sized(2**17, 1000, record="1:1000:30:log"), peer_record_every=100),
    Case("density", {**WITHOUT_ROWS, "density": "x=-1:1:100"}, Job(density_limits=(1,))),
    Case("density of two", {**WITHOUT_ROWS, "density": "x=-1:1:100,v=-6:6:100"}, Job(density_limits=(1, 6))),
    Case("200 lags", {**WITHOUT_ROWS, "trajectories": 2**13, "correlate": "x=200"}, Job(lags=200)),
    Case("reference sweep", SWEEP, Job(**SWEEP_JOB), cells=1024),
    Case("sweep with a stop", {**SWEEP, "stop": "x>=100"}, Job(**SWEEP_JOB, stop=lambda x: x >= 100), cells=1024),
    Case(
        "sweep with a histogram",
        {**SWEEP, "histogram": ["x=-2:2:64"]},
        Job(**SWEEP_JOB, histogram=(-2.0, 2.0)),
        cells=1024,
    ),
    Case("independent cells", {**SWEEP, "independent": True}, Job(**SWEEP_JOB, independent=True), cells=1024),
    Case("replay", sized(256, 4000), Job(paths=True), call="replay", size="steps"),
    Case("300 x 2e6 steps", sized(300, 2e6), size="steps"),
    Case("2e8 x 3 steps", sized(2e8, 3)),
    Case("prime count, odd offset", sized(1_000_003, 47, first_trajectory=4_294_900_001)),
    Case("1e5 rows", sized(3000, 1e5)),
    Case("1e5 cells of 100", sized(100, sweep=["lr=0.001:0.01:400", "beta=0:0.99:250"]), Job(grid=(400, 250)), 100_000),
    Case("1,000 trajectories", sized(1000)),
]
