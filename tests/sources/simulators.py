"""Small environments whose chains are known in closed form."""

import threading

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Walk(gymnasium.Env):
    """Left or right along a line, at a cost of 1 a step. Leaving by the right end finishes the episode.

    With chance `slip`, the step goes the other way.
    """

    def __init__(self, length=5, slip=0.0):
        self.length, self.slip = length, slip
        self.observation_space, self.action_space = Discrete(length + 1), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.observe(), {}

    def step(self, action):
        right = bool(action) != bool(self.slip and self.draw() < self.slip)
        self.place = self.place + 1 if right else max(self.place - 1, 0)
        return self.observe(), -1.0, self.place == self.length, False, {}

    def draw(self):
        return self.np_random.random()

    def observe(self):
        return self.place


class FloatWalk(Walk):
    """It writes each observation into the same array, as some real environments do."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.observation_space, self.seen = Box(0, self.length, (1,)), np.zeros(1, np.float32)

    def observe(self):
        self.seen[0] = self.place
        return self.seen


class LockedWalk(Walk):
    """It cannot be pickled, like an environment that holds a physics engine."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lock = threading.Lock()


class RemoteWalk(Walk):
    """Its place is kept outside it, so that a snapshot seems to work and restores nothing."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.engine = lambda: None

    @property
    def place(self):
        return self.engine.place

    @place.setter
    def place(self, value):
        self.engine.place = value


class NestedWalk(Walk):
    """Its generator lies inside another object, and `reset` does not seed it."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.parts = {"noise": [np.random.default_rng()]}

    def draw(self):
        return self.parts["noise"][0].random()


class GlobalWalk(Walk):
    def draw(self):
        return np.random.random()


def walk_chain(length, right):
    """P among the states of a Walk, when a step goes right with this chance."""
    P = right * np.eye(length, k=1) + (1 - right) * np.eye(length, k=-1)
    P[0, 0] = 1 - right
    return P


def margin_of(P, time_limit=None, gamma=0.99):
    """The margin of an episodic chain that starts in state 0, from the definitions."""
    if time_limit is None:
        mu = np.linalg.inv(np.eye(len(P)) - P)[0]
    else:
        mu = sum(np.linalg.matrix_power(P, t)[0] for t in range(time_limit))
    A = mu[:, None] * (np.eye(len(P)) - gamma * P)
    KS = (A - A.T) @ np.linalg.inv(A + A.T)
    return 1 + np.linalg.eigvalsh(KS + KS.T)[0] / 2
