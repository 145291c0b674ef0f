"""Whether a series rose, and between which of its points it rose most."""

import numpy as np

from mdpsym.arrays import Floats

# A sampled climb counts when it clears this many standard errors.
STANDARD_ERRORS = 3
# What rounding and integration can add to a figure: this share of it, and this share of the largest so far.
_RELATIVE_ERROR, _FLOOR = 1e-6, 1e-12


def largest_rise(
    figure: Floats, doubt: Floats | float = 0.0, change_doubt: Floats | None = None
) -> tuple[int, int] | None:
    """The two points between which a finite series climbs by the largest factor, or None if it never does.

    Each point may be off by `doubt`, and only what a climb has beyond that counts. Where the points share
    their errors, `change_doubt` bounds the error of each point's change from the one before.
    """
    rounding = _RELATIVE_ERROR * abs(figure) + _FLOOR * np.maximum.accumulate(abs(figure))
    highest = figure + doubt + rounding
    lowest_so_far = np.minimum.accumulate(highest)
    start = np.maximum.accumulate(np.where(highest == lowest_so_far, np.arange(len(figure)), 0))

    doubt = np.broadcast_to(doubt, figure.shape)
    climb_doubt = doubt + doubt[start]
    if change_doubt is not None:
        total = np.cumsum(change_doubt)
        climb_doubt = np.minimum(climb_doubt, total - total[start])
    climb = figure - figure[start] - climb_doubt - rounding - rounding[start]
    share = climb / np.maximum(lowest_so_far, _FLOOR**2 * abs(figure).max() or 1)
    peak = int(share.argmax())
    return (int(start[peak]), peak) if share[peak] > 0 else None


def factor(low: float, high: float) -> float:
    """How many times higher a figure has become. Infinite for a rise from zero."""
    return float(high) / float(low) if low > 0 else np.inf
