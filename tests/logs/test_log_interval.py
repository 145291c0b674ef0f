"""A log's verdict and interval, against the chain that the log was drawn from."""

from pathlib import Path

import numpy as np
import pytest

import mdpsym
from mdpsym.loading import analysis_of
from mdpsym.model.log import Log


def corridor(size, forward):
    """A step forward from the last state ends the episode."""
    P = forward * np.eye(size, k=1) + (1 - forward) * np.eye(size, k=-1)
    P[0, 0] = 1 - forward
    return P


def ring(size):
    return (np.roll(np.eye(size), 1, axis=1) + np.roll(np.eye(size), -1, axis=1)) / 2


def margin_of(A):
    C = np.linalg.solve(A + A.T, A.T - A)
    return 1 + np.linalg.eigvalsh(C + C.T)[0] / 2


def true_margin(P, limit=2000):
    visits = start = np.eye(len(P))[0]
    for _ in range(limit - 1):
        visits = start + visits @ P
    return margin_of(visits[:, None] * (np.eye(len(P)) - 0.99 * P))


def log_of(P, steps, seed, limit=None):
    cumulative, state, age, rows = P.cumsum(axis=1), 0, 0, []
    for draw in np.random.default_rng(seed).random(steps):
        after, age = int(cumulative[state].searchsorted(draw)), age + 1
        done = after == len(P)
        rows.append((state, after, done, age == limit and not done))
        state, age = (0, 0) if done or age == limit else (after, age)
    obs, after, done, cut = map(np.array, zip(*rows, strict=True))
    return Log(obs, after, done=done, truncated=cut)


def alignment(log, **options):
    return analysis_of(log, options).assessment.alignment


def repeated(states, times):
    """The same episode again and again."""
    obs = np.tile(np.arange(states), times)
    return Log(obs, obs + 1, done=obs == states - 1)


@pytest.mark.parametrize(
    ("P", "steps", "limit", "truth"),
    [
        (ring(20), 2000, None, 1),
        (ring(60), 600, None, 1),
        (corridor(10, 0.6), 1500, None, true_margin(corridor(10, 0.6))),
        (corridor(8, 0.7), 3000, 25, true_margin(corridor(8, 0.7), 25)),
    ],
    ids=["reversible", "thin", "corridor", "time limit"],
)
def test_the_interval_covers_the_truth(P, steps, limit, truth):
    found = [alignment(log_of(P, steps, seed, limit)) for seed in range(15)]
    intervals = [each.margin_interval or (-np.inf, 1) for each in found]
    assert sum(low <= truth <= high for low, high in intervals) >= 13
    assert ("can-rise" if truth > 0 else "aligned") not in {each.verdict for each in found}


@pytest.mark.parametrize(("P", "verdict"), [(corridor(12, 0.9), "can-rise"), (ring(10), "aligned")])
@pytest.mark.parametrize("options", [{}, {"lambda_": 0.1}, {"action_values": True}, {"time_limit": 5000}])
def test_a_long_log_decides(P, verdict, options):
    found = alignment(log_of(P, 10_000, 0), **options)
    assert found.verdict == verdict
    assert found.margin_interval[1] - found.margin_interval[0] < 0.25


def test_a_large_sparse_log_decides():
    found = alignment(log_of(corridor(320, 0.9), 40_000, 0))
    assert found.margin_interval[0] < true_margin(corridor(320, 0.9), 600) < found.margin_interval[1] < 0


def test_identical_episodes_narrow_the_interval_only_as_they_add_up():
    few, many = alignment(repeated(5, 10)), alignment(repeated(5, 10_000))
    assert (few.verdict, many.verdict) == ("undecided", "can-rise")
    assert many.margin_interval[0] < true_margin(corridor(5, 1)) < many.margin_interval[1]


def test_states_that_hardly_repeat_give_no_verdict():
    report = mdpsym.analyze(repeated(30, 1))
    assert (report.alignment.verdict, report.alignment.margin_interval) == ("undecided", None)
    assert any("hardly repeat" in note.message for note in report.notes)


