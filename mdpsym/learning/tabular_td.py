"""Sampled learning in a table, for many runs at once: v(s) ← v(s) + αδ, or v ← v + αδz with traces."""

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.transitions import Steps

# Old traces are cleared before they reach the subnormal floats, whose arithmetic is slow.
_CLEARED_EVERY, _NEGLIGIBLE_TRACE = 64, 1e-30


class TabularTD:
    """One table for each run, all starting from `first`. Traces accumulate."""

    def __init__(self, first: Floats, runs: int, lambda_: float) -> None:
        self._table, self._lambda = np.repeat(first[:, None], runs, axis=1), lambda_
        self._traces = np.zeros_like(self._table) if lambda_ else None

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
            if z is None:
                v[s] = old + change
                continue
            z.ravel()[s] += 1
            self._table += change * z
            fade(z, self._lambda * steps.carry[k], k)


def fade(traces: Floats, decay: Floats, step: int) -> None:
    """Let the traces decay, in place."""
    traces *= decay
    if step % _CLEARED_EVERY == 0:
        traces *= abs(traces) > _NEGLIGIBLE_TRACE
