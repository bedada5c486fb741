import copy
import gc
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import jostle
from studies import RICH, ignore_notes, small_studies

pytestmark = ignore_notes


@pytest.fixture(scope="module")
def rich():
    with pytest.warns(jostle.NoteWarning, match="lower bound"):
        return jostle.simulate(**RICH, keep_final=True)


def test_the_reference_problem_has_its_known_answer():
    truth, sample = jostle.exact(), jostle.simulate(trajectories=1e5)
    assert (truth.exact, sample.exact) == (True, False)
    assert (truth["v"].mean[-1], truth["v"].var[-1]) == pytest.approx((-0.8866421977, 1.345132612))
    assert (abs(sample["v"].mean - truth["v"].mean) <= 5 * sample["v"].sem).all()
    assert sample.report.updates == 50e5


def test_arrays_lead_with_the_axes_of_the_sweep(rich):
    assert rich.shape == rich.diverged.shape == rich.passage.sem.shape == rich.averages["polyak"].var.shape == (2, 3)
    assert rich["x"].mean.shape == rich.count.shape == rich.histograms["x"].below.shape == (2, 3, 7)
    assert rich["x"].quantiles.shape == (2, 3, 7, 4)
    assert rich.histograms["x"].counts.shape == (2, 3, 7, 8)
    assert rich.histograms["x"].edges.shape == (2, 3, 9)
    assert rich.final.x.shape == rich.final.stop_step.shape == (2, 3, 700)


def test_a_cell_equals_its_own_run(rich):
    alone = jostle.simulate(**RICH | {"sweep": None, "lr": 0.05, "beta": 0.3}, keep_final=True)
    assert_array_equal(rich["v"].var[1, 1], alone["v"].var)
    assert_array_equal(rich["v"].quantiles[1, 1], alone["v"].quantiles)
    assert_array_equal(rich.histograms["x"].counts[1, 1], alone.histograms["x"].counts)
    assert_array_equal(rich.cell(1, -2).final.v, alone.final.v)
    assert rich.passage.restricted_mean[1, 1] == alone.passage.restricted_mean
    assert rich.cell(1, 1).study == alone.study
    for index in [(1,), (2, 0), (0, 0, 0)]:
        with pytest.raises(IndexError):
            rich.cell(*index)


def test_statistics_agree_with_the_replayed_paths(rich):
    paths = jostle.replay(**RICH)
    assert paths["x"].shape == (2, 3, 700, 7)
    assert_allclose(np.nanmean(paths["x"], axis=-2), rich["x"].mean)
    assert_allclose(np.nanstd(paths["v"], axis=-2, ddof=1), rich["v"].std)
    assert_array_equal(np.isfinite(paths["x"]).mean(axis=-2), rich.survival)
    assert_array_equal(paths.stop_step, rich.final.stop_step)
    assert_array_equal((paths.stop_step < 0).sum(axis=-1), rich.passage.censored)
    histogram, last = rich.histograms["x"], paths["x"][0, 0, :, -1]
    assert_allclose(
        histogram.density[0, 0, -1], np.histogram(last, histogram.edges[0, 0])[0] / rich.count[0, 0, -1] * 4
    )


@pytest.mark.parametrize("x0", [1, [1, 2]])
def test_final_states_in_memory_equal_those_in_the_file(tmp_path, x0):
    result = jostle.simulate(
        x0=x0, sweep={"lr": [0.1, 0.2, 0.3]}, trajectories=5, keep_final=True, final=tmp_path / "f.npy"
    )
    for name in ("x", "v", "stop_step"):
        assert_array_equal(getattr(result.final, name), np.load(tmp_path / "f.npy")[name], strict=True)


def test_arrays_are_read_only_views_that_outlive_the_result():
    result = jostle.simulate(trajectories=10, steps=1e5, keep_final=True)
    mean, final = result["x"].mean, result.final.x
    assert not mean.flags.owndata
    with pytest.raises(ValueError, match="read-only"):
        mean[0] = 0
    expected = mean.copy(), final.copy()
    del result
    gc.collect()
    jostle.simulate(trajectories=10, steps=1e5, seed=1, keep_final=True)
    assert_array_equal(mean, expected[0])
    assert_array_equal(final, expected[1])


def test_an_unknown_name_is_met_with_the_known_ones(rich):
    assert "x" in rich
    assert "y" not in rich
    with pytest.raises(KeyError, match="there is x, v"):
        rich["y"]


