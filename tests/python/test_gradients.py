"""Gradients of random losses against central differences in 150 digits, which take half of each side at a kink."""

import random
import warnings

import mpmath as mp
import pytest

import jostle

FUNCTIONS = {
    **{name: getattr(mp, name) for name in ["sqrt", "exp", "expm1", "log", "log1p", "log10"]},
    **{name: getattr(mp, name) for name in ["sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"]},
    "erf": lambda a: mp.erf(a) if abs(a) < 50 else mp.sign(a),
    "hypot": mp.hypot,
    "log2": lambda a: mp.log(a, 2),
    "sigmoid": lambda a: 1 / (1 + mp.exp(-a)),
    "softplus": lambda a: mp.log1p(mp.exp(a)),
    "logaddexp": lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    "logsumexp": lambda *all_: mp.log(sum(mp.exp(a) for a in all_)),
    "relu": lambda a: max(a, 0),
    "mod": lambda a, b: a - b * mp.floor(a / b),
}
SMOOTH = [
    "softplus(A)", "sigmoid(A)", "logaddexp(A,B)", "logsumexp(A,B,1)", "log(1+exp(A))", "1/(1+exp(-(A)))",
    "log(exp(A)+exp(B))", "exp(A)/(exp(A)+exp(B))", "log(cosh(A))", "log(0.25*exp(A)+3*exp(B)+2)", "atan(A)", "erf(A)",
    "tanh(A)", "hypot(A,1)", "log1p((A)**2)", "log2(1+(A)**2)", "log10(2+sin(A))", "tan(sigmoid(A))", "sinh(cos(A))",
    "cosh(tanh(A))", "expm1(-(A)**2)", "(A)*(B)", "(A)-(B)", "max(A,0)+log(1+exp(-abs(A)))", "mod(A+0.125,3)",
]  # fmt: skip
KINKED = [
    "max(A,B)", "min(A,B)", "relu(A)", "abs(A)", "sqrt((A)**2)", "hypot(A,B)", "((A)**2)**0.75", "sqrt(max(A,0)**3)",
    "0.5*min(abs(A),1)**2+max(abs(A)-1,0)", "sqrt((A)**2+(B)**2)**2",
]  # fmt: skip
LINEAR = ["x[0]", "x[1]", "2*x[0]", "x[0]-x[1]", "-x[1]", "x[0]+1"]
POINTS = [0.0, 1.0, -1.0, 0.37, 40.0, -710.0, 800.0]


def filled(form, choose):
    return form.replace("A", choose()).replace("B", choose())


def random_loss(rng):
    def inner():
        return filled(rng.choice(SMOOTH + KINKED), lambda: rng.choice(LINEAR))

    # One kink inside another has no derivative that differences could confirm.
    return filled(rng.choice(SMOOTH[:13]), lambda: f"({inner()})/64") if rng.random() < 0.5 else inner()


def difference(loss, point, coordinate):
    def value(shift):
        x = [mp.mpf(entry) + (shift if i == coordinate else 0) for i, entry in enumerate(point)]
        return eval(loss, {**FUNCTIONS, "x": x})

    step = mp.mpf(10) ** -60
    return float((value(step) - value(-step)) / (2 * step))


@pytest.mark.parametrize("seed", range(4))
def test_gradients_match_differences_at_ties_zeros_and_huge_arguments(seed):
    rng = random.Random(seed)
    for _ in range(40):
        loss = random_loss(rng)
        with warnings.catch_warnings(action="ignore", category=jostle.NoteWarning):
            result = jostle.simulate(
                loss=loss, x0="[a,b]", sweep={"a": POINTS, "b": POINTS}, observe="grad", steps=0, trajectories=1
            )
        places = [(0, 0), (1, 1), (2, 0)] + [(rng.randrange(7), rng.randrange(7)) for _ in range(5)]
        for i, j in places:
            for coordinate in range(2):
                with mp.workdps(150):
                    expected = difference(loss, (POINTS[i], POINTS[j]), coordinate)
                found = result[f"grad[{coordinate}]"].mean[i, j, 0]
                assert found == pytest.approx(expected, rel=1e-9, abs=1e-11), (loss, POINTS[i], POINTS[j])
