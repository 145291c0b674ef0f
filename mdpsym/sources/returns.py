"""Estimates G of the value of each logged state, from roll-outs that share no randomness with its step.

The trajectory's own return would not do: its noise is that of the TD error, and E is their product's mean.
"""

from copy import deepcopy
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from mdpsym.errors import InputError, LimitError
from mdpsym.model.log import Log
from mdpsym.progress import decided
from mdpsym.sources.randomness import Randomness, stream
from mdpsym.sources.rollout import Actor, roll_out
from mdpsym.sources.simulator import Simulator, Step
from mdpsym.sources.snapshot import Snapshot, set_attributes
from mdpsym.sources.spaces import as_key

# Once γᵗ is below this, a roll-out goes on with chance γ in place of discounting. That leaves G unbiased.
_LEAST_WEIGHT = 0.1
MAX_RETURN_STEPS = 1_000_000


class _NotRestored(Exception):
    """Going back to a state did not give the same step again."""


def roll_out_with_values(
    simulator: Simulator, act: Actor, steps: int, time_limit: int | str | None, gamma: float, seed: int
) -> Log:
    """A log with G for each step. States are regained from snapshots, or if that fails, by replay."""
    attributes = [vars(layer).copy() for layer in simulator.layers]
    for replaying in (False, True):
        valued = _Valued(simulator, act, gamma, seed, replaying)
        try:
            log = roll_out(valued, act, steps, time_limit)
            return replace(log, value=valued.values(log))
        except _NotRestored:
            decided("A snapshot does not restore the environment, so its episodes are replayed")
            if valued.has_restored:
                set_attributes(simulator.layers, attributes)
    raise InputError(
        "neither a snapshot nor replaying its seed and actions brings it back to a state, so values "
        "cannot be estimated. Let it draw all its random numbers from `self.np_random`."
    )


class _Valued:
    """A simulator that makes a second roll-out beside each step."""

    def __init__(self, simulator: Simulator, act: Actor, gamma: float, seed: int, replaying: bool) -> None:
        self._simulator, self._act, self._gamma, self._replaying = simulator, act, gamma, replaying
        self._rng, self._seed = stream(seed, "values"), seed
        self._observation: Any = None
        self._actions: list[Any] = []
        self.has_restored = False
        # G for each step, or None where it is the step's reward plus γ times the G that follows.
        self._own: list[float | None] = []
        # How many steps wait for that G, and its value where no logged step follows them.
        self._waiting = 0
        self._tails: dict[int, float] = {}

    def reset(self) -> Any:
        self._finish_episode()
        first = not self._own
        if self._replaying:
            self._seed = self._seed if first else int(self._rng.integers(2**31))
            self._at_reset = Snapshot(self._simulator).randomness.state()
        self._actions = []
        self._observation = self._simulator.reset(self._seed if first or self._replaying else None)
        return self._observation

    def step(self, action: Any) -> Step:
        other_action = self._act(self._observation)
        snapshot = Snapshot(self._simulator)
        if snapshot.data is None and not self._replaying:
            raise _NotRestored
        before = snapshot.randomness.state()
        outcome = as_key(self._simulator.step(deepcopy(action)))
        try:
            # If the second roll-out begins with the same action, and the step draws nothing, it arrives in
            # the same state. The next state's own second roll-out then serves as the rest of this one.
            if as_key(other_action) == as_key(action) and snapshot.randomness.state() == before:
                self._own.append(None)
                self._waiting += 1
            else:
                self._go_back(snapshot).reseed(self._rng)
                self._own.append(self._return(other_action))
            self._go_back(snapshot).rewind(before)
            step = self._simulator.step(deepcopy(action))
        except InputError as error:
            # A bad snapshot may make the environment raise. A failure of its own shows again in the replay.
            raise error if self._replaying else _NotRestored from error.__cause__
        if as_key(step) != outcome:
            raise _NotRestored
        self._observation, self._waiting = step[0], 0 if step[2] else self._waiting
        self._actions.append(deepcopy(action))
        return step

    def values(self, log: Log) -> Any:
        assert log.reward is not None and log.done is not None
        self._finish_episode()
        values, following = np.zeros(len(self._own)), 0.0
        for row, own in reversed(list(enumerate(self._own))):
            following = 0.0 if log.done[row] else self._tails.get(row, following)
            values[row] = following = log.reward[row] + self._gamma * following if own is None else own
        return values

    def _finish_episode(self) -> None:
        if self._waiting:
            self._tails[len(self._own) - 1] = self._return(self._act(self._observation))

    def _return(self, action: Any) -> float:
        """The discounted return from the present state. No time limit cuts it, as V has none."""
        # A return that several steps share is worth following further.
        least_weight, self._waiting = _LEAST_WEIGHT / (1 + self._waiting) ** 2, 0
        total, weight, last = 0.0, 1.0, np.inf
        with self._simulator.without_time_limit():
            for taken in count(1):
                observation, reward, done, _ = self._simulator.step(action)
                total += weight * reward
                if weight > least_weight:
                    weight *= self._gamma
                elif last == np.inf:
                    last = taken + self._rng.geometric(1 - self._gamma) - 1
                if done or taken >= last or not weight:
                    break
                if taken == MAX_RETURN_STEPS:
                    raise LimitError(
                        f"a return was still unfinished after {taken:,} steps. Use a lower gamma."
                    )
                action = self._act(observation)
        return total

    def _go_back(self, snapshot: Snapshot) -> Randomness:
        """Undo the steps since the snapshot, by restoring it or by replay. Returns the generators."""
        if not self._replaying:
            self.has_restored = True
            snapshot.restore()
            return snapshot.randomness
        Snapshot(self._simulator).randomness.rewind(self._at_reset)
        self._simulator.reset(self._seed)
        for action in self._actions:
            self._simulator.step(deepcopy(action))
        return Snapshot(self._simulator).randomness
