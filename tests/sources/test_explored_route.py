"""Exploring gives the exact model of a deterministic simulator, and of no other."""

import copy

import gymnasium
import minigrid.wrappers
import numpy as np
import pytest
from pytest import approx
from simulators import FloatWalk, LockedWalk, RemoteWalk, Walk, margin_of, walk_chain

import mdpsym
from mdpsym.sources import any_world, explored


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr("mdpsym.sources.environment.DEFAULT_ROLLOUT", 500)
    monkeypatch.setattr(explored, "_CHECKED_STEPS", 300)


def place(env):
    return env.place


def chain_by_copying(name, seed):
    """P under the uniform policy, from a deep copy of the environment at every step."""

    def look(env):
        held = env.carrying.encode() if env.carrying else None
        return env.grid.encode().tobytes(), *map(int, env.agent_pos), env.agent_dir, held

    start = gymnasium.make(name).unwrapped
    start.reset(seed=seed)
    copies, numbers, P = [start], {look(start): 0}, np.zeros((200, 200))
    for number, env in enumerate(copies):
        for action in range(7):
            after = copy.deepcopy(env)
            if not after.step(action)[2]:
                if look(after) not in numbers:
                    numbers[look(after)] = len(copies)
                    copies.append(after)
                P[number, numbers[look(after)]] += 1 / 7
    return P[: len(copies), : len(copies)], start.max_steps


@pytest.mark.parametrize(
    "name", ["MiniGrid-KeyCorridorS3R1-v0", "MiniGrid-LavaGapS5-v0", "BabyAI-OpenRedDoor-v0"]
)
def test_minigrid_agrees_with_copying(name):
    P, limit = chain_by_copying(name, 3)
    report = mdpsym.analyze(f"gym:{name}", seed=3)
    assert (report.model.route, report.chain.analyzed, report.settings.time_limit) == (
        "explored",
        len(P),
        limit,
    )
    assert report.alignment.margin == approx(margin_of(P, limit), abs=1e-6)


def test_a_minigrid_model_has_its_map_observations_and_reward():
    environment = gymnasium.make("MiniGrid-Empty-5x5-v0")
    first = environment.reset(seed=0)[0]
    model = mdpsym.load(minigrid.wrappers.ImgObsWrapper(environment))
    start = int(model.start.argmax())
    # Eight cells beside the goal, with four headings each.
    assert (len(model.states), model.states[start], model.grid[start].tolist()) == (32, "(1,1) east", [1, 1])
    assert np.array_equal(model.observations[start], first["image"])
    assert set(model.rewards) == {0, 1 - 0.9 / 100}


def test_a_mission_remembers_its_first_half():
    """Opening the first door and shutting it again looks like the start, but is not."""
    model = mdpsym.load("gym:BabyAI-OpenRedBlueDoors-v0")
    assert model.route == "explored" and model.rewards.max() > 0
    cells = len(np.unique(model.grid, axis=0))
    assert len(model.states) > 4 * 4 * cells / 2


def test_moving_obstacles_are_sampled_on_the_map():
    model = mdpsym.load("gym:MiniGrid-Dynamic-Obstacles-5x5-v0")
    assert model.route == "sampled" and len(model.grid) == len(model.states)


@pytest.mark.parametrize("kind", [Walk, FloatWalk, LockedWalk, RemoteWalk])
@pytest.mark.parametrize("room", [0, 2**20])
def test_any_deterministic_simulator_is_explored(kind, room, monkeypatch):
    monkeypatch.setattr(any_world, "_SNAPSHOT_BYTES", room)
    model = mdpsym.load(gymnasium.wrappers.TimeLimit(kind(6), 20), state=place)
    assert (model.route, model.time_limit) == ("explored", 20)
    assert model.observations.ravel().tolist() == list(range(6))
    assert mdpsym.analyze(model).alignment.margin == approx(margin_of(walk_chain(6, 0.5), 20))


def test_noise_in_a_far_state_is_found():
    class FarSlip(Walk):
        def step(self, action):
            self.slip = 0.3 * (self.place == 50)
            return super().step(action)

    assert mdpsym.load(FarSlip(52), state=place).route == "sampled"


def test_a_state_that_leaves_something_out_is_sampled():
    assert mdpsym.load(Walk(6), state=lambda env: min(env.place, 2)).route == "sampled"


def test_exploring_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(explored, "MAX_EXPLORED_STATES", 50)
    with pytest.raises(mdpsym.LimitError, match=r"more than 50 states.*--rollout"):
        mdpsym.load("gym:MiniGrid-Empty-8x8-v0")
    assert mdpsym.load("gym:MiniGrid-Empty-8x8-v0", rollout=3000).route == "sampled"


@pytest.mark.parametrize(
    ("state", "words"), [(lambda env: env.spot, "AttributeError"), (lambda env: env, "returned")]
)
def test_a_faulty_state_function_is_named(state, words):
    with pytest.raises(mdpsym.InputError, match=f"`state` function.*{words}"):
        mdpsym.load(Walk(), state=state)


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_an_explored_model_is_saved_whole(tmp_path, suffix):
    path = tmp_path / f"gap.{suffix}"
    model, saved = mdpsym.convert("gym:MiniGrid-LavaGapS5-v0", path, seed=2), mdpsym.load(path)
    assert np.array_equal(saved.observations, model.observations) and np.array_equal(saved.grid, model.grid)
    assert saved.time_limit == 100
    assert mdpsym.analyze(saved).alignment.margin == approx(mdpsym.analyze(model).alignment.margin)
