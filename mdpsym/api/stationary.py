"""μ alone."""

from typing import Unpack

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.loading import analysis_of
from mdpsym.options import Options, Source


def stationary_distribution(model: Source, *, log: bool = False, **options: Unpack[Options]) -> Floats:
    """The share of time in each state, right in every entry however small. It is the μ of `analyze`.

    With `log`, its natural logarithm, which does not underflow. An absorbing state ends an episode, and
    has a share of 0; pass `terminal="none"` to let it keep what reaches it.
    """
    analysis = analysis_of(model, options)
    builder = analysis.builder
    found = builder.weights(builder.start, analysis.method.gamma, may_settle=True)
    shares = np.full(len(builder.actor.names), -np.inf if log else 0.0)
    shares[builder.actor.live[found.nodes]] = found.mu.log() if log else found.mu.floats()
    return shares
