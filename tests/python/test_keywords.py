import inspect
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jostle
from jostle import _core
from studies import ignore_notes, small_studies

pytestmark = ignore_notes


def text_of(**options):
    return jostle.simulate(**{"trajectories": 300, "steps": 6, **options}).to_json()


def test_keywords_are_exactly_the_options_of_the_library():
    study = [option.name for option in _core.study_options()]
    execution = [option.name for option in _core.execution_options()]
    assert list(inspect.signature(jostle.exact).parameters) == [*study, "progress"]
    assert set(inspect.signature(jostle.simulate).parameters) == {*study, *execution, "progress", "keep_final"}


def test_the_docstring_explains_every_keyword():
    for option in _core.study_options() + _core.execution_options():
        assert f"  {option.name}\n      {option.help}" in jostle.simulate.__doc__


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        (
            {"lr": 0.002877, "seed": 2**64 - 1, "precision": "single"},
            f"--lr=0.002877 --seed={2**64 - 1} --precision=single",
        ),
        ({"x0": np.array([1.0, 9, 2])[::2], "gradient": ["x[1]", "x[0]"]}, "--x0=[1,2] --gradient=[x[1],x[0]]"),
        ({"loss": "a*x^2", "param": {"a": 0.3}, "bounds": (0, None)}, "--loss=a*x^2 --param=a=0.3 --bounds=0:inf"),
        ({"optimizer": "adam", "amsgrad": np.True_, "clip": 1}, "--optimizer=adam --amsgrad --clip=1"),
        ({"observe": ["v", {"speed": "abs(v)"}, "x>=1"]}, "--observe=v --observe=speed=abs(v) --observe=x>=1"),
        ({"sweep": {"lr": "0.01:0.1:4:log", "beta": (0, 0.9)}}, "--sweep=lr=0.01:0.1:4:log --sweep=beta=0,0.9"),
        ({"sweep": {"x0": range(2), "v0": pd.Series([3, 4])}, "zip": True}, "--sweep=x0=0,1 --sweep=v0=3,4 --zip"),
        ({"histogram": {"x": (1, 9, 4, "log"), "v": 5}}, "--histogram=x=1:9:4:log --histogram=v=auto:5"),
        ({"histogram": {"x": None}, "quantiles": 0.5}, "--histogram=x --quantiles=0.5"),
        ({"stop": "x<4", "average": {"m": "x"}, "burn_in": 2}, "--stop=x<4 --average=m=x --burn-in=2"),
        ({"record": np.geomspace(1, 5, 3), "correlate": {"x": 3}}, "--record=1,2,5 --correlate=x=3"),
        (
            {"density": [{"x": (0, 5, 4), "v": "1:9:2:log"}, "t=0:9:3"], "sweep": "lr=0,1", "independent": True},
            "--density=x=0:5:4,v=1:9:2:log --density=t=0:9:3 --sweep=lr=0,1 --independent",
        ),
    ],
)
def test_keywords_give_the_bytes_of_the_command(command, options, flags):
    assert text_of(**options) == command("run", "--trajectories=300", "--steps=6", "--format=json", *flags.split())


def test_exact_and_replay_give_the_bytes_of_the_command(command):
    assert jostle.exact(beta=0.5).to_json() == command("exact", "--beta=0.5", "--format=json")
    assert jostle.replay().to_json() == command("replay", "--format=json")
    assert jostle.replay(trajectories=11, first_trajectory=5).to_json() == command(
        "replay", "--trajectories=11", "--first-trajectory=5", "--format=json"
    )
    assert jostle.replay(np.array([7, 2**60 + 1])).to_json() == command(
        "replay", f"--trajectory=7,{2**60 + 1}", "--format=json"
    )


@pytest.mark.parametrize("count", [3e2, "3e2", np.int16(300), np.float32(300), np.array(300), Fraction(600, 2)])
def test_a_count_may_be_any_whole_number(count):
    assert text_of(trajectories=count) == text_of()


def test_none_is_the_default():
    assert text_of(lr=None, sweep=None, device=None, final=None) == text_of()


