"""Step sizes, α / (1 + decay × k) at step k, and the time that they add up to."""

from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.results.simulation import Sampling


def step_sizes(sampling: Sampling, first: int, count: int) -> Floats:
    return np.asarray(sampling.alpha / (1 + sampling.alpha_decay * np.arange(first, first + count)))


def elapsed(sampling: Sampling, steps: int) -> float:
    """The sum of the first `steps` step sizes."""
    alpha, decay = sampling.alpha, sampling.alpha_decay
    # The closed form would cancel here, and two terms of its series are as good.
    if decay * steps < 1e-6:
        return alpha * steps * (1 - decay * (steps - 1) / 2)
    from scipy.special import digamma

    return float(alpha / decay * (digamma(steps + 1 / decay) - digamma(1 / decay)))


def steps_to(sampling: Sampling, time: float) -> int:
    """The fewest steps that last this long, but for rounding. At most `sampling.steps`."""
    return bisect_left(range(sampling.steps), time * (1 - 1e-12), key=partial(elapsed, sampling))


def alpha_for(sampling: Sampling, time: float) -> float:
    """The first step size with which `sampling.steps` last this long."""
    return time / elapsed(replace(sampling, alpha=1), sampling.steps)


def checkpoints(sampling: Sampling, points: int) -> list[int]:
    """Step counts from 0 to all, as evenly spaced in time as whole steps allow."""
    times = np.linspace(0, elapsed(sampling, sampling.steps), points)[:-1]
    return sorted({sampling.steps, *(steps_to(sampling, time) for time in times.tolist())})
