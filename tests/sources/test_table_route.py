"""A table is used exactly when it is what the environment does."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from pytest import approx
from simulators import Walk, margin_of, walk_chain

import mdpsym
from mdpsym.cli.env_args import key_and_value
from mdpsym.sources import table_check


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr("mdpsym.sources.environment.DEFAULT_ROLLOUT", 500)
    monkeypatch.setattr(table_check, "CHECKED_STEPS", 4000)


def lake(**arguments):
    return gymnasium.make("FrozenLake-v1", **arguments)


def test_the_time_limit_is_the_environments():
    assert mdpsym.load("gym:Taxi-v4").time_limit == 200
    assert mdpsym.load("gym:CliffWalking-v1").time_limit is None
    assert mdpsym.load("gym:FrozenLake-v1", env_args={"max_episode_steps": 7}).time_limit == 7
    assert mdpsym.load(wrappers.TimeLimit(lake(), 500)).time_limit == 100
    assert mdpsym.load(lake(), time_limit="none").time_limit is None


@pytest.mark.parametrize(
    ("text", "value"),
    [("false", False), ("None", None), ("['SF', 'FG']", ["SF", "FG"]), ("(1, 0)", (1, 0)), ("8x8", "8x8")],
)
def test_an_argument_is_json_a_literal_or_text(text, value):
    assert key_and_value(f"key={text}") == ("key", value)


@pytest.mark.parametrize(("word", "outcomes"), [("FALSE", 1), ("no", 1), ("Off", 1), ("YES", 2)])
def test_a_word_for_a_switch_means_what_it_says(word, outcomes):
    model = mdpsym.load("gym:FrozenLake-v1", env_args={"is_slippery": word})
    assert np.count_nonzero(model.outcomes().pair == 0) == outcomes


def test_other_text_for_a_switch_is_refused():
    with pytest.raises(mdpsym.InputError, match="is_slippery is a switch"):
        mdpsym.load("gym:FrozenLake-v1", env_args={"is_slippery": "flase"})


@pytest.mark.parametrize("seed", [0, 1])
def test_a_random_map_follows_the_seed(seed):
    drawn = mdpsym.load("gym:FrozenLake-v1", env_args={"map_name": None}, seed=seed)
    named = mdpsym.load(lake(desc=generate_random_map(seed=seed)))
    assert (drawn.moves != named.moves).nnz == 0


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.StickyAction(env, 0.25),
        lambda env: wrappers.TransformAction(env, lambda action: 3 - action, env.action_space),
        lambda env: wrappers.TransformReward(env, lambda reward: reward - 1),
        wrappers.FlattenObservation,
    ],
)
def test_a_wrapper_that_acts_is_sampled(wrap):
    model = mdpsym.load(environment := wrap(lake()))
    assert model.route == "sampled" and type(environment).__name__ in model.notes[0].message


def test_a_wrapper_that_only_watches_keeps_the_table():
    model = mdpsym.load(wrappers.RecordEpisodeStatistics(gymnasium.Wrapper(lake())))
    assert (model.route, model.observations.tolist()) == ("table", list(range(16)))


def test_a_fickle_passenger_is_sampled():
    model = mdpsym.load("gym:Taxi-v4", env_args={"fickle_passenger": True}, terminal="none")
    assert model.route == "sampled" and "fickle_passenger" in model.notes[0].message


class TabledWalk(Walk):
    """Its table says that it slips with chance 0.2."""

    def __init__(self, slip):
        super().__init__(5, slip)
        self.P = {
            state: [
                [(1 - right, max(state - 1, 0), -1, False), (right, state + 1, -1, state == 4)]
                for right in (0.2, 0.8)
            ]
            for state in range(5)
        } | {5: []}


def test_a_table_of_ones_own_is_checked_and_gains_its_start():
    report = mdpsym.analyze(TabledWalk(0.2), policy=[1] * 6)
    assert report.model.route == "table"
    assert report.alignment.margin == approx(margin_of(walk_chain(5, 0.8)))
    assert mdpsym.load(TabledWalk(0.3)).route == "sampled"


def test_a_departure_in_a_far_state_is_found():
    class Bonus(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward + (state == 38), *rest

    class Faithful(FrozenLakeEnv):
        def step(self, action):
            return super().step(action)

    # Random episodes fall into a hole long before they reach the end of the top row.
    bridge = ["S" + "F" * 38 + "G", "H" * 40]
    assert [mdpsym.load(kind(desc=bridge)).route for kind in (Bonus, Faithful)] == ["sampled", "table"]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("gym:FrozenLake-v1", {"bins": 4}, "--bins"),
        ("gym:FrozenLake-v1", {"axes": "sn"}, "--axes"),
        ("gym:Blackjack-v1", {"normalize": True}, "--normalize"),
        ("sample:ring", {"rollout": 10}, "--rollout"),
        ("sample:ring", {"state": id}, "state="),
        ("sample:ring", {"seed": 1}, "--seed"),
        (lake(), {"env_args": {"a": 1}}, "--env-arg"),
        ("gym:ALE/Absent-v5", {}, "ale_py"),
        (gymnasium.make_vec("CartPole-v1", 2), {}, "vector of environments"),
    ],
)
def test_what_cannot_be_used_is_refused(source, options, words):
    with pytest.raises(mdpsym.InputError, match=words):
        mdpsym.load(source, **options)