def test_a_given_policy_is_not_redrawn_even_after_loading():
    go = np.random.default_rng(0).random(4000) < 0.5
    states = [0]
    for forward in go:
        states.append((states[-1] + 1) % 7 if forward else max(states[-1] - 1, 0))
    obs = np.array(states[:-1])
    log, policy = Log(obs, np.array(states[1:]), go.astype(int), done=go & (obs == 6)), [[0, 1.0]] * 7
    direct = alignment(log, policy=policy)
    assert alignment(mdpsym.load(log, policy=policy)) == direct
    assert direct.verdict == "can-rise"
    assert direct.margin == pytest.approx(true_margin(corridor(7, 1)))


def test_a_few_cut_episodes_do_not_show_that_S_is_indefinite():
    """One episode wanders off along a path, turns back once, and is cut."""
    usual, path = [0, 1] * 12 + [0], [0, *range(2, 23), 21, 22, 21]
    runs = np.array([usual] * 20 + [path])
    episode = np.repeat(np.arange(21), 24)
    log = Log(np.r_[runs[:, :-1].ravel(), 22], np.r_[runs[:, 1:].ravel(), 0], episode=np.r_[episode, 21])
    analysis = analysis_of(log, {"weighting": np.r_[100.0, 100, np.ones(21)] / 221, "gamma": 0.999})
    assert analysis.by_margin().verdict == "indefinite"
    assert analysis.assessment.verdict == "undecided"


def test_a_long_log_shows_that_S_is_indefinite():
    assert alignment(log_of(corridor(6, 0.2), 20_000, 0), weighting="uniform").verdict == "indefinite"


@pytest.mark.parametrize("limit", [15, 200])
def test_bins_give_the_key_matrix_of_td_on_the_logged_steps(limit):
    """A steady glide is far from Markov in three bins, so only counting the visits gives this A."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(200):
        x, speed = rng.random() / 10, rng.uniform(0.03, 0.1)
        for step in range(limit):
            rows.append((x, x := x + speed, x > 1, step == limit - 1 and x <= 1))
            if x > 1:
                break
    obs, after, done, cut = map(np.array, zip(*rows, strict=True))
    analysis = analysis_of(Log(obs, after, done=done, truncated=cut, time_limit=limit), {"bins": 3})
    edges = np.linspace(*np.quantile(obs, [0.001, 0.999]), 4)[1:-1]
    here, there = (np.eye(3)[np.digitize(x, edges)] for x in (obs, after))
    A = here.T @ (here - 0.99 * there * ~done[:, None]) / len(obs)
    assert analysis.A @ np.eye(3) == pytest.approx(A)


def test_a_terminal_state_in_mid_episode_cuts_the_chain_there():
    log = log_of(corridor(12, 0.9), 5000, 0, limit=14)
    found = alignment(mdpsym.load(log), terminal=[6, 12])
    assert found.margin_interval[0] < true_margin(corridor(6, 0.9), 14) < found.margin_interval[1]


@pytest.mark.parametrize(("P", "verdict"), [(corridor(12, 0.9), "can-rise"), (ring(12), "undecided")])
def test_noise_alone_is_no_rise_under_a_kernel(P, verdict):
    """With fewer features than states, any skew at all lets E rise."""
    for seed in range(5):
        features = np.random.default_rng(seed).normal(size=(12 + (verdict == "can-rise"), 3))
        analysis = analysis_of(log_of(P, 5000, seed), {"features": features})
        assert (analysis.by_margin().verdict, analysis.assessment.verdict) == ("can-rise", verdict)


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs/logs.md").read_text("utf-8")
    exec(page.split("```python\n")[1].split("```")[0], scope := {})
    assert scope["report"].settings.bins == 16


@pytest.mark.parametrize("steps", [30, 100, 1000])
def test_a_short_log_of_a_slow_corridor_never_passes(steps):
    """Forty states, each left with chance 0.03, can rise. A short log sees only the first few."""
    for seed in range(10):
        places = np.cumsum([0, 0, 1, *(np.random.default_rng(seed).random(steps) < 0.03)])
        report = mdpsym.analyze({"obs": places[:-1] % 40, "next_obs": places[1:] % 40}, terminal="none")
        assert report.alignment.verdict != "aligned"
