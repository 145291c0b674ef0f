"""The sampled route: roll the policy out, and estimate the model from the log."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from mdpsym import formats
from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.formats.logs import model_of_log
from mdpsym.formats.logs.doubts import UNSETTLED, settles_optimum
from mdpsym.formats.logs.observations import MOST_AXES, require_few_axes
from mdpsym.model import Model
from mdpsym.model.log import Log
from mdpsym.options import Options
from mdpsym.progress import part_of
from mdpsym.sources import acting, is_agent
from mdpsym.sources.agents import Agent
from mdpsym.sources.randomness import stream
from mdpsym.sources.returns import roll_out_with_values
from mdpsym.sources.rollout import Actor, exact_time_limit, joined, roll_out
from mdpsym.sources.simulator import NotExact, Simulator, Steppable
from mdpsym.sources.spaces import as_array, as_key, is_discrete, names_of, numbers_of
from mdpsym.sources.states import States
from mdpsym.sources.table import blank_model, is_known_table

# [pair]: the policy that a Q-table or `optimal` gives on a model, before ε.
Chooser: TypeAlias = Callable[[Model], Floats]

# An optimal policy is estimated in rounds. Each rolls out the last one's estimate, mixed with this ε.
_SURVEY_EPSILONS = (1.0, 0.5, 0.3)


@dataclass(eq=False)
class Sampler:
    """Rolls out the policy that the options name. `states`, if given, take the place of the observations."""

    simulator: Simulator
    episodes: Steppable
    steps: int
    options: Options
    choose: Chooser | None
    states: States | None = None
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._seed = self.options.get("seed") or 0
        self._rng = stream(self._seed, "actions")
        self._space: Any = getattr(self.simulator.environment, "observation_space", None)

    def log(self, gamma: float | None = None, record: Callable[[Any], Any] = as_array) -> Log:
        """The policy's steps, with `record` of each observation. With `gamma`, also their values."""
        with self._acting() as act:
            return self._roll_out(act, record, gamma)

    def model(self, source: str) -> Model:
        """The model that the steps give. Its policy is the frequency of the actions."""
        if self.states is not None:
            log = self.states.named(self.log(record=self.states.number))
            return self.states.described(self._estimated(log, source, self.options))
        self._require_few_axes()
        if (
            (numbers := numbers_of(self._space)) is None
            and self._space is not None
            and is_discrete(self._space)
        ):
            return self._model_with_own_observations(source)
        log = self.log()
        if numbers is not None and np.isin([log.obs, log.next_obs], numbers).all():
            obs, next_obs = log.obs - numbers.start, log.next_obs - numbers.start
            log = replace(log, obs=obs, next_obs=next_obs, states=names_of(numbers))
            model = self._estimated(log, source, self.options)
            return replace(model, observations=np.array([int(name) for name in model.states]))
        return self._estimated(log, source, self.options)

    def _require_few_axes(self) -> None:
        """Refuse images and long rows of fractions before any step. One-hot rows need no bins."""
        shape = getattr(self._space, "shape", None) or ()
        if math.prod(shape) > MOST_AXES and (
            len(shape) > 1 or np.mod(self.simulator.reset(self._seed), 1).any()
        ):
            require_few_axes(math.prod(shape))

    def _model_with_own_observations(self, source: str) -> Model:
        """The log holds arrays, but a policy must be given the dicts, tuples or text that it expects."""
        own: dict[Hashable, Any] = {}

        def record(observation: Any) -> Any:
            row = as_array(observation)
            if (key := tuple(row.ravel().tolist())) not in own:
                own[key] = deepcopy(observation)
            return row

        model = self._estimated(self.log(record=record), source, self.options)
        if model.binning is not None:
            return model
        rows = model.states if model.observations is None else model.observations
        return replace(model, raw_observations=[own[tuple(np.ravel(row).tolist())] for row in rows])

    def _roll_out(self, act: Actor, record: Callable[[Any], Any], gamma: float | None = None) -> Log:
        """A log under the time limit that the options give, or else under the environment's own."""
        simulator, limit = self.simulator, self.options.get("time_limit")
        with nullcontext() if limit is None else simulator.without_time_limit():
            if gamma is None:
                log = roll_out(self.episodes, act, self.steps, limit, record)
            else:
                log = roll_out_with_values(simulator, act, self.steps, limit, gamma, self._seed)
        if limit is not None:
            return replace(log, time_limit=None if limit == "none" else int(limit))
        with suppress(NotExact):
            return replace(log, time_limit=exact_time_limit(log, simulator.time_limit()))
        return log

    def _estimated(self, log: Log, source: str, options: Options) -> Model:
        if (actions := numbers_of(self.simulator.space("action_space"))) is None:
            return model_of_log(replace(log, action=None), source, options)
        numbered = replace(log, action=log.action - actions.start, actions=names_of(actions))
        return model_of_log(numbered, source, options)

    @contextmanager
    def _acting(self) -> Iterator[Actor]:
        """The behaviour policy if there is one, and else the policy with its ε."""
        simulator, rng, options = self.simulator, self._rng, self.options
        if (behavior := options.get("behavior")) is not None:
            options = {"policy": behavior}
        policy, q_table = options.get("policy"), options.get("q_table")
        given, keyword = policy if q_table is None else q_table, policy if isinstance(policy, str) else None
        agent = Agent(given, len(numbers_of(self._space) or ()), gives_values=q_table is not None)
        if given is None or keyword == "uniform":
            act = acting.uniform_actor(simulator, rng)
        elif is_agent(policy):
            act = acting.policy_actor(agent, simulator, rng)
        elif is_agent(q_table):
            act = acting.value_actor(agent, options, acting.Drawing(simulator, rng))
        elif keyword == "optimal" and not (self.states is None and is_known_table(simulator)):
            act = self._estimated_optimal_actor()
        elif keyword == "optimal" or q_table is not None:
            act = self._table_actor(self._chosen)
        else:
            act = self._table_actor(lambda model: formats.read_policy(policy, model))
        with agent.evaluating():
            yield acting.epsilon_mixed(act, simulator, options.get("epsilon") or 0, rng)

    def _chosen(self, model: Model) -> Floats:
        assert self.choose is not None, "Rolling out a Q-table or `optimal` needs a chooser."
        return self.choose(model)

    def _table_actor(self, read: Chooser) -> Actor:
        """Acts by a policy that has a row for each observation."""
        if self.states is not None or (numbers := numbers_of(self._space)) is None:
            raise InputError(
                "a table needs numbered states, and this environment's are known only once it is sampled. "
                "In Python, give a function of the observation as the policy."
            )
        drawing = acting.Drawing(self.simulator, self._rng)
        model = blank_model(self.simulator, numbers, drawing.actions)
        if (terminal := self.options.get("terminal")) is not None:
            model = replace(model, terminal=formats.read_terminal(terminal, model))
        return acting.table_actor(model, read(model), numbers, as_key, drawing)

    def _estimated_optimal_actor(self) -> Actor:
        """Acts by the optimal policy of a model that is estimated from exploring steps."""
        simulator, rng = self.simulator, self._rng
        drawing = acting.Drawing(simulator, rng)
        if self.states is None and not is_discrete(simulator.space("observation_space")):
            raise InputError(
                "--policy optimal needs discrete observations, as the best policy on bins is not the "
                "environment's. In Python, give a function or a trained agent as the policy."
            )
        states = self.states or States(simulator.core, None)
        act, logs = acting.uniform_actor(simulator, rng), []
        for epsilon in _SURVEY_EPSILONS:
            with part_of("Estimating the optimal policy"):
                logs.append(self._roll_out(acting.epsilon_mixed(act, simulator, epsilon, rng), states.number))
            model, keys = self._estimated(states.named(joined(logs)), "environment", {}), list(states.numbers)
            keys = [keys[number] for number in states.numbers_in(model)]
            act = acting.table_actor(model, self._chosen(model), keys, states.key, drawing)
        message = (
            f"The policy is optimal for a model estimated from {len(logs) * self.steps:,} exploring steps, "
            "which may miss a rare reward. It acts uniformly in states that those steps did not reach."
        )
        self.notes.append(Note("estimated-optimal", message))
        if not settles_optimum(model, self._chosen):
            self.notes.append(UNSETTLED)
        return act
