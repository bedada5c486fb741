import pickle

import numpy as np
import pytest

import jostle

WELLS = {
    "loss": "(x^2-1)^2",
    "beta": 0,
    "lr": 0.01,
    "noise": "sqrt(200/b)",
    "stop": {"left": "x <= -1", "right": "x >= 1"},
    "steps": 10_000,
    "record_every": 10_000,
}


def test_a_sweep_of_starts_gives_the_committor():
    r = jostle.simulate(**WELLS, param={"b": 3}, sweep={"x0": [-0.5, 0, 0.5]}, trajectories=2000, keep_final=True)
    right = r.exits["right"]
    assert right.probability[1] == pytest.approx(0.5, abs=5 * right.sem[1])
    assert not right.time_is_conditional.any()
    assert (r.final.exit == 1).sum(axis=-1).tolist() == right.count.tolist()
    assert r.to_pandas("exits")["exit"].tolist() == ["left", "right"] * 3
    assert r.to_xarray()["right_exit_probability"].dims == ("x0",)
    assert r.plot().get_ylabel() == "probability of right (by step 10000;\nbars of 2 s.e.)"
    assert r.plot().get_yscale() == "linear"
    assert jostle.simulate(**r.study).to_json() == r.to_json()
    copy = pickle.loads(pickle.dumps(r)).cell(2)
    assert copy.exits["left"].count == r.exits["left"].count[2]
    np.testing.assert_array_equal(copy.final.exit, r.final.exit[2])


def test_a_rare_exit_is_estimated():
    r = jostle.simulate(**WELLS, x0=-0.9, sweep={"b": [5, 10]}, rare="right", trajectories=65536)
    right = r.exits["right"]
    assert (abs(right.probability - [1.5845981e-3, 1.5104291e-5]) < 5 * right.sem).all()
    assert r.rare.stages[1] > r.rare.stages[0]
    assert np.isnan(r.rare.inferred_rate).all()
    assert f"exit right: probability {right.probability[1]:.6g}" in repr(r.cell(1))


def test_paths_tell_their_exits():
    paths = jostle.replay(range(40), **WELLS, x0=0, param={"b": 3})
    assert set(paths.exit) == {0, 1}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(paths)).exit, paths.exit)
    assert jostle.replay([0], stop="x < 0").exit is None
