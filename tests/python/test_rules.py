"""Update rules through the package, beside NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jostle

SAM_WITH_MEMORY = {
    "state": {"m": 0, "travelled": 0},
    "update": ["m = 0.5*m + g(x + 0.1*g/norm(g))", "x -= lr*m", "travelled += lr*norm(m)"],
    "loss": "sum((x^2-1)^2)/4",
    "x0": [0.5, -2, 3],
    "steps": 20,
}


def test_a_rule_takes_the_steps_that_numpy_does():
    def gradient(x):
        return x * (x**2 - 1)

    x, m, travelled = np.array([0.5, -2, 3]), 0, 0
    for _ in range(20):
        m = 0.5 * m + gradient(x + 0.1 * gradient(x) / np.linalg.norm(gradient(x)))
        x = x - 0.05 * m
        travelled += 0.05 * np.linalg.norm(m)
    final = jostle.simulate(**SAM_WITH_MEMORY, noise=0, trajectories=1, keep_final=True).final
    assert_allclose(final.x[0], x, rtol=1e-12)
    assert_allclose(final.states["m"][0], m, rtol=1e-12)
    assert_allclose(final.states["travelled"], [travelled], rtol=1e-12)
    assert final.v is None


def test_states_reach_the_final_file_cells_pickles_and_xarray(tmp_path):
    result = jostle.simulate(
        **SAM_WITH_MEMORY, trajectories=300, sweep={"lr": [0.01, 0.02]}, keep_final=True, final=tmp_path / "f.npy"
    )
    records = np.load(tmp_path / "f.npy")
    assert records.dtype.names == ("x", "m", "travelled", "stop_step")
    for each in result, pickle.loads(pickle.dumps(result)):
        assert_array_equal(each.final.states["m"], records["m"], strict=True)
        assert_array_equal(each.cell(1).final.states["travelled"], records["travelled"][1], strict=True)
        assert each.to_xarray()["final_m"].dims == ("lr", "trajectory", "coordinate")


def test_a_saved_rule_runs_again_and_replays(tmp_path):
    result = jostle.simulate(**SAM_WITH_MEMORY, trajectories=1, observe="travelled")
    result.save(tmp_path / "r.json")
    study = jostle.load(tmp_path / "r.json").study
    assert jostle.simulate(**study).to_json() == result.to_json()
    assert_array_equal(jostle.replay(0, **study)["travelled"][0], result["travelled"].mean)


@pytest.mark.parametrize("name", [name for name in jostle.optimizers() if " " not in name])
def test_each_optimizer_is_its_keywords(name):
    typed = jostle.simulate(**jostle.optimizers()[name], trajectories=100)
    assert_array_equal(typed["x"].mean, jostle.simulate(optimizer=name, trajectories=100)["x"].mean)


def test_adams_second_moment_can_be_observed():
    assert jostle.simulate(optimizer="adam", noise=0, steps=1, observe="s")["s"].mean[1] == pytest.approx(0.1)
