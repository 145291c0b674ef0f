"""A small task in plain matrices, a small network with its optimisers, and logs of the task."""

import numpy as np
from examples import as_model


class Corridor:
    """A slippery corridor with random rewards. A step forward from its last state ends the episode."""

    def __init__(self, size=10, forward=0.9, gamma=0.99, seed=0):
        self.size, self.gamma = size, gamma
        self.P = forward * np.eye(size, k=1) + (1 - forward) * np.eye(size, k=-1)
        self.P[0, 0] = 1 - forward
        self.end = forward * np.eye(size)[-1]
        self.r = np.random.default_rng(seed).normal(size=size) / 5
        visits = np.linalg.solve(np.eye(size) - self.P.T, np.eye(size)[0])
        self.mu = visits / visits.sum()
        self.V = np.linalg.solve(np.eye(size) - gamma * self.P, self.r)
        self.A = self.mu[:, None] * (np.eye(size) - gamma * self.P)
        self.model = as_model(self.P, self.end, np.eye(size)[0], rewards=np.append(self.r, 0), gamma=gamma)

    def E(self, v):
        return (v - self.V) @ self.A @ (v - self.V) / 2

    def log(self, steps, rng, noise=0.2):
        """Episode after episode, with each state seen as a float and valued at V plus noise."""
        ladder = np.column_stack([self.P, self.end]).cumsum(axis=1)
        path, state = [], 0
        for ticket in rng.random(steps):
            after = min(int(ladder[state].searchsorted(ticket)), self.size)
            path.append((state, after))
            state = after % self.size
        s, after = np.transpose(path)
        return {
            "obs": s[:, None] + 0.5,
            "next_obs": after[:, None] + 0.5,
            "reward": self.r[s],
            "done": after == self.size,
            "value": self.V[s] + noise * rng.normal(size=steps),
        }


def with_terminal(rows, fill=0.0):
    return np.concatenate([rows, np.full_like(rows[:1], fill)])


def train(inputs, signal, steps, rng, optimizer="adam", alpha=0.02, width=16):
    """The values of a tanh network before each update along −Jᵀ signal(v)."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    weights = rng.normal(size=(inputs.shape[1] + 1, width)) / 2
    mean, square = np.zeros((2, *weights.shape))
    for step in range(1, steps + 1):
        hidden = np.tanh(inputs @ weights[:-1])
        v = hidden @ weights[-1]
        yield v
        back = signal(v)
        gradient = np.vstack([inputs.T @ (np.outer(back, weights[-1]) * (1 - hidden**2)), back @ hidden])
        if optimizer == "adam":
            mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            gradient = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        weights = weights - alpha * gradient


def recorded(monitor, estimates):
    for v in estimates:
        monitor.record(v)
    return monitor
