"""The bound behind `lanczos` evidence, and the stopping rule that uses it."""

import gallery
import numpy as np
import pytest

import mdpsym
from mdpsym.linalg.lanczos import Lanczos


def test_the_chance_of_hiding_an_eigenvalue_is_not_understated():
    spectrum, rng = np.append(-0.02, np.linspace(0.01, 2, 499)), np.random.default_rng(0)
    lowest = []
    for _ in range(400):
        run = Lanczos(lambda v: spectrum * v, rng.standard_normal(500))
        chances = []
        while run.advance().value > 0:
            chances.append(run.chance_below(-0.02))
        lowest.append(min(chances))
    assert 0 < np.mean(np.array(lowest) < 0.5) <= 0.5
    assert np.mean(np.array(lowest) < 0.05) <= 0.05


@pytest.mark.parametrize("route", ["factored"], indirect=True)
def test_the_margin_does_not_rest_on_a_near_equal_eigenvalue(route):
    """Nine wells have nine least eigenvalues that differ little."""
    P, ln_mu = gallery.wells(900, np.random.default_rng(1))
    P = P.toarray()
    reversal = P.T * np.exp(np.where(P.T > 0, ln_mu - ln_mu[:, None], 0))
    C = np.linalg.solve(np.eye(900) - 0.99 * (P + reversal) / 2, 0.99 * (P - reversal) / 2)
    margin = 1 + np.linalg.eigvalsh(C + C.T)[0] / 2
    found = [mdpsym.sweep(route(P, seed=seed), over="gamma", values=[0.99]).margin for seed in range(20)]
    assert found == pytest.approx([margin] * 20, abs=1e-3 * (1 + abs(margin)))
