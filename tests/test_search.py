"""The objectives of `search`."""

import numpy as np
import pytest
from examples import as_model, episodic, line
from oracle import Oracle, floats
from pytest import approx
from scipy.linalg import expm
from scipy.optimize import minimize

import mdpsym

CORRIDOR = Oracle(np.eye(10, k=1), 0.99, np.eye(10)[-1], np.eye(10)[0])
S, A = floats(CORRIDOR.S), floats(CORRIDOR.A)


def corridor_search(route, objective):
    return mdpsym.search(route(line(10), start=0), objective=objective).witnesses


def test_search_by_margin(route):
    assert corridor_search(route, "margin")[0].margin == approx(CORRIDOR.margin, rel=1e-4)


def test_search_by_cosine(route):
    def cosine(e):
        return (S @ e) @ (A @ e) / np.linalg.norm(S @ e) / np.linalg.norm(A @ e)

    best = min(minimize(cosine, e).fun for e in np.random.default_rng(0).normal(size=(5, 10)))
    (witness,) = corridor_search(route, "cosine")
    assert witness.cosine == approx(cosine(witness.error[:10])) == approx(best, rel=1e-3)


@pytest.mark.parametrize("objective", ["rate", "rise"])
def test_each_peak_rise_is_the_vectors_own(route, objective):
    (witness,) = corridor_search(route, objective)
    path = np.array([expm(-A * time) @ witness.error[:10] for time in np.linspace(0, 100, 401)])
    E = np.einsum("ti,ij,tj->t", path, S, path)
    assert witness.peak_rise == approx(E.max() / E[0], rel=1e-3)


def test_the_value_error_can_rise_on_a_reversible_chain(route):
    P = np.array([[0.99, 0.01], [0.99, 0.01]])
    (witness,) = mdpsym.search(route(P), objective="value-error").witnesses
    mu, key = P[0], P[0][:, None] * (np.eye(2) - 0.99 * P)
    errors = [mu @ (expm(-key * time) @ witness.error) ** 2 for time in np.geomspace(1e-9, 1e4, 2000)]
    assert witness.value_error_rise == approx(max(errors) / errors[0], rel=1e-3)
    assert witness.value_error_rise > 1.01


def test_no_state_can_be_dropped_from_a_sparse_witness(route):
    model = as_model(*(parts := episodic(0, size=16, stiffness=9)))
    M = floats(Oracle(parts[0], 0.99, *parts[1:]).M)
    support = np.flatnonzero(mdpsym.search(route(model), objective="sparse").witnesses[0].error)
    assert np.linalg.eigvalsh(M[np.ix_(support, support)])[0] < 0
    for index in range(len(support)):
        rest = np.delete(support, index)
        assert np.linalg.eigvalsh(M[np.ix_(rest, rest)])[0] > 0


@pytest.mark.parametrize("objective", ["rate", "rise", "margin", "cosine"])
def test_further_witnesses_are_S_orthogonal(route, objective):
    P = np.kron(np.eye(2), np.eye(10, k=1))
    model = as_model(P, 1 - P.sum(axis=1), np.kron([0.7, 0.3], np.eye(10)[0]))
    first, second = (
        w.error[:20] for w in mdpsym.search(route(model), objective=objective, count=2).witnesses
    )
    both = np.kron(np.diag([0.7, 0.3]), S)
    assert abs(first @ both @ second) < 1e-3 * np.sqrt((first @ both @ first) * (second @ both @ second))


def test_search_on_an_aligned_model_says_so():
    found = mdpsym.search(line(3), start=0)
    assert (found.witnesses, found.notes[0].code) == ((), "aligned")


def test_none_means_the_default():
    assert len(mdpsym.search(line(10), start=0, objective=None, count=None).witnesses) == 1
