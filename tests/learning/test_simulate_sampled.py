"""The sampled methods, against textbook loops, closed forms and the expected dynamics."""

import tracemalloc

import numpy as np
import pytest
import scipy.linalg

import mdpsym

METHODS = [{}, {"lambda_": 0.8}, {"n_step": 3}, {"method": "mc"}]
# From "a", "safe" ends with 1, and "risky" leads to "b" or to "pit", which pays −1 for ever.
GAMBLE = {
    "states": ["a", "b", "pit"],
    "actions": ["safe", "risky"],
    "gamma": 0.5,
    "start": {"a": 0.75, "b": 0.25},
    "transitions": [
        {"state": "a", "action": "safe", "probability": 1, "reward": 1, "done": True},
        {"state": "a", "action": "risky", "next": "b", "probability": 0.5, "reward": 2},
        {"state": "a", "action": "risky", "next": "pit", "probability": 0.5},
        {"state": "b", "action": "safe", "next": "a", "probability": 1},
        {"state": "pit", "action": "safe", "next": "pit", "probability": 1, "reward": -1},
    ],
}


def sampled(model, **options):
    return mdpsym.simulate(model, **{"method": "td", "init": "zero", "points": 2} | options).curves[0]


@pytest.mark.parametrize("options", METHODS)
def test_each_method_learns_the_random_walk(options):
    """Sutton and Barto, example 6.2."""
    curve = sampled("sample:random-walk-5", alpha=0.2, alpha_decay=0.003, steps=15_000, runs=100, **options)
    learned = curve.final_value[curve.final_value != 0]
    assert learned == pytest.approx(np.arange(1, 6) / 6, abs=0.025)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize(
    ("setting", "values"),
    [
        # V(a) = ½ + ½ (1 + V(b)/4 − ½) and V(b) = V(a)/2.
        ({}, [0.8, 0.4, -2]),
        ({"action_values": True}, [1, 0.6, 0.4, -2]),
        # An ending, which has the chance ¾ from a, adds γ (¾ V(a) + ¼ V(b)).
        ({"episodes": "continue"}, [16 / 13, 8 / 13, -2]),
    ],
)
def test_endings_and_paying_terminal_states_are_sampled_right(options, setting, values):
    curve = sampled(GAMBLE, alpha=0.02, steps=2500, runs=100, **options, **setting)
    assert curve.final_value == pytest.approx(values, abs=0.04)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize("Phi", [None, np.array([[1, 0.5], [0, -1], [2, 1]])], ids=["table", "kernel"])
def test_updates_are_the_textbook_ones(options, limit, Phi):
    """Round a ring every step is certain, so one run can be followed by hand. At a cut, it bootstraps."""
    size, gamma, steps, rewards = 3, 0.8, 1100, [1.0, -2.0, 0.5]
    v, trace, time = np.zeros(size), np.zeros(size), 0
    Theta, length = np.eye(size) if Phi is None else Phi @ Phi.T, limit or 2 * steps
    for k in range(steps):
        alpha, age = 0.02 / (1 + 0.01 * k), k % length
        n = min(120 if options.get("method") else options.get("n_step", 1), length - age)
        target = sum(gamma**j * rewards[(age + j) % size] for j in range(n)) + gamma**n * v[(age + n) % size]
        trace = gamma * options.get("lambda_", 0) * trace * (age > 0) + Theta[age % size]
        v, time = v + alpha * (target - v[age % size]) * trace, time + alpha
    options = {**options, "time_limit": limit, "features": Phi}
    ring = {"transitions": np.roll(np.eye(size), 1, axis=1), "rewards": rewards, "gamma": gamma, "start": 0}
    curve = sampled(ring, alpha=0.02, alpha_decay=0.01, steps=steps, runs=1, points=5, **options)
    assert curve.final_value == pytest.approx(v, abs=1e-7)
    assert curve.time == pytest.approx(np.linspace(0, time, 5), abs=0.02)
    assert curve.time[-1] == pytest.approx(time)
    assert curve.E_stderr is None


