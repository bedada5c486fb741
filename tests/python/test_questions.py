import pickle

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import jostle
from studies import ignore_notes

pytestmark = ignore_notes

MODEL = {"sweep": {"beta": [0, 0.5, 0.9]}, "independent": True, "steps": 60, "trajectories": 40}
QUESTIONS = {"density": {"x": (-1, 1, 5), "v": (-3, 3, 4)}, "correlate": {"x": 7}, "record": [3], "burn_in": 10}


def test_densities_and_correlations_are_those_of_the_paths():
    result = jostle.simulate(**MODEL, **QUESTIONS)
    paths = jostle.replay(**MODEL)
    x, v = paths["x"][2, :, 11:], paths["v"][2, :, 11:]
    density, correlation = result.densities["x,v"], result.correlations["x"]
    counts, _, _ = np.histogram2d(x.ravel(), v.ravel(), [density.edges[2], density.y_edges[2]])
    assert_array_equal(density.counts[2], counts)
    assert density.outside[2] == x.size - counts.sum()
    assert_allclose(density.density[2], counts / x.size / (0.4 * 1.5))
    products = (x[:, 7:] * x[:, :-7]).mean(axis=1)
    assert correlation.lags[-1] == 7
    assert_allclose(correlation.sem[2, 7], products.std(ddof=1) / np.sqrt(40))
    assert_allclose(correlation.autocovariance[2, 7], products.mean() - ((x[:, 7:] + x[:, :-7]).mean() / 2) ** 2)


def test_they_reach_every_form_of_a_result(tmp_path):
    result = jostle.simulate(**MODEL, **QUESTIONS)
    expected = result.correlations["x"].autocorrelation
    assert_array_equal(result.to_pandas("correlations")["autocorrelation"], expected.ravel())
    assert_array_equal(result.to_xarray()["x_autocorrelation"], expected)
    assert_array_equal(result.cell(1).correlations["x"].autocorrelation, expected[1])
    assert result.to_pandas("densities").groupby("beta")["count"].sum().tolist() == [40 * 50] * 3
    result.save(tmp_path / "run.npz")
    dataset = result.to_xarray()
    assert_allclose(dataset["x,v_density"]["x,v_density_y_bin"], [-2.25, -0.75, 0.75, 2.25])
    assert_array_equal(dataset["x_autocorrelation"]["x_lag"], range(8))
    assert_array_equal(np.load(tmp_path / "run.npz")["x,v_density_counts"], result.densities["x,v"].counts)
    assert pickle.loads(pickle.dumps(result)).to_json() == jostle.simulate(**result.study).to_json() == result.to_json()


def test_a_saved_replay_loads(tmp_path):
    paths = jostle.replay([3, 10**12], **MODEL, stop={"low": "x < -1", "late": "t > 55 and x > 0"})
    paths.save(tmp_path / "paths.json")
    loaded = jostle.load(tmp_path / "paths.json")
    assert_array_equal(loaded["v"], paths["v"])
    assert loaded.to_json() == paths.to_json()
