"""`score` at single errors and estimates."""

import numpy as np
import pytest
from examples import irreducible, line
from oracle import Oracle, floats
from pytest import approx

import mdpsym


@pytest.mark.parametrize("method", [{}, {"lambda_": 0.5}, {"n_step": 3}], ids=str)
@pytest.mark.parametrize("with_features", [False, True])
def test_E_dot_matches_finite_differences(route, method, with_features):
    P, rng = irreducible(1), np.random.default_rng(0)
    key, errors, Phi = floats(Oracle(P, 0.9, **method).A), rng.normal(size=(3, 7)), rng.normal(size=(7, 2))
    options = {"features": Phi} if with_features else {}
    for e, score in zip(
        errors, mdpsym.score(route(P, gamma=0.9, **method, **options), error=errors).scores, strict=True
    ):
        move = 1e-5 * (Phi @ Phi.T if with_features else np.eye(7)) @ key @ e
        before, now, after = (v @ key @ v / 2 for v in (e + move, e, e - move))
        assert (score.E, score.E_dot) == approx((now, (after - before) / 2e-5))
        assert score.E_dot == approx(-score.symmetric_term - score.skew_term)


def test_an_estimate_is_measured_from_V():
    model = {"transitions": line(3), "rewards": [0, 0, 1, 0], "start": 0, "gamma": 0.5}
    exact, off = mdpsym.score(model, estimate=[[0.25, 0.5, 1, 0], [1.25, 0.5, 1, 0]]).scores
    assert (exact.E, exact.cosine, off.value_error) == (0, None, approx(1 / 3))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"error": [1, 2]}, "4"),
        ({"error": [1, 2, np.nan, 0]}, "finite"),
        ({"error": [1, 2, 3, 0], "features": [[1], [2]]}, "4"),
        ({"error": [1e200, 2, 3, 0]}, "overflows"),
        ({}, "--error"),
        ({"estimate": {"witnesses": [{"error": [1, 2, 3, 0]}]}}, "--error"),
        ({"error": [1, 2, 3, 0], "lambda_": 0.5, "n_step": 2}, "--n-step"),
    ],
)
def test_bad_scores_are_refused(options, words):
    with pytest.raises(mdpsym.InputError, match=words):
        mdpsym.score(line(3), **options)
