"""Watching learning happen."""

from collections.abc import Sequence
from typing import Any, Unpack

from mdpsym.learning.plan import Plan
from mdpsym.learning.simulation import simulation_of
from mdpsym.loading import analysis_of
from mdpsym.options import Options, Source
from mdpsym.results.simulation import Simulation

_POINTS = 101


def simulate(
    model: Source,
    *,
    method: str | Sequence[str] = "expected",
    init: Source = None,
    time: float | None = None,
    points: int | None = None,
    alpha: float | None = None,
    alpha_decay: float | None = None,
    steps: int | None = None,
    runs: int | None = None,
    rate_weights: float | None = None,
    rate_features: float | None = None,
    width: int | None = None,
    **options: Unpack[Options],
) -> Simulation:
    """Curves of E and of the value error, one for each `method`, all from the first estimate `init`.

    The methods are "expected", "descent", "features", "td" and "mc". `init` is "witness", "zero",
    "random", a file or an array with an estimate, or what `search` or `analyze` returned; by default it
    is the witness if there is one. The default `time` shows the rise and the fall.

    "td" and "mc" make `runs` seeded runs of `steps` steps, and step k has the size
    alpha / (1 + alpha_decay × k). "features" learns Φ and w at the two rates (by default 1 for Φ and 0
    for w), from the given features or from `width` random ones.
    """
    methods: Any = tuple(dict.fromkeys([method] if isinstance(method, str) else method))
    points = _POINTS if points is None else points
    plan = Plan(methods, time, points, alpha, alpha_decay, steps, runs, rate_weights, rate_features, width)
    return simulation_of(analysis_of(model, options), plan, init)
