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


class Drawing:
    """Draws the actions of a Discrete space. Any other space is refused."""

    def __init__(self, simulator: Simulator, rng: np.random.Generator) -> None:
        if (actions := numbers_of(simulator.space("action_space"))) is None:
            raise InputError(
                "its actions are not a Discrete space, so they have no table and no action values. "
                "In Python, give a function from an observation to an action as the policy."
            )
        self.actions, self.names, self._draws = actions, names_of(actions), _draws(rng.random)

    def action(self, weights: list[float]) -> int:
        totals = list(accumulate(weights))
        return self.actions[bisect(totals, next(self._draws) * totals[-1])]


def uniform_actor(simulator: Simulator, rng: np.random.Generator) -> Actor:
    """Draws from the action space."""
    space = simulator.space("action_space")
    if (actions := numbers_of(space)) is None:
        space = deepcopy(space)
        space.seed(int(rng.integers(2**31)))
        return lambda _: space.sample()
    drawn = _draws(lambda size: actions.start + (rng.random(size) * len(actions)).astype(int))
    return lambda _: next(drawn)


def epsilon_mixed(act: Actor, simulator: Simulator, epsilon: float, rng: np.random.Generator) -> Actor:
    if not epsilon:
        return act
    explore, draws = uniform_actor(simulator, rng), _draws(rng.random)
    return lambda observation: explore(observation) if next(draws) < epsilon else act(observation)


def table_actor(
    model: Model, policy: Floats, keys: Sequence[Hashable], key: Callable[[Any], Hashable], drawing: Drawing
) -> Actor:
    """Follows a policy on a model whose states have these `keys`, and acts uniformly in any other state."""
    table = np.zeros((len(model.states), len(model.actions)))
    table[model.pair_state, model.pair_action] = policy
    rows = {keys[state]: row for state, row in enumerate(table.tolist()) if any(row)}
    even = [1.0] * len(model.actions)
    return lambda observation: drawing.action(rows.get(key(observation), even))


def policy_actor(agent: Agent, simulator: Simulator, rng: np.random.Generator) -> Actor:
    """Takes the action that the agent names, or draws by the chances that it gives."""
    space = simulator.space("action_space")
    if numbers_of(space) is None:
        return lambda observation: _shaped(agent.answer(observation), space)
    drawing = Drawing(simulator, rng)

    def act(observation: Any) -> Any:
        output = agent.answer(observation)
        if isinstance(output, int | np.integer) and int(output) in drawing.actions:
            return int(output)
        return drawing.action(chances_in(output, drawing.names).tolist())

    return act


def value_actor(agent: Agent, options: Options, drawing: Drawing) -> Actor:
    """Acts on the action values that the agent gives: greedily, or by their softmax."""

    def act(observation: Any) -> Any:
        q = values_in(agent.answer(observation), drawing.names)
        if temperature := options.get("temperature"):
            return drawing.action(np.exp((q - q.max()) / temperature).tolist())
        if options.get("ties") == "split":
            return drawing.action((q == q.max()).tolist())
        return drawing.actions[q.argmax()]

    return act


def _draws(draw: Callable[[int], Any]) -> Iterator[Any]:
    """Random numbers, drawn in bulk. One at a time would cost a tenth of a simple environment's step."""
    while True:
        yield from draw(1000).tolist()


def _shaped(action: Any, space: Any) -> Any:
    """A policy's output as a member of a Box or another space of arrays."""
    if space.shape is None:
        return action
    array = np.asarray(action)
    if array.dtype.kind not in "biuf" or array.size != np.prod(space.shape) or not np.isfinite(array).all():
        raise InputError(f"the policy returned {quoted(array.tolist())}. Return an action from {space}.")
    return array.astype(space.dtype).reshape(space.shape)
