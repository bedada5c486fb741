"""An honest JAX version of each feature: one jitted lax.scan, with float32 noise and moments from raw sums."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


@dataclass(frozen=True)
class Job:
    #: Of x, which is [coordinate, cell, trajectory], and of a function that draws a normal.
    gradient: Callable[[Any, Callable[[], Any]], Any] = lambda x, z: 2 * x
    x0: float = 5.0
    noise: float = 0.5
    dimensions: int = 1
    grid: tuple[int, int] | None = None
    optimizer: str = "momentum"
    distribution: str = "normal"
    schedule: Callable[[Any], Any] | None = None
    clip: float | None = None
    observe: Callable[[Any, Any], list[Any]] = lambda x, v: [x, v]
    stop: Callable[[Any], Any] | None = None
    histogram: tuple[float, float] | None = None
    quantiles: bool = False
    average: bool = False
    paths: bool = False
    #: Of x, and of v too if there are two: each has 100 bins from minus its limit to plus it.
    density_limits: tuple[float, ...] = ()
    lags: int = 0
    independent: bool = False


def draw(key: Any, shape: tuple[int, ...], distribution: str) -> Any:
    if distribution == "normal":
        return jax.random.normal(key, shape, "float32")
    if distribution == "uniform":
        return jax.random.uniform(key, shape, "float32", -(3**0.5), 3**0.5)
    # The same closed forms as Jostle's, which are faster than jax.random.t.
    angle, radius = jax.random.uniform(key, (2, *shape), "float32", 1e-7, 1 - 1e-7)
    angle = jnp.pi * (angle - 0.5)
    if distribution == "student":
        return jnp.sqrt(3 * (radius ** (-2 / 3) - 1)) * jnp.sin(angle)
    return jnp.sin(1.5 * angle) / jnp.cos(angle) ** (2 / 3) * (jnp.cos(angle / 2) / -jnp.log(radius)) ** (-1 / 3)


def update(job: Job, state: dict[str, Any], g: Any, lr: Any, beta: Any) -> dict[str, Any]:
    x, v, t = state["x"], state["v"], state["t"]
    if job.optimizer == "adam":
        v = beta * v + (1 - beta) * g
        square = 0.999 * state["square"] + 0.001 * g * g
        x = x - lr / (1 - beta ** (t + 1)) * v / (jnp.sqrt(square / (1 - 0.999 ** (t + 1))) + 1e-8)
        return {"x": x, "v": v, "square": square}
    v = beta * v + g
    return {"x": x - lr * (g + beta * v if job.optimizer == "nesterov" else v), "v": v}


def row_of(job: Job, state: dict[str, Any]) -> list[Any]:
    values = job.observe(state["x"], state["v"])
    if job.paths:
        return values
    if job.stop:
        running = state["stopped_at"] < 0
        values = [jnp.where(running, value, 0) for value in values]
    row = [power.sum(-1) for value in values for power in (value, value * value)]
    if job.stop:
        row.append(running.sum(-1))
    if job.histogram:
        low, high = job.histogram
        bins = jnp.clip(jnp.floor((values[0][0] - low) * (64 / (high - low))) + 1, 0, 65).astype("int32")
        row.append(jax.vmap(lambda cell: jnp.bincount(cell, length=66))(bins))
    if job.quantiles:
        row += [jnp.quantile(value, jnp.array([0.05, 0.5, 0.95]), axis=-1, method="lower") for value in values]
    return row


def density_of(job: Job, traces: tuple[Any, Any]) -> Any:
    index = 0
    for values, limit in zip(traces, job.density_limits, strict=False):
        index = index * 102 + jnp.clip(jnp.floor((values[:, 0] + limit) * (50 / limit)) + 1, 0, 101).astype("int32")
    count = partial(jnp.bincount, length=102 ** len(job.density_limits))
    return jax.vmap(lambda cell: count(cell.ravel()), 1)(index)


def with_products(state: dict[str, Any], trace: Any) -> dict[str, Any]:
    """By FFT, which for 200 lags is faster in JAX than a multiply for each. Time is the last axis."""
    recent = jnp.moveaxis(trace[:, 0], 0, -1)
    series = jnp.concatenate([state["history"], recent], -1)
    size = 1 << (series.shape[-1] - 1).bit_length()
    lags = state["history"].shape[-1]
    products = jnp.fft.irfft(jnp.fft.rfft(series, size) * jnp.fft.rfft(recent, size).conj(), size)[..., : lags + 1]
    return state | {"history": series[..., -lags:], "products": state["products"] + products}


def compile_job(job: Job, dtype: str, trajectories: int, steps: int, every: int) -> Any:
    lr: Any = 0.05
    beta: Any = 0.9
    if job.grid:
        axes = jnp.linspace(0.001, 0.01, job.grid[0]), jnp.linspace(0, 0.99, job.grid[1])
        lr, beta = (axis.reshape(-1, 1).astype(dtype) for axis in jnp.meshgrid(*axes, indexing="ij"))
    shape = (job.dimensions, job.grid[0] * job.grid[1] if job.grid else 1, trajectories)
    shared = shape if job.independent else (job.dimensions, 1, trajectories)

    def step(state: dict[str, Any], drawn: tuple[Any, Any]) -> tuple[dict[str, Any], Any]:
        z, key = drawn
        g = job.gradient(state["x"], lambda: draw(key, shared, "normal")) + job.noise * z
        if job.clip:
            g = jnp.clip(g, -job.clip, job.clip)
        state = state | update(job, state, g, lr * job.schedule(state["t"]) if job.schedule else lr, beta)
        state["t"] += 1
        if job.stop:
            now = (state["stopped_at"] < 0) & job.stop(state["x"])
            state["stopped_at"] = jnp.where(now, state["t"].astype("int32"), state["stopped_at"])
        if job.average:
            state["sum"] += state["x"]
        return state, (state["x"], state["v"]) if job.density_limits or job.lags else None

    # Drawing up to a hundred steps' noise at once is what the sweep peer does.
    batch = min(every, 250 if job.lags else 10 if job.independent or job.density_limits else 100)

    def several_steps(state: dict[str, Any], key: Any) -> Any:
        drawn = draw(key, (batch, *shared), job.distribution), jax.random.split(key, batch)
        state, traces = jax.lax.scan(step, state, drawn)
        if job.density_limits:
            state["counts"] += density_of(job, traces)
        return with_products(state, traces[0]) if job.lags else state, None

    def to_next_row(state: dict[str, Any], key: Any) -> tuple[dict[str, Any], list[Any]]:
        if every == 1:
            state = step(state, (draw(key, shared, job.distribution), jax.random.fold_in(key, 1)))[0]
        else:
            state = jax.lax.scan(several_steps, state, jax.random.split(key, every // batch))[0]
        return state, row_of(job, state)

    def run(key: Any) -> Any:
        zeros = jnp.zeros(shape, dtype)
        state = {"x": zeros + job.x0, "v": zeros, "t": jnp.zeros((), dtype), "square": zeros, "sum": zeros}
        state["stopped_at"] = jnp.full(shape, -1, "int32")
        if job.density_limits:
            state["counts"] = jnp.zeros((shape[1], 102 ** len(job.density_limits)), "int64")
        if job.lags:
            state["history"], state["products"] = (jnp.zeros((*shape[1:], job.lags + i), dtype) for i in (0, 1))
        state, rows = jax.lax.scan(to_next_row, state, jax.random.split(key, steps // every))
        endings = [state[name].mean(-1) for name, wanted in (("sum", job.average), ("stopped_at", job.stop)) if wanted]
        if job.lags:
            endings += [state["products"].mean(-2), state["products"].var(-2)]
        return rows, endings, state.get("counts")

    return jax.jit(run)
