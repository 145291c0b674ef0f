"""How far the margin of a model estimated from a log could be from the truth.

Episodes are reweighted at random (the Bayesian bootstrap; Rubin 1981). Unlike drawing them with
replacement, that never removes a state's only action, so every replicate is a model of the same shape.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from mdpsym.analysis.system import Assessment, TDSystem
from mdpsym.arrays import Floats
from mdpsym.chain.problem import Problem
from mdpsym.model import policies
from mdpsym.progress import working
from mdpsym.tolerances import FULL_REPORT_STATES

# With 40k − 1 replicates, the k-th from each end bound a 95% interval.
_TAIL, _TAIL_WHEN_LARGE = 5, 1
# Fewer episodes cannot show their own spread. Single steps then stand in, as the Markov property allows.
_LEAST_EPISODES = 20


def with_interval(system: TDSystem, found: Assessment) -> Assessment:
    """Add the interval if the model came from a log, and withdraw the verdict if it covers zero."""
    problem = system.problem
    if problem.model.experience is None or found.chain is None or found.alignment.margin is None:
        return found
    tail = _TAIL if len(found.chain) <= FULL_REPORT_STATES else _TAIL_WHEN_LARGE
    resampler, margins = _Resampler(problem), []
    for count in range(40 * tail - 1):
        margin = TDSystem(resampler.draw()).by_margin().alignment.margin
        margins.append(-np.inf if margin is None else margin)
        working(f"Resampling the log ({count + 1} of {40 * tail - 1})")
    margins.sort()
    low, high = min(margins[tail - 1], found.alignment.margin), max(margins[-tail], found.alignment.margin)
    found = replace(found, alignment=replace(found.alignment, margin_interval=(low, high)))
    if low > 0 or high < 0:
        return found
    message = (
        f"The log is too short to tell: the margin's 95% interval, {low:.3g} to {high:.3g}, covers zero."
    )
    return found.undecided("thin-evidence", f"{message} Log more episodes.")


class _Resampler:
    def __init__(self, problem: Problem) -> None:
        log, size = problem.model.experience, len(problem.model.states)
        assert log is not None
        self.problem, self.random = problem, np.random.default_rng(problem.settings.seed)
        # One column for each way a step can go: on to a state, or to an end that may name one.
        self.shape = len(problem.model.pair_state), 2 * size + 1
        column = np.where(log.next < 0, size, log.next) + size * log.done
        kinds, kind = np.unique(log.pair * self.shape[1] + column, return_inverse=True)
        self.pair, self.column = np.divmod(kinds, self.shape[1])
        self.counts = np.bincount(kind)
        self.by_episode, self.first = None, np.zeros(0, np.int64)
        if log.episode is not None:
            self.first = log.state[np.flatnonzero(np.diff(log.episode, prepend=-1))]
            if len(self.first) >= _LEAST_EPISODES:
                episode = np.unique(log.episode, return_inverse=True)[1]
                self.by_episode = sp.csr_array((np.ones(len(kind)), (kind, episode)))

    def draw(self) -> Problem:
        problem, model = self.problem, self.problem.model
        size = len(model.states)
        episodes = self.random.exponential(size=len(self.first))
        counts: Floats = (
            self.random.gamma(self.counts) if self.by_episode is None else self.by_episode @ episodes
        )
        tries = np.bincount(self.pair, counts, self.shape[0])
        table = sp.csr_array((counts / tries[self.pair], (self.pair, self.column)), shape=self.shape)
        model = replace(model, moves=table[:, :size], endings=table[:, size:])
        if problem.logged_start and len(episodes):
            model = replace(model, start=np.bincount(self.first, episodes, size) / episodes.sum())
        policy = (
            policies.in_proportion(model, tries.astype(float))
            if problem.logged_policy
            else problem.base_policy
        )
        return replace(problem, model=model, base_policy=policy)