def test_notes_are_warnings_at_the_line_of_the_call():
    with pytest.warns(jostle.NoteWarning, match="diverged") as caught:
        result = jostle.simulate(lr=5, steps=1000, trajectories=3)
    assert [(str(warning.message), warning.filename) for warning in caught] == [(result.notes[0], __file__)]
    assert result.diverged == 3


def test_files_load_again(rich, tmp_path):
    rich.save(tmp_path / "run.json")
    with pytest.warns(jostle.NoteWarning):
        assert jostle.load(tmp_path / "run.json").to_json() == rich.to_json()
    with pytest.raises(ValueError, match=r"ends in \.csv"):
        rich.save(tmp_path / "run.xls")
    with pytest.raises(ValueError, match=r"absent\.json"):
        jostle.load(tmp_path / "absent.json")


def test_data_frames_equal_the_csv_files(rich, tmp_path):
    paths = jostle.replay(range(3), **RICH)
    rich.save(tmp_path / "run.csv")
    paths.save(tmp_path / "paths.csv")
    frames = {
        "run": rich.to_pandas(),
        "run.cells": rich.to_pandas("cells"),
        "run.histograms": rich.to_pandas("histograms"),
        "paths": paths.to_pandas(),
    }
    for name, frame in frames.items():
        stored = pd.read_csv(tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(frame, stored, check_exact=True)
    with pytest.raises(ValueError, match="no table 'cells'"):
        jostle.exact().to_pandas("cells")


def test_datasets_select_by_value(rich):
    cell = rich.to_xarray().sel(lr=0.05, beta=0.3)
    assert cell["x_quantiles"].sel(step=20, level=0.5) == rich["x"].quantiles[1, 1, 2, 2]
    assert cell["polyak_average_mean"] == rich.averages["polyak"].mean[1, 1]
    assert cell["stop_time"] == rich.passage.restricted_mean[1, 1]
    assert_array_equal(cell["x_counts"], rich.histograms["x"].counts[1, 1])
    assert_array_equal(cell["final_x"], rich.final.x[1, 1])


def test_a_zipped_dataset_has_one_dimension_for_its_cells():
    study = {"sweep": {"lr": [0.1, 0.2], "beta": [0, 0.5]}, "zip": True, "x0": [1, 2]}
    assert jostle.simulate(**study, trajectories=3, keep_final=True).to_xarray()["final_v"].dims == (
        "cell",
        "trajectory",
        "coordinate",
    )
    paths = jostle.replay([4, 9], **study)
    dataset = paths.to_xarray()
    assert_array_equal(dataset["beta"], [0, 0.5])
    assert_array_equal(dataset["x[1]"].sel(trajectory=9), paths["x[1]"][:, 1])


@given(small_studies)
def test_pickles_keep_everything(study):
    result, paths = jostle.simulate(**study, keep_final=True), jostle.replay([3, 1], **study)
    result_again, paths_again = pickle.loads(pickle.dumps((result, paths)))
    assert (result_again.to_json(), paths_again.to_json()) == (result.to_json(), paths.to_json())
    assert result_again.report == result.report
    assert_array_equal(result_again.final.x, result.final.x)


def test_a_copy_still_has_the_final_states_of_its_cells(rich):
    assert_array_equal(copy.deepcopy(rich).cell(1, 2).final.x, rich.final.x[1, 2])


def test_reprs_summarise(rich):
    assert "700 trajectories, 60 steps, 7 rows" in repr(rich)
    assert "lr (2 from 0.02 to 0.05) by beta (3 from 0 to 0.6)" in repr(rich)
    assert "mean stopping time at least" in repr(rich.cell(0, 0))
    assert "v at the last step: mean -0.886642" in repr(jostle.exact())
    assert "8 trajectories" in repr(jostle.replay())


def test_a_missing_extra_is_named(rich, monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(ImportError, match="pip install xarray"):
        rich.to_xarray()


def test_validate_reports_each_check():
    validation = jostle.validate(trajectories=2000, backend="cpu")
    assert validation
    assert [check.outcome for check in validation.checks] == ["passed"] * (len(jostle.devices().simd_targets) + 1)
    assert "skipped exact solution" in repr(jostle.validate(loss="x^4", x0=1, trajectories=10, backend="cpu"))
    assert not jostle.Validation(passed=False, checks=())
