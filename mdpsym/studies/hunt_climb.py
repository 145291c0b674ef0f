"""Climbing the peak rise from many starts, within a budget of evaluations.

A choice's chance is the softmax of its logit. An aligned start has no rise to climb, so it first descends
the margin, but only until that is negative: further on, the margin leads to states that are never visited.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from mdpsym.arrays import Floats
from mdpsym.errors import ConvergenceError
from mdpsym.progress import working
from mdpsym.results.document import Settings
from mdpsym.studies.hunt_slopes import Slopes
from mdpsym.studies.hunt_space import Space
from mdpsym.theory.key_matrix import Method
from mdpsym.tolerances import LONGEST_TIME

# Logits lie within this of zero, so no chance is below about 1e-7.
_BOUND = 8.0
# A start favours one choice of each group, by a logit in this range.
_FAVOUR = (2.0, 6.0)
_CLEARLY_NEGATIVE = -0.05
# Rises are climbed by the logarithm of their height above 1, down to this height.
_LEAST_HEIGHT = 1e-3
# Evaluations for one climb, and what finding the time of a start's peak costs.
_CLIMB, _SCAN = 40, 5
# The share of the budget for new starts, and for those and variations of the best. The rest refines the best.
_EXPLORING, _VARYING = 0.5, 0.85


@dataclass(frozen=True, order=True)
class _Height:
    rise: float
    # Orders the aligned ones, whose rise is 1.
    negated_margin: float = np.inf


class _Enough(Exception):
    """Ends a climb from within."""


class Climber:
    def __init__(self, space: Space, settings: Settings, budget: int) -> None:
        self.space, self.settings, self.budget, self.spent = space, settings, budget, 0
        self.method = Method(settings.gamma, settings.lambda_, settings.n_step)
        self.random = np.random.default_rng(settings.seed)
        self.best, self.best_logits = _Height(0), np.zeros(len(space.group))
        self.uniform = 1 / space.sums(np.ones(len(space.group)))

    def run(self) -> Floats:
        """The chances of the choices at the highest point found, before ε-mixing."""
        self._climb(_logits_near(self.space.first), _CLIMB)
        while self.spent < _EXPLORING * self.budget:
            self._climb(self._fresh(), _CLIMB)
        while self.spent < _VARYING * self.budget:
            groups, near_best = self.space.group[-1] + 1, _logits_near(self._softmax(self.best_logits))
            redrawn = self.random.random(groups) < self.random.uniform(0.1, 0.5)
            self._climb(np.where(redrawn[self.space.group], self._fresh(), near_best), _CLIMB)
        self._climb(self.best_logits, self.budget)
        return self._softmax(self.best_logits)

    def mixed(self, chances: Floats) -> Floats:
        return (1 - self.settings.epsilon) * chances + self.settings.epsilon * self.uniform

    def _softmax(self, logits: Floats) -> Floats:
        return np.asarray(np.exp(logits) / self.space.sums(np.exp(logits)))

    def _fresh(self) -> Floats:
        """Nearly deterministic: chains that mix well are aligned."""
        group, scores = self.space.group, self.random.random(len(self.space.group))
        tops = np.maximum.reduceat(scores, np.flatnonzero(np.diff(group, prepend=-1)))
        return np.asarray((scores == tops[group]) * self.random.uniform(*_FAVOUR))

    def _slopes(self, logits: Floats) -> Slopes:
        Q = self.space.chain(self.mixed(self._softmax(logits)))
        return Slopes(Q, self.method, self.space.leak, self.settings.episodes == "continue")

    def _in_logits(self, logits: Floats, in_Q: Floats) -> Floats:
        chances = self._softmax(logits)
        slope = (1 - self.settings.epsilon) * (in_Q.ravel() @ self.space.effect)
        return np.asarray(chances * (slope - self.space.sums(chances * slope)))

    def _climb(self, logits: Floats, evaluations: int) -> None:
        # A start so near to never ending that its matrices are singular to rounding is dropped.
        with suppress(np.linalg.LinAlgError, ConvergenceError), np.errstate(all="ignore"):
            logits, margin = self._descend(self._margin, logits, _CLIMB, enough=_CLEARLY_NEGATIVE)
            if margin < 0 and self.spent + _SCAN < self.budget:
                self.spent += _SCAN
                time = max(self._slopes(logits).solver.peak().time, 1.0)
                self._descend(self._height, np.append(logits, np.log(time)), evaluations)

    def _margin(self, logits: Floats) -> tuple[float, Floats]:
        margin, in_Q = self._slopes(logits).margin()
        self._record(_Height(1, -margin), logits)
        return margin, self._in_logits(logits, in_Q)

    def _height(self, point: Floats) -> tuple[float, Floats]:
        """Negated, at the logits and the log t that follows them."""
        logits = point[:-1]
        rise, in_Q, in_time = self._slopes(logits).rise(np.exp(point[-1]))
        self._record(_Height(rise, -np.inf), logits)
        slope = np.append(self._in_logits(logits, in_Q), in_time)
        return -np.arcsinh((rise - 1) / _LEAST_HEIGHT), -slope / np.hypot(rise - 1, _LEAST_HEIGHT)

    def _record(self, height: _Height, logits: Floats) -> None:
        if height > self.best:
            self.best, self.best_logits = height, logits.copy()

    def _descend(
        self, loss: Callable[[Floats], Any], start: Floats, evaluations: int, enough: float = -np.inf
    ) -> tuple[Floats, float]:
        """The lowest point seen, and its loss."""
        stop, lowest = min(self.spent + evaluations, self.budget), (start, np.inf)

        def counted(point: Floats) -> Any:
            nonlocal lowest
            if self.spent >= stop:
                raise _Enough
            self.spent += 1
            working(f"Hunting: {self.spent:,} of {self.budget:,} evaluations, best rise {self.best.rise:.4g}")
            value, slope = loss(point)
            lowest = (point.copy(), value) if value < lowest[1] else lowest
            if value <= enough or not np.isfinite(slope).all():
                raise _Enough
            return value, slope

        bounds = [(-_BOUND, _BOUND)] * len(self.space.group) + [(0, np.log(LONGEST_TIME))]
        with suppress(_Enough):
            minimize(counted, start, jac=True, method="L-BFGS-B", bounds=bounds[: len(start)], tol=1e-7)
        return lowest


def _logits_near(chances: Floats) -> Floats:
    """Drawn back from the chances 0 and 1, where the softmax has no slope."""
    return np.asarray(np.log1p(chances * np.exp(_FAVOUR[1])))
