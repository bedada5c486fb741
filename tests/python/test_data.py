"""Arrays and data frames as params and data, and .npy files as NumPy writes them."""

import pickle

import numpy as np
import pandas as pd
import pytest

import jostle

FEATURES = np.arange(60).reshape(3, 20) % 7
LABELS = np.array([1, -1, 1])
STUDY = {"loss": "softplus(-y*dot(a,x))", "x0": 0, "trajectories": 5, "steps": 6}


def losses(features, labels=LABELS):
    return jostle.simulate(data={"a": features, "y": labels}, **STUDY)["loss"].mean.tolist()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "f2", "i8", ">i4", "i2", "i1", "u8", "u4", "u2", "u1"])
def test_every_number_type_reads_alike(tmp_path, dtype, order):
    array = np.array(FEATURES, dtype=dtype, order=order)
    np.save(tmp_path / "a.npy", array)
    assert losses(tmp_path / "a.npy") == losses(array) == losses(FEATURES.astype(float))


def test_frames_lists_and_files_give_the_same_bytes(tmp_path):
    frame = pd.DataFrame(FEATURES).add_prefix("f").assign(label=LABELS)
    frame.to_csv(tmp_path / "table.csv")
    np.save(tmp_path / "flags.npy", FEATURES > 2)
    expected = losses(FEATURES)
    assert losses(frame.drop(columns="label"), frame["label"]) == expected
    assert losses(frame.convert_dtypes().iloc[:, :20], LABELS[:, None]) == expected
    assert losses(FEATURES.tolist(), LABELS.tolist()) == expected
    assert losses(f"{tmp_path}/table.csv:f0:f19", f"{tmp_path}/table.csv:label") == expected
    assert losses(tmp_path / "flags.npy") == losses(FEATURES > 2)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, np.nan, 1], "data y: row 1, column 0, counted from 0, is nan"),
        ([1, 1, None], "row 2, column 0, counted from 0, is None"),
        (pd.DataFrame({"label": [1, "yes", 1]}), r"row 1, column 0 \(label\), counted from 0, is 'yes'"),
        (pd.Series([1, None, 1], dtype="Int64"), "row 1, column 0"),
        (np.ma.masked_equal([1, 9, 1], 9), "row 1, column 0"),
        (np.array([1j, 1, 1]), "row 0, column 0"),
        (np.ones((3, 2, 2)), "3 dimensions"),
        (np.ones(4), "data a has 3 rows, and y has 4"),
        ([], "it is empty"),
    ],
)
def test_a_bad_cell_is_refused_with_its_place(labels, message):
    with pytest.raises(ValueError, match=message):
        losses(FEATURES, labels)


def test_frames_in_different_orders_are_refused():
    with pytest.raises(ValueError, match="different indexes"):
        losses(pd.DataFrame(FEATURES), pd.Series(LABELS).sort_values())


def test_a_bad_npy_file_is_refused(tmp_path):
    path = tmp_path / "a.npy"
    for array, message in (
        (FEATURES * 1j, "its type is '<c16'"),
        (np.where(FEATURES == 6, np.inf, 1), "row 0, column 6"),
    ):
        np.save(path, array)
        with pytest.raises(ValueError, match=message):
            losses(path)
    np.save(path, FEATURES)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="truncated"):
        losses(path)
    with path.open("wb") as file:
        np.lib.format.write_array_header_2_0(file, {"descr": "<f8", "fortran_order": False, "shape": (2**40, 20)})
    with pytest.raises(ValueError, match="the limits are"):
        losses(path)


def test_a_study_with_arrays_runs_again_from_its_result(tmp_path):
    matrix = np.cos(np.arange(400.0)).reshape(20, 20)
    study = STUDY | {"loss": "softplus(-y*dot(a,A@(s*x)))", "lr": np.linspace(0.01, 0.1, 20)}
    result = jostle.simulate(data={"a": FEATURES, "y": LABELS}, param={"A": matrix, "s": "1/(i+1)"}, **study)
    assert np.array_equal(result.study["param"]["A"], matrix)
    assert np.array_equal(jostle.simulate(**result.study)["loss"].mean, result["loss"].mean)

    result.save(tmp_path / "result.json")
    for stored in (jostle.load(tmp_path / "result.json"), pickle.loads(pickle.dumps(result))):
        with pytest.raises(ValueError, match="give a again"):
            jostle.simulate(**stored.study)
        again = jostle.simulate(**stored.study | {"data": {"a": FEATURES, "y": LABELS}})
        assert np.array_equal(again["loss"].mean, result["loss"].mean)

    paths = jostle.replay(**result.study)
    assert np.array_equal(pickle.loads(pickle.dumps(paths))["loss"], paths["loss"])


def test_a_noiseless_run_is_numpys():
    matrix, target = np.cos(np.arange(900.0) ** 2).reshape(30, 30), np.arange(30.0)
    x = np.zeros(30)
    for _ in range(10):
        x -= 0.01 * matrix.T @ (matrix @ x - target)
    study = {"loss": "sum((A@x-b)^2)/2", "x0": 0, "lr": 0.01, "beta": 0, "noise": 0, "steps": 10, "trajectories": 1}
    result = jostle.simulate(param={"A": matrix, "b": target}, keep_final=True, **study)
    np.testing.assert_allclose(result.final.x[0], x, rtol=1e-12)