def test_no_seed_passes_through_a_double():
    seeds = [0, 1, 2**32, 2**53, 2**53 + 1, 2**64 - 1]
    results = [jostle.simulate(seed=np.uint64(seed), trajectories=4) for seed in seeds]
    assert [result.study["seed"] for result in results] == seeds
    assert len({result["x"].mean[-1] for result in results}) == len(seeds)
    assert jostle.exact(seed=2.0**63).study["seed"] == 2**63


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_arrives_with_all_its_bits(value):
    result = jostle.simulate(x0=value, sweep={"v0": [value]}, steps=0, trajectories=1)
    assert result.study["x0"].hex() == result.axes["v0"][0].hex() == value.hex()


@given(small_studies)
def test_the_study_of_a_result_gives_it_again(study):
    result = jostle.simulate(**study)
    assert jostle.simulate(**result.study).to_json() == result.to_json()


def test_an_array_schedule_equals_its_expression():
    rates = np.repeat([0.05, 0.005], 20)[::2]
    table = jostle.exact(lr=jostle.Schedule(rates), steps=20)
    assert table["x"].mean[-1] == pytest.approx(-1.791773356, abs=1e-9)
    assert table.study["lr"] == jostle.Schedule(rates)
    by_table, by_expression = (
        jostle.simulate(lr=lr, steps=20, trajectories=99) for lr in (jostle.Schedule(rates), "if(t<10, 0.05, 0.005)")
    )
    np.testing.assert_array_equal(by_table["x"].var, by_expression["x"].var)


def test_a_bare_array_is_one_value_for_each_coordinate():
    assert list(jostle.exact(lr=np.array([0.1, 0.2]))) == ["x[0]", "x[1]", "v[0]", "v[1]"]
    with pytest.raises(ValueError, match=r"Schedule\(array\)"):
        jostle.simulate(lr=np.linspace(0.1, 0, 50))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"steps": -1}, ValueError, "steps is -1; it must be a whole number"),
        ({"steps": 1e30}, ValueError, r"steps is 1e\+30"),
        ({"trajectories": 1.5}, ValueError, "trajectories is 1.5"),
        ({"trajectories": True}, ValueError, "trajectories is true"),
        ({"seed": 2**64}, ValueError, "seed is 18446744073709551616"),
        ({"lr": math.nan}, ValueError, "lr is nan"),
        ({"loss": "tanhh(x)"}, ValueError, "did you mean 'tanh'"),
        ({"sweep": {"lr": []}}, ValueError, "sweep"),
        ({"observe": {"p>": "x"}}, ValueError, "the name in observe"),
        ({"lr": jostle.Schedule([0.1])}, ValueError, "has 1 values"),
        ({"checkpoint": "no/such/folder/\udcff"}, ValueError, "no/such/folder"),
        ({"record_evry": 2}, TypeError, "did you mean 'record_every'"),
        ({"record_evry": None}, TypeError, "did you mean 'record_every'"),
        ({"lr": 1j}, TypeError, "lr is 1j"),
        ({"x0": {1, 2}}, TypeError, r"\(set\)"),
        ({"x0": np.ones((2, 2))}, TypeError, "an entry of x0"),
        ({"sweep": 3}, TypeError, "a dict"),
        ({"final": True}, TypeError, "keep_final=True"),
        ({"keep_final": "no"}, TypeError, "True or False"),
        ({"progress": "yes"}, TypeError, "True, False or a function"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        jostle.simulate(**options)


def test_a_keyword_that_does_not_apply_is_refused():
    with pytest.raises(TypeError, match="checkpoint does not apply"):
        jostle.exact(checkpoint="work")


@pytest.mark.parametrize(("values", "error"), [([[1]], ValueError), (0.1, ValueError), (["a"], TypeError)])
def test_a_schedule_is_a_row_of_numbers(values, error):
    with pytest.raises(error, match="a Schedule takes"):
        jostle.Schedule(values)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.binary(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3) | st.integers(), inner, max_size=2),
    max_leaves=4,
)


@given(anything)
def test_any_value_is_taken_or_refused_cleanly(value):
    for option in _core.study_options():
        if option.name != "steps":
            try:
                paths = jostle.replay(0, steps=1, **{option.name: value})
            except (ValueError, TypeError):
                continue
            assert paths.steps[-1] == 1
