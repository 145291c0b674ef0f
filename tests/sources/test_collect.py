"""`collect` logs the environment's steps, and its values are unbiased and independent of them."""

import gymnasium
import numpy as np
import pytest
from pytest import approx
from simulators import FloatWalk, GlobalWalk, LockedWalk, NestedWalk, RemoteWalk, Walk, walk_chain

import mdpsym

pytestmark = pytest.mark.filterwarnings("ignore:The environment was reset")


def test_the_log_is_what_happened():
    log = mdpsym.collect(gymnasium.wrappers.TimeLimit(FloatWalk(3), 2), lambda _: 1, steps=3)
    assert {name: column.ravel().tolist() for name, column in log.items()} == {
        "obs": [0, 1, 0],
        "next_obs": [1, 2, 1],
        "action": [1, 1, 1],
        "reward": [-1, -1, -1],
        "done": [False, False, False],
        "truncated": [False, True, False],
        "episode": [0, 0, 1],
        "step": [0, 1, 0],
    }


def test_a_saved_log_is_the_same_model(tmp_path):
    log = mdpsym.collect("gym:FrozenLake-v1", steps=3000, gamma=0.9, seed=4)
    np.savez(tmp_path / "log.npz", **log)
    sampled = mdpsym.analyze("gym:FrozenLake-v1", rollout=3000, gamma=0.9, seed=4).alignment.margin
    for source in (log, tmp_path / "log.npz"):
        assert mdpsym.analyze(source).alignment.margin == approx(sampled, abs=1e-3)


@pytest.mark.parametrize("kind", [Walk, NestedWalk, GlobalWalk, LockedWalk, RemoteWalk])
def test_values_are_unbiased_and_share_no_noise_with_their_step(kind):
    environment = gymnasium.wrappers.TimeLimit(kind(3, 0.3), 4)
    log = mdpsym.collect(environment, lambda _: 1, steps=700, gamma=0.9, values=True)
    V = np.append(np.linalg.solve(np.eye(3) - 0.9 * walk_chain(3, 0.7), -np.ones(3)), 0)
    noise = log["value"] - V[log["obs"]]
    td_error = log["reward"] + 0.9 * V[log["next_obs"]] - V[log["obs"]]
    assert abs(noise.mean()) < 4 * noise.std() / 700**0.5
    # The trajectory's own return has a correlation of 0.5 or more.
    assert abs(np.corrcoef(noise, td_error)[0, 1]) < 4 / 700**0.5


def test_second_roll_outs_that_merge_stay_independent_of_their_step():
    log = mdpsym.collect(Walk(3), lambda _: [0.3, 0.7], steps=2500, gamma=0.9, values=True)
    V = np.append(np.linalg.solve(np.eye(3) - 0.9 * walk_chain(3, 0.7), -np.ones(3)), 0)
    noise = log["value"] - V[log["obs"]]
    assert [noise[log["action"] == action].mean() for action in (0, 1)] == approx([0, 0], abs=0.25)


def test_a_deterministic_run_has_exact_values_beyond_its_time_limit():
    log = mdpsym.collect(Walk(10), lambda _: 1, steps=10, gamma=0.9, values=True, time_limit=4)
    assert log["value"] == approx(-(1 - 0.9 ** (10 - log["obs"])) / 0.1)


def test_the_tail_of_an_endless_return_is_not_dropped():
    log = mdpsym.collect(Walk(10**6, 0.5), steps=500, gamma=0.7, values=True)
    assert log["value"].mean() == approx(-1 / 0.3, abs=0.04)


def test_noise_that_cannot_be_repeated_is_refused():
    hidden = np.random.default_rng(0)

    class Hidden(Walk):
        def draw(self):
            return hidden.random()

    with pytest.raises(mdpsym.InputError, match="np_random"):
        mdpsym.collect(Hidden(5, 0.3), lambda _: 1, steps=200, values=True)


def test_a_changed_environment_gets_a_warning():
    with pytest.warns(UserWarning, match="Reset it"):
        mdpsym.collect(LockedWalk(), steps=5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"env": "sample:ring"}, "environment"), ({"steps": 0}, "steps"), ({"gamma": 2}, "gamma")],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(mdpsym.InputError, match=words):
        mdpsym.collect(**{"env": Walk(), **arguments})
