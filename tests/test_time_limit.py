"""μ under a time limit, against sums in decimal arithmetic and against closed forms."""

from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import logsumexp
from scipy.stats import binom

from mdpsym.chain.occupancy import time_limited


def limited(P, start, limit, gamma=1.0, end=None):
    if end is None:
        lack = 1 - P @ np.ones(P.shape[0])
        end = np.where(lack > 1e-14, lack, 0)
    h = np.eye(1, P.shape[0], start)[0] if np.ndim(start) == 0 else start
    return time_limited(SimpleNamespace(P=P, end=end), h, limit, gamma)


def log_shares_in_decimals(P, h, limit, gamma):
    """Decimals do not underflow."""
    edges = [(i, j, Decimal(gamma) * Decimal(P[i, j])) for i, j in zip(*np.nonzero(P), strict=True)]
    place, total = [Decimal(x) for x in h], [Decimal(0)] * len(h)
    for _ in range(limit):
        total = [a + b for a, b in zip(total, place, strict=True)]
        after = [Decimal(0)] * len(h)
        for i, j, p in edges:
            after[j] += place[i] * p
        place = after
    return {j: float((x / sum(total)).ln()) for j, x in enumerate(total) if x}


@pytest.mark.parametrize("seed", range(30))
def test_random_chains_with_chances_of_every_size(seed):
    rng = np.random.default_rng(seed)
    size, limit = rng.integers(2, 25), int(rng.choice([1, 2, 5, 59, 60, 61, 200, 1300]))
    P = np.zeros((size, size + 1))
    for row in P:
        row[rng.integers(size + seed % 2, size=3)] = 10.0 ** -rng.choice([0, 0.5, 1, 5, 200], 3)
    P /= P.sum(axis=1, keepdims=True)
    h, gamma = np.eye(size)[0], rng.choice([1, 1, 0.9, 0])
    expected = log_shares_in_decimals(P[:, :-1], h, limit, gamma)
    found = limited(P[:, :-1], h, limit, gamma, end=P[:, -1])
    assert found.nodes.tolist() == list(expected)
    assert found.mu.log() == pytest.approx(list(expected.values()), abs=1e-10)


def test_a_slow_corridor_is_right_far_past_underflow():
    """The visits to state j are 10 times the chance of more than j steps forward."""
    size, limit = 3000, 2500
    P = sp.diags_array([np.full(size, 0.9), np.full(size - 1, 0.1)], offsets=[0, 1], format="csr")
    more_than = np.logaddexp.accumulate(binom.logpmf(np.arange(limit, 0, -1), limit, 0.1))[::-1]
    found = limited(P, 0, limit)
    assert found.nodes.tolist() == list(range(limit))
    assert found.mu.log() == pytest.approx(more_than - logsumexp(more_than), abs=1e-8)


@pytest.mark.parametrize("rate", [0.3, 1e-5, 1e-11])
@pytest.mark.parametrize("limit", [10**4 + 1, 10**9, 10**12])
def test_two_states_over_a_long_limit(rate, limit):
    """The chance of the second state at step t is (1 − (1 − 2 rate)ᵗ)/2."""
    second = (1 - (1 - (1 - 2 * Decimal(rate)) ** limit) / (2 * Decimal(rate) * limit)) / 2
    found = limited(np.array([[1 - rate, rate], [rate, 1 - rate]]), 0, limit)
    assert found.mu.floats()[1] == pytest.approx(float(second), rel=1e-9)


@pytest.mark.parametrize("size", [6, 7])
def test_a_ring_is_cut_part_of_the_way_round(size):
    limit = size * 10**9 + 2
    visits = 10**9 + (np.arange(size) < 2)
    found = limited(np.roll(np.eye(size), 1, axis=1), 0, limit)
    assert found.mu.floats() == pytest.approx(visits / limit, rel=1e-12)


def test_a_limit_that_no_episode_meets_changes_nothing():
    """A fair walk that leaves by the right visits state j in proportion to size − j."""
    size = 20_000
    P = sp.diags_array([0.5, 0.5], offsets=[-1, 1], shape=(size, size), format="lil")
    P[0, 0] = 0.5
    visits = size - np.arange(size)
    assert limited(P.tocsr(), 0, 10**12).mu.floats() == pytest.approx(visits / visits.sum(), rel=1e-9)


def test_a_large_chain_that_mixes_fast_settles():
    """Every column sums to 1, so the long run is uniform."""
    rng, size = np.random.default_rng(0), 20_000
    P = sum(sp.csr_array((np.full(size, 0.25), (np.arange(size), rng.permutation(size)))) for _ in range(4))
    assert limited(P, 0, 10**12).mu.floats() == pytest.approx(1 / size, rel=1e-6)
