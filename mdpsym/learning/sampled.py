"""Tabular learning from sampled steps: TD(0), n-step TD, Monte Carlo and TD(λ), for many runs at once.

The walk does not depend on the estimate, so returns are added up ahead of it. All but TD(λ) are then one
update, v[s] += α (G + γⁿ v[s′] − v[s]), made in the textbook's order.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mdpsym.arrays import Floats, Ints
from mdpsym.errors import LimitError
from mdpsym.learning.experiment import Experiment
from mdpsym.learning.walk import Steps, Walk
from mdpsym.limits import require_memory
from mdpsym.results.simulation import Sampling

# A block of this many steps, over all runs, stays in the cache.
_BLOCK, _LONGEST_BLOCK = 2**15, 1024
# A Monte Carlo return is complete when its episode has ended, or the discount has fallen to this.
_NEGLIGIBLE_DISCOUNT = 1e-9
_LONGEST_RETURN = 2**20
# The longest of many episodes is about this many times the mean.
_LONGEST_EPISODE = 10
# Old traces are cleared before they reach the subnormal floats, whose arithmetic is slow.
_CLEARED_EVERY, _NEGLIGIBLE_TRACE = 64, 1e-30


class Runs:
    def __init__(
        self, experiment: Experiment, estimate: Floats, sampling: Sampling, *, monte_carlo: bool
    ) -> None:
        method, self.live = experiment.analysis.method, experiment.analysis.builder.target.live
        require_memory(64.0 * (len(self.live) + 8) * sampling.runs, f"A table for {sampling.runs:,} runs")
        self.experiment, self.sampling, self.done = experiment, sampling, 0
        self.lambda_ = 0 if monte_carlo else method.lambda_
        # [node][run].
        self.table = np.repeat(estimate[self.live, None], sampling.runs, axis=1)
        self.traces = np.zeros_like(self.table) if self.lambda_ else None
        self.walk = Walk(experiment, sampling.runs)
        self.steps = self._one_by_one(_with_returns(self.walk, None if monte_carlo else method.n_step))

    def _one_by_one(self, blocks: Iterator[Steps]) -> Iterator[tuple[Ints, Floats, Floats, Ints]]:
        """With positions in the flattened table in place of nodes."""
        runs, run = self.sampling.runs, np.arange(self.sampling.runs)
        for node, reward, discount, after in blocks:
            yield from zip(node * runs + run, reward, discount, after * runs + run, strict=True)

    def learn_until(self, step: int) -> None:
        v, z, decay = self.table.ravel(), self.traces, self.sampling.alpha_decay
        for k, (s, G, discount, after) in enumerate(islice(self.steps, step - self.done), self.done):
            old = v[s]
            change = self.sampling.alpha / (1 + decay * k) * (G + discount * v[after] - old)
            if z is None:
                v[s] = old + change
                continue
            z.ravel()[s] += 1
            self.table += change * z
            z *= self.lambda_ * discount
            if k % _CLEARED_EVERY == 0:
                z *= z > _NEGLIGIBLE_TRACE
        self.done = step

    def errors(self) -> Floats:
        """[analysed state][run]."""
        return self.table[self.walk.weighted] - self.experiment.V[:, None]

    def write_mean(self, estimate: Floats) -> None:
        estimate[self.live] = self.table.mean(axis=1)


def return_length(experiment: Experiment) -> float:
    """About how many steps the longest Monte Carlo return takes."""
    builder, gamma = experiment.analysis.builder, experiment.analysis.method.gamma
    end = builder.target.end[np.searchsorted(builder.target.live, experiment.chain.states)]
    by_ending = 0 if builder.restarts else experiment.mu @ end / _LONGEST_EPISODE
    return float(1 / max(by_ending, (1 - gamma) / -np.log(_NEGLIGIBLE_DISCOUNT), np.finfo(float).tiny))


def require_returns(length: float, runs: int) -> None:
    if length > _LONGEST_RETURN:
        raise LimitError(
            f"--method mc: returns take about {length:.2g} steps here, and the limit is {_LONGEST_RETURN:,}. "
            "Give a lower --gamma."
        )
    require_memory(400.0 * length * runs, f"Holding returns of {length:,.0f} steps for {runs:,} runs")


def _with_returns(walk: Walk, n_step: int | None) -> Iterator[Steps]:
    """Blocks of n-step returns. Without `n_step`, n doubles until every return is complete."""
    block, n = min(max(_BLOCK // walk.runs, 1), _LONGEST_BLOCK), n_step or 1
    while n_step == 1:
        yield walk.take(block)
    held = walk.take(0)
    while True:
        require_returns(n, walk.runs)
        held = held.extended(walk.take(max(block, n) + n - 1 - len(held.node)))
        returns = _over(held, n)
        if n_step or returns.discount.max() <= _NEGLIGIBLE_DISCOUNT:
            yield returns
            held = held.rows(len(returns.node))
        else:
            n *= 2


def _over(steps: Steps, n: int) -> Steps:
    """Each step joined with the n − 1 that follow it."""
    if n == 1:
        return steps
    half = _over(steps, n // 2)
    even = half.then(half, n // 2)
    return even.then(steps, n - 1) if n % 2 else even
