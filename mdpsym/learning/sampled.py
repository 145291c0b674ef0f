"""Sampled learning, for many runs at once, in a table or through a kernel. Traces accumulate."""

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.transitions import Steps

# Old traces are cleared before they reach the subnormal floats, whose arithmetic is slow.
_CLEARED_EVERY, _NEGLIGIBLE_TRACE = 64, 1e-30


class TabularTD:
    """v(s) ← v(s) + αδ, or v ← v + αδz with traces. Each run has a table, which starts as `first`."""

    def __init__(self, first: Floats, runs: int, lambda_: float) -> None:
        self._table, self._lambda = np.repeat(first[:, None], runs, axis=1), lambda_
        self._traces = np.zeros(self._table.shape)

    def estimates(self) -> Floats:
        """[node][run]."""
        return self._table

    def learn(self, steps: Steps, alphas: Floats) -> None:
        v, z, runs = self._table.ravel(), self._traces, self._table.shape[1]
        # Positions in the flattened table.
        here, there = (node * runs + np.arange(runs) for node in (steps.node, steps.next))
        rows = zip(alphas.tolist(), here, steps.reward, steps.discount, there, strict=True)
        for k, (alpha, s, G, discount, after) in enumerate(rows):
            old = v[s]
            change = alpha * (G + discount * v[after] - old)
            if self._lambda:
                z.ravel()[s] += 1
                self._table += change * z
                _fade(z, self._lambda * steps.carry[k], k)
            else:
                v[s] = old + change


class LinearTD:
    """w ← w + αδφ(s), or w ← w + αδz with traces. The estimate is `first` + Φw, and w starts at zero."""

    def __init__(self, Phi: Floats, first: Floats, runs: int, lambda_: float) -> None:
        self._Phi, self._first, self._lambda = Phi, first, lambda_
        # [run][feature].
        self._w, self._traces = np.zeros((2, runs, Phi.shape[1]))

    def estimates(self) -> Floats:
        """[node][run]."""
        return self._first[:, None] + self._Phi @ self._w.T

    def learn(self, steps: Steps, alphas: Floats) -> None:
        Phi, w, z = self._Phi, self._w, self._traces
        # The TD errors of the first estimate, to which w adds its own.
        first_deltas = steps.reward + steps.discount * self._first[steps.next] - self._first[steps.node]
        for k, (s, discount, after) in enumerate(zip(steps.node, steps.discount, steps.next, strict=True)):
            phi = Phi[s]
            delta = first_deltas[k] + discount * np.vecdot(Phi[after], w) - np.vecdot(phi, w)
            if self._lambda:
                z += phi
                w += (alphas[k] * delta)[:, None] * z
                _fade(z, self._lambda * steps.carry[k, :, None], k)
            else:
                w += (alphas[k] * delta)[:, None] * phi


def _fade(traces: Floats, decay: Floats, step: int) -> None:
    """Let the traces decay, in place."""
    traces *= decay
    if step % _CLEARED_EVERY == 0:
        traces *= abs(traces) > _NEGLIGIBLE_TRACE
