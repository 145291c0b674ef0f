"""The deterministic methods, against matrices and integrations built here from the definitions."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from scipy.integrate import solve_ivp

import mdpsym

SIZE, GAMMA = 6, 0.9
RANDOM = np.random.default_rng(1)
P = RANDOM.dirichlet(np.full(SIZE, 0.3), SIZE)
REWARDS, ESTIMATE = RANDOM.normal(size=(2, SIZE))
PHI = RANDOM.normal(size=(SIZE, 2))
MODEL = {"transitions": P, "rewards": REWARDS, "gamma": GAMMA}
EYE, MU = np.eye(SIZE), np.linalg.matrix_power(P, 4096)[0]
V = np.linalg.solve(EYE - GAMMA * P, REWARDS)
A = np.diag(MU) @ (EYE - GAMMA * P)


def energies(key, errors):
    return [e @ key @ e / 2 for e in errors]


def corridor(size):
    """One way, and then the episode ends: μ is even."""
    return {"transitions": sp.eye_array(size, k=1, format="csr"), "start": 0, "gamma": 0.99}


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({}, A),
        ({"lambda_": 0.6}, np.diag(MU) @ np.linalg.solve(EYE - GAMMA * 0.6 * P, EYE - GAMMA * P)),
        ({"n_step": 3}, np.diag(MU) @ (EYE - np.linalg.matrix_power(GAMMA * P, 3))),
        ({"weighting": "uniform"}, (EYE - GAMMA * P) / SIZE),
    ],
)
def test_expected_and_descent_follow_their_exponentials(options, key):
    run = mdpsym.simulate(MODEL, method=["expected", "descent"], init=ESTIMATE, time=30, points=4, **options)
    for curve, generator in zip(run.curves, (key, (key + key.T) / 2), strict=True):
        errors = [scipy.linalg.expm(-generator * t) @ (ESTIMATE - V) for t in (0, 10, 20, 30)]
        assert list(curve.time) == [0, 10, 20, 30]
        assert pytest.approx(energies(key, errors), rel=1e-9) == curve.E
        assert curve.final_value == pytest.approx(V + errors[-1])


@pytest.mark.parametrize(
    "given",
    [{"features": PHI}, {"features": np.tile(PHI, 400) / 20}, {"kernel": PHI @ PHI.T}],
    ids=["Φ", "wide", "Θ"],
)
def test_with_a_kernel_they_move_through_it(given):
    run = mdpsym.simulate(MODEL, method=["expected", "descent"], init=ESTIMATE, time=30, points=4, **given)
    for curve, Z in zip(run.curves, (A, (A + A.T) / 2), strict=True):
        errors = [scipy.linalg.expm(-PHI @ PHI.T @ Z * t) @ (ESTIMATE - V) for t in (0, 10, 20, 30)]
        assert pytest.approx(energies(A, errors), rel=1e-9) == curve.E
        assert curve.final_value == pytest.approx(V + errors[-1])


def test_a_kernels_witness_shows_a_rise_that_a_table_never_has():
    ring, Phi = np.roll(np.eye(12), 1, axis=1), np.random.default_rng(0).normal(size=(12, 5))
    table, kernel = (mdpsym.simulate(ring, features=features) for features in ("none", Phi))
    assert (table.verdict, table.curves[0].E_rise) == ("aligned", None)
    assert (kernel.init, kernel.curves[0].E_rise.start_time) == ("witness", 0)


def test_td_is_gradient_descent_on_a_reversible_chain():
    links = P + P.T
    model = MODEL | {"transitions": links / links.sum(axis=1, keepdims=True)}
    td, descent = mdpsym.simulate(model, method=["expected", "descent"]).curves
    assert pytest.approx(descent.E, rel=1e-9) == td.E
    assert td.E_rise is None
    assert td.E[-1] < 0.03 * td.E[0]


@pytest.mark.parametrize("model", ["sample:corridor", "sample:cliff", "sample:four-rooms"])
def test_the_default_span_shows_the_rise_and_the_fall(model):
    (curve,) = mdpsym.simulate(model, gamma=0.999).curves
    peak = curve.E.argmax()
    assert 4 <= peak <= 60
    assert curve.E[-1] < curve.E[0] < curve.E[peak]
    assert curve.E_rise.factor == pytest.approx(curve.E[peak] / curve.E[0])
    assert (curve.E_rise.start_time, curve.E_rise.peak_time) == (0, curve.time[peak])


def test_the_default_span_waits_for_an_error_in_a_very_rare_state():
    """With γ = 0, the rare state's error decays at the rate μ = 1e-15, whatever the other does."""
    (curve,) = mdpsym.simulate([[1 - 1e-15, 1e-15], [1, 0]], gamma=0, init=[0, 1]).curves
    assert curve.time[-1] == 1e12
    assert curve.final_value[1] == pytest.approx(np.exp(-1e-3))