@pytest.mark.parametrize(("weighting", "mu"), [("stationary", [0.8, 0.2]), ([1, 3], [0.25, 0.75])])
def test_the_mean_of_td0_follows_the_expected_dynamics(weighting, mu):
    P, first = np.array([[0.9, 0.1], [0.4, 0.6]]), np.array([1.0, -2.0])
    A = np.diag(mu) @ (np.eye(2) - 0.9 * P)
    curve = sampled(P, gamma=0.9, weighting=weighting, init=first, alpha=0.002, steps=2000, runs=400)
    e = scipy.linalg.expm(-4 * A) @ first
    assert curve.final_value == pytest.approx(e, abs=0.01)
    assert curve.E_of_mean[-1] == pytest.approx(e @ A @ e / 2, rel=0.03)


@pytest.mark.parametrize("Phi", [None, np.array([[1, 0.5], [0, -1], [1, 1]])], ids=["table", "kernel"])
def test_under_a_time_limit_the_mean_of_td0_still_follows_them(Phi):
    P, first = np.array([[0.6, 0.3, 0], [0.1, 0.5, 0.3], [0.1, 0, 0.9]]), np.array([1.0, -2.0, 3.0])
    visits = sum(np.linalg.matrix_power(P, t)[0] for t in range(4))
    A = np.diag(visits / visits.sum()) @ (np.eye(3) - 0.9 * P)
    options = {"substochastic": True, "start": 0, "gamma": 0.9, "time_limit": 4, "features": Phi}
    curve = sampled(P, init=first, alpha=0.002, steps=2000, runs=400, **options)
    Theta = np.eye(3) if Phi is None else Phi @ Phi.T
    assert curve.final_value == pytest.approx(scipy.linalg.expm(-4 * Theta @ A) @ first, abs=0.015)


def test_the_default_step_size_suits_a_large_kernel():
    curve = sampled("sample:random-walk-5", features=100 * np.eye(7), steps=3000, time=None, runs=10)
    assert not curve.diverged and curve.value_error[-1] < curve.value_error[0] / 10


def test_variance_and_standard_error_are_those_of_a_running_average():
    """Averaging ±1 with a constant α leaves the variance α / (2 − α), in a nearly normal error."""
    flips = [{"state": 0, "next": state, "probability": 0.5, "reward": 2 * state - 3} for state in (1, 2)]
    curve = sampled({"transitions": flips, "start": 0}, alpha=0.05, steps=300, runs=4000)
    variance = 0.05 / 1.95
    assert (curve.variance[-1], curve.value_error[-1]) == pytest.approx((variance, variance), rel=0.08)
    assert curve.value_error_stderr[-1] == pytest.approx(variance * np.sqrt(2 / 4000), rel=0.15)
    assert curve.E_rise.noise_share == pytest.approx(1, abs=0.01)


def test_td_varies_less_across_runs_than_monte_carlo():
    run = mdpsym.simulate("sample:random-walk-19", method=["td", "mc"], init="zero", alpha=0.05, steps=3000)
    td, mc = run.curves
    assert td.variance[-1] < mc.variance[-1] / 5


def test_a_curve_depends_only_on_the_seed():
    def final(**options):
        run = mdpsym.simulate("sample:cliff", alpha=0.01, steps=300, runs=3, **options)
        return list(run.curves[-1].final_value)

    assert final(method="td") == final(method=["mc", "features", "td"], points=7)
    assert final(method="td") != final(method="td", seed=1)


def test_accumulating_traces_with_large_steps_diverge_and_stop():
    curve = sampled("sample:random-walk-19", lambda_=1, alpha=1, steps=20_000, runs=4, points=101)
    assert curve.diverged
    assert curve.time[-1] < 20_000
    assert np.isfinite([curve.E, curve.E_stderr, curve.variance]).all()


@pytest.mark.parametrize("method", ["td", "mc"])
def test_memory_does_not_grow_with_the_steps(method):
    def peak(steps):
        tracemalloc.start()
        sampled("sample:random-walk-5", method=method, alpha=0.01, steps=steps, runs=200)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(1000) * 1.5 > peak(6000)
