"""Python functions in place of expressions."""

import functools
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jostle

SMALL = {"trajectories": 50, "steps": 20}


def text_of(option, **options):
    return jostle.simulate(trajectories=1, steps=1, **options).study[option]


def means(**options):
    result = jostle.simulate(**SMALL, **options)
    return [result[name].mean.tolist() for name in result]


def test_a_function_gives_the_bytes_of_the_text_that_one_would_type():
    common = {"param": {"a": 0.1}, "dimensions": 8, "x0": 1}
    traced = means(
        loss=lambda x, a: np.sum((x**2 - 1) ** 2) / 4 + a * x[0], lr=lambda t: np.where(t < 9, 0.05, 0.01), **common
    )
    assert traced == means(loss="sum((x^2-1)^2)/4+a*x[0]", lr="if(t<9,0.05,0.01)", **common)


def test_a_rule_takes_every_new_value_from_the_old_ones():
    def lion(x, m, g, lr):
        return {"m": 0.99 * m + 0.01 * g, "x": x - lr * np.sign(0.9 * m + 0.1 * g)}

    typed = "x -= lr*sign(0.9*m + 0.1*g); m = 0.99*m + 0.01*g"
    assert means(state={"m": 0}, update=lion) == means(state={"m": 0}, update=typed)
    assert means(update=lambda x, g, lr: x - lr * g(x + 0.1)) == means(update="x -= lr*g(x+0.1)")
    turned = jostle.simulate(x0=[1, 2], update=lambda x: [-x[1], x[0]], trajectories=1, steps=1)
    assert [turned[name].mean[1] for name in turned] == [-2, 1]


@pytest.mark.filterwarnings("ignore::jostle.NoteWarning")
def test_questions_take_functions_too():
    def speed(v):
        return abs(v)

    result = jostle.simulate(
        observe=[speed, lambda x: x**2],
        average={"p": lambda x: x},
        stop={"far": lambda x, t: (x < -9) & ~(t > 3)},
        **SMALL,
    )
    assert list(result) == ["speed", "x^2"]
    assert result.study["stop"] == "far = x < -9 and not t > 3"


def test_captured_arrays_become_params_and_the_command_can_run_the_result(tmp_path):
    matrix, target = np.cos(np.arange(600.0) ** 2).reshape(30, 20) / 9, np.arange(30.0)

    def loss(w):
        residual = matrix @ w - target
        return residual @ residual / 2

    result = jostle.simulate(loss=loss, **SMALL)
    result.save(tmp_path / "result.json")
    stored = json.loads((tmp_path / "result.json").read_text())["study"]
    assert stored["loss"] == "let(k1 = array1@x - array2, dot(k1, k1)/2)"
    assert jostle.simulate(**stored)["loss"].mean.tolist() == result["loss"].mean.tolist()
    by_hand = jostle.simulate(gradient=lambda x, A: A.T @ (A @ x - target), param={"A": matrix}, **SMALL)
    np.testing.assert_allclose(by_hand["speed"].mean, result["speed"].mean, rtol=1e-12)


def test_a_loop_does_not_make_the_text_explode():
    def logistic_map(x):
        for _ in range(200):
            x = 2.5 * x * (1 - x)
        return x

    result = jostle.simulate(observe={"end": logistic_map}, x0=0.3, steps=0, trajectories=1)
    assert result["end"].mean[0] == pytest.approx(0.6)
    assert len(result.study["observe"][0]) < 8000