@pytest.mark.parametrize("method", ["expected", "descent"])
@pytest.mark.parametrize("time", [10, 1e7])
def test_a_stiff_sparse_chain_matches_its_eigenvectors(method, time):
    size, up = 700, 0.49
    walk = sp.diags_array([1 - up, up], offsets=[-1, 1], shape=(size, size)).tolil()
    walk[0, 0], walk[-1, -1] = 1 - up, up
    mu = (up / (1 - up)) ** np.arange(size)
    mu /= mu.sum()
    key, first = mu[:, None] * (np.eye(size) - 0.99 * walk.toarray()), np.cos(np.arange(size) / 9)
    rates, modes = np.linalg.eigh(key)
    errors = [modes @ (np.exp(-rates * t) * (first @ modes)) for t in (0, time / 2, time)]
    (curve,) = mdpsym.simulate(walk.tocsr(), method=method, init=first, time=time, points=3).curves
    assert pytest.approx(energies(key, errors), rel=1e-4) == curve.E
    assert curve.final_value == pytest.approx(errors[-1], abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"lambda_": 0.5}, {"n_step": 2}])
@pytest.mark.parametrize("blind", [0, 5])
def test_a_large_corridor_matches_the_dense_exponential(options, blind):
    """States without weight make E indefinite, and expected TD still runs."""
    size = 520
    weights, step = 1.0 * (np.arange(size) < size - blind), 0.99 * np.eye(size, k=1)
    B = np.eye(size) - np.linalg.matrix_power(step, options.get("n_step", 1))
    key = (
        weights[:, None] / weights.sum() * np.linalg.solve(np.eye(size) - options.get("lambda_", 0) * step, B)
    )
    first = np.sin(np.arange(size) / 7)
    (curve,) = mdpsym.simulate(
        corridor(size), substochastic=True, weighting=weights, init=first, time=5000, points=2, **options
    ).curves
    assert curve.final_value == pytest.approx(scipy.linalg.expm(-5000 * key) @ first, abs=1e-6)


def test_features_under_fixed_weights_are_expected_td_rescaled():
    w = np.array([2.0, -1.0])
    (curve,) = mdpsym.simulate(
        MODEL, method="features", features=PHI, init=PHI @ w, rate_features=0.5, time=4, points=5
    ).curves
    errors = [scipy.linalg.expm(-A * 0.5 * (w @ w) * t) @ (PHI @ w - V) for t in range(5)]
    assert pytest.approx(energies(A, errors)) == curve.E


def test_random_features_start_at_the_estimate_and_keep_the_clock_of_expected_td():
    td, features = mdpsym.simulate(MODEL, method=["expected", "features"], init="zero").curves
    assert pytest.approx(td.E) == features.E
    assert features.value_error[0] == pytest.approx(MU @ V**2)


@pytest.mark.parametrize(("eta_w", "eta_Phi"), [(0, 1), (1, 0), (0.7, 2), (300, 0.1)])
def test_features_follow_their_equations(eta_w, eta_Phi):
    def velocity(_, flat):
        Phi, w = flat[:-2].reshape(SIZE, 2), flat[-2:]
        Ae = A @ (Phi @ w - V)
        return np.append(-eta_Phi * np.outer(Ae, w), -eta_w * Phi.T @ Ae)

    w = np.array([0.5, 1.0])
    end = solve_ivp(velocity, (0, 20), np.append(PHI, w), "Radau", rtol=1e-9, atol=1e-11).y[:, -1]
    Phi, v = end[:-2].reshape(SIZE, 2), end[:-2].reshape(SIZE, 2) @ end[-2:]
    away = Phi @ np.linalg.solve(Phi.T * MU @ Phi, Phi.T * MU) - EYE
    of_value, of_target = away @ V, away @ (REWARDS + GAMMA * P @ v)
    cosine = MU @ (of_value * of_target) / np.sqrt((MU @ of_value**2) * (MU @ of_target**2))

    rates = {"rate_weights": eta_w, "rate_features": eta_Phi}
    run = mdpsym.simulate(MODEL, method="features", features=PHI, init=PHI @ w, time=20, points=3, **rates)
    assert run.curves[0].final_value == pytest.approx(v, abs=1e-4)
    assert run.curves[0].best_fit_error[-1] == pytest.approx(MU @ of_value**2, rel=1e-3)
    assert run.curves[0].target_alignment[-1] == pytest.approx(cosine, abs=1e-3)


def test_linear_td_diverges_on_bairds_star_at_its_known_rate():
    run = mdpsym.simulate("sample:baird", method="features", rate_weights=1, rate_features=0, time=1000)
    (curve,) = run.curves
    assert curve.diverged
    assert "diverged" in [note.code for note in run.notes]
    assert curve.time[-1] < 100
    assert np.log(curve.value_error[-1] / curve.value_error[-2]) / 10 == pytest.approx(2 * 0.23925, rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "expected"},
        {"method": "descent", "features": "none"},
        {"method": "features", "rate_weights": 1, "rate_features": 0},
    ],
)
def test_an_overflow_between_two_points_leaves_the_finite_ones(options):
    run = mdpsym.simulate("sample:baird", time=1e9, **options)
    (curve,) = run.curves
    assert curve.diverged
    assert list(curve.time) == [0]
    assert np.isfinite(curve.final_value).all()
