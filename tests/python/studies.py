"""Studies that several tests use."""

import pytest
from hypothesis import strategies as st

import jostle

ignore_notes = pytest.mark.filterwarnings("ignore::jostle.NoteWarning")

#: Has every kind of statistic, and no two dimensions of one length.
RICH = {
    "loss": "(x^2 - a)^2 / 4",
    "param": {"a": 1},
    "x0": -1,
    "noise": 2,
    "sweep": {"lr": [0.02, 0.05], "beta": [0, 0.3, 0.6]},
    "stop": "x >= 0",
    "steps": 60,
    "record_every": 10,
    "trajectories": 700,
    "histogram": {"x": (-2, 0, 8)},
    "quantiles": [0.1, 0.25, 0.5, 0.9],
    "average": {"polyak": "x"},
}

#: Would run for hours, so only an interruption ends it.
ENDLESS = {"trajectories": 1e13, "backend": "cpu"}

small_studies = st.fixed_dictionaries(
    {"trajectories": st.integers(1, 1500), "steps": st.integers(1, 12), "seed": st.integers(0, 2**64 - 1)},
    optional={
        "lr": st.floats(0, 0.5) | st.lists(st.floats(0, 0.1), min_size=12, max_size=12).map(jostle.Schedule),
        "x0": st.floats(-10, 10),
        "first_trajectory": st.integers(0, 2**60),
        "precision": st.sampled_from(["double", "single"]),
        "optimizer": st.sampled_from(["momentum", "nesterov", "qhm", "adam", "adamw"]),
        "loss": st.sampled_from(["(x^2-1)^2/4", "x^2 + sin(x)"]),
        "bounds": st.sampled_from([(-3, 3), (None, 2)]),
        "sweep": st.fixed_dictionaries({"beta": st.lists(st.floats(0, 0.9), min_size=1, max_size=3)}),
        "stop": st.just("x < 1"),
        "histogram": st.sampled_from(["x", {"v": (-5, 5, 7)}]),
        "quantiles": st.just([0.5]),
        "average": st.just("x^2"),
    },
)
