"""Drawing the actions of a roll-out."""

from bisect import bisect
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import deepcopy
from itertools import accumulate
from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.formats.values import quoted
from mdpsym.model import Model
from mdpsym.options import Options
from mdpsym.sources.agents import Agent
from mdpsym.sources.policies import chances_in, values_in
from mdpsym.sources.rollout import Actor
from mdpsym.sources.simulator import Simulator
from mdpsym.sources.spaces import names_of, numbers_of


def uniform_actor(simulator: Simulator, rng: np.random.Generator) -> Actor:
    """Draws from the action space."""
    space = simulator.space("action_space")
    if (actions := numbers_of(space)) is None:
        space = deepcopy(space)
        space.seed(int(rng.integers(2**31)))
        return lambda _: space.sample()
    drawn = _draws(lambda size: rng.integers(actions.start, actions.stop, size))
    return lambda _: next(drawn)


def epsilon_mixed(act: Actor, simulator: Simulator, epsilon: float, rng: np.random.Generator) -> Actor:
    if not epsilon:
        return act
    explore, draws = uniform_actor(simulator, rng), _draws(rng.random)
    return lambda observation: explore(observation) if next(draws) < epsilon else act(observation)


def table_actor(
    model: Model,
    policy: Floats,
    keys: Sequence[Hashable],
    key: Callable[[Any], Hashable],
    simulator: Simulator,
    rng: np.random.Generator,
) -> Actor:
    """Follows a policy on a model whose states have these `keys`, and acts uniformly in any other state."""
    table = np.zeros((len(model.states), len(model.actions)))
    table[model.pair_state, model.pair_action] = policy
    rows = {keys[state]: row for state, row in enumerate(table.tolist()) if any(row)}
    actions, draws, explore = discrete_actions(simulator), _draws(rng.random), uniform_actor(simulator, rng)

    def act(observation: Any) -> Any:
        chances = rows.get(key(observation))
        return explore(observation) if chances is None else actions[_drawn(chances, draws)]

    return act


def policy_actor(agent: Agent, simulator: Simulator, rng: np.random.Generator) -> Actor:
    """Takes the action that the agent names, or draws by the chances that it gives."""
    space = simulator.space("action_space")
    if (actions := numbers_of(space)) is None:
        return lambda observation: _shaped(agent.answer(observation), space)
    names, draws = names_of(actions), _draws(rng.random)

    def act(observation: Any) -> Any:
        output = agent.answer(observation)
        if isinstance(output, int | np.integer) and int(output) in actions:
            return int(output)
        return actions[_drawn(chances_in(output, names).tolist(), draws)]

    return act


def value_actor(agent: Agent, simulator: Simulator, options: Options, rng: np.random.Generator) -> Actor:
    """Acts on the action values that the agent gives: greedily, or by their softmax."""
    actions = discrete_actions(simulator)
    names, draws = names_of(actions), _draws(rng.random)

    def act(observation: Any) -> Any:
        q = values_in(agent.answer(observation), names)
        if temperature := options.get("temperature"):
            return actions[_drawn(np.exp((q - q.max()) / temperature).tolist(), draws)]
        return actions[
            _drawn((q == q.max()).tolist(), draws) if options.get("ties") == "split" else q.argmax()
        ]

    return act


def discrete_actions(simulator: Simulator) -> range:
    if (actions := numbers_of(simulator.space("action_space"))) is None:
        raise InputError(
            "its actions are not a Discrete space, so they have no table and no action values. "
            "In Python, give a function from an observation to an action as the policy."
        )
    return actions


def _draws(draw: Callable[[int], Any]) -> Iterator[Any]:
    """Random numbers, drawn in bulk. One at a time would cost a tenth of a simple environment's step."""
    while True:
        yield from draw(1000).tolist()


def _drawn(weights: list[float], draws: Iterator[float]) -> int:
    totals = list(accumulate(weights))
    return bisect(totals, next(draws) * totals[-1])


def _shaped(action: Any, space: Any) -> Any:
    """A policy's output as a member of a Box or another space of arrays."""
    if space.shape is None:
        return action
    array = np.asarray(action)
    if array.dtype.kind not in "biuf" or array.size != np.prod(space.shape) or not np.isfinite(array).all():
        raise InputError(f"the policy returned {quoted(array.tolist())}. Return an action from {space}.")
    return array.astype(space.dtype).reshape(space.shape)