def test_a_function_as_people_write_them():
    def rosenbrock(point, scale=10):
        a, b = point
        return (1 - a) ** 2 + scale * (b - a**2) ** 2

    def slope(x):
        return np.array([-2 * (1 - x[0]), 0]) + 20 * (x[1] - x[0] ** 2) * np.array([-2 * x[0], 1])

    common = {"x0": [-1, 1], "lr": 0.001}
    np.testing.assert_allclose(means(loss=rosenbrock, **common), means(gradient=slope, **common), atol=1e-12)
    assert "3*" in text_of("loss", loss=functools.partial(rosenbrock, scale=3), **common)
    assert text_of("loss", loss=np.cos) == "cos(x)"
    data = {"a": np.ones((5, 3)), "y": np.ones(5)}
    assert (
        text_of("loss", loss=lambda x, a, y: np.logaddexp(0, -y * a.dot(x)), data=data) == "logaddexp(0, -y*dot(a, x))"
    )


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: x if x > 0 else -x, "np.where"),
        (lambda x: max(x, 0), "np.maximum"),
        (lambda x: math.sin(x), r"np.sin\(x\)"),
        (lambda x: x * np.random.default_rng().normal(), "take the argument z"),
        (lambda x: x @ np.random.default_rng().normal(size=3), "take the argument z"),
        (lambda x: x ^ 2, r"write \*\*"),
        (lambda x: np.sort(x), "np.sort cannot be traced"),
        (lambda x: np.sum(x, keepdims=True), "with these arguments"),
        (lambda x: sum(x), "give dimensions"),
        (lambda x, b: b * x, "give it as a param"),
        (lambda x: None, "returns nothing"),
    ],
)
def test_what_cannot_be_traced_says_what_to_write(function, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        jostle.simulate(loss=function, **SMALL)


@pytest.mark.parametrize(("function", "advice"), [(np.cos, "lambda x: np.cos"), (lambda w: w, "call it x, v or t")])
def test_an_argument_is_not_guessed_where_it_could_mean_several_things(function, advice):
    with pytest.raises(TypeError, match=advice):
        jostle.simulate(noise=function, **SMALL)


def changes_an_alias(x):
    alias = scaled = 2 * x
    alias += 1
    return np.sum(scaled)


def changes_a_slice(x):
    tail = x[1:]
    tail *= 2
    return np.sum(x)


def forgets_its_state(x, m, g):
    m += g
    return x - m


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"loss": changes_an_alias}, r"write a = a \+ b"),
        ({"loss": changes_a_slice}, r"write a = a \+ b"),
        ({"update": forgets_its_state, "state": {"m": 0}}, "does not return it"),
        ({"noise": lambda w: abs(w)}, "call it x, v or t"),
        ({"observe": {"size": "norm(x)"}, "stop": lambda size: size < 1}, "no name of this study"),
        ({"observe": lambda x: (x > 0) + (x > 1)}, "to count them"),
    ],
)
def test_what_could_mean_two_things_is_refused(options, advice):
    with pytest.raises(TypeError, match=advice):
        jostle.simulate(dimensions=3, **options, **SMALL)


def test_arguments_and_changes_in_place_mean_what_they_say():
    def heavy_ball(x, m, g, lr=0.001):
        old = x.copy()
        m *= 0.9
        m += g
        x -= lr * m
        return {"x": (x + old) / 2, "m": m}

    typed = "m = m*0.9 + g; x = (x - lr*m + x)/2"
    assert means(state={"m": 0}, update=heavy_ball, lr=0.1) == means(state={"m": 0}, update=typed, lr=0.1)


UNARY = [
    np.negative,
    np.abs,
    np.sin,
    np.tanh,
    np.square,
    lambda a: a**3,
    lambda a: 2 ** -abs(a),
    lambda a: a - np.mean(a),
]
UNARY += [
    lambda a: np.roll(a, 2),
    lambda a: a.clip(-0.5, 1),
    lambda a: a / (1 + np.linalg.norm(a, 1)),
    lambda a: a * a[3],
]
BINARY = [np.add, np.subtract, np.multiply, np.maximum, lambda a, b: a / (2 + b * b), lambda a, b: a - (b - 1.5) * -2]
BINARY += [
    lambda a, b: np.where((a > 0.1) | ~(b < 0.3), a, b),
    lambda a, b: a + np.diff(b).std(),
    lambda a, b: b * (a @ b),
]
functions = st.recursive(
    st.sampled_from([lambda x: x, lambda x: x * np.linspace(1, 2, len(x))]),
    lambda inner: (
        st.builds(lambda f, a: lambda x: f(a(x)), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: lambda x: f(a(x), b(x)), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(functions, st.sampled_from([5, 21]))
def test_a_traced_function_has_numpys_values(function, length):
    start = np.sin(np.arange(1.0, length + 1))
    result = jostle.simulate(x0=start, observe={"f": function}, steps=0, trajectories=1)
    np.testing.assert_allclose([result[name].mean[0] for name in result], function(start), rtol=1e-9, atol=1e-9)
