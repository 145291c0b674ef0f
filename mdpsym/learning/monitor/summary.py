"""When E rose over a series of estimates, by how much, and which part of its changes is to blame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.rise import STANDARD_ERRORS, factor, largest_rise
from mdpsym.results.monitor import Climb, SplitClimb, Summary
from mdpsym.theory.change import Change

# Once a figure is down to this share of its first value, learning is over. What lies below counts as that.
_CONVERGED = 1e-6


def summary_of(rows: Sequence[Mapping[str, Any]], steps: Sequence[int], definite: bool) -> Summary:
    """Summarise rows with the monitor's figures. `definite` says whether E is a measure of error."""
    finite = [row for row in rows if not row["diverged"]]
    finite_steps = [step for step, row in zip(steps, rows, strict=True) if not row["diverged"]]

    def column(name: str) -> Floats:
        return np.array([row.get(name) or 0.0 for row in finite])

    doubt, change_doubt = STANDARD_ERRORS * column("E_stderr"), STANDARD_ERRORS * column("change_stderr")
    parts = Change(*map(column, Change._fields))
    return Summary(
        records=len(rows),
        rises=int(np.count_nonzero(column("change") > change_doubt)),
        E_rise=split_climb_of(column("E"), parts, finite_steps, doubt, change_doubt) if definite else None,
        value_error_rise=climb_of(column("value_error"), finite_steps),
        diverged_at=next((step for step, row in zip(steps, rows, strict=True) if row["diverged"]), None),
        definite=definite,
    )


def climb_of(figure: Floats, steps: Sequence[int], doubt: Floats | float = 0.0) -> Climb | None:
    """The largest rise of a finite series, whose points lie at `steps` and may each be off by `doubt`."""
    return _largest_climb(figure, steps, doubt, None)[0]


def split_climb_of(
    E: Floats,
    parts: Change,
    steps: Sequence[int],
    doubt: Floats | float = 0.0,
    change_doubt: Floats | None = None,
) -> SplitClimb | None:
    """The largest rise of E, and its cause. Entry k of each part is that of the change into point k."""
    climb, stretch = _largest_climb(E, steps, doubt, change_doubt)
    if climb is None:
        return None
    sums: Any = {name: float(part[stretch].sum()) for name, part in parts._asdict().items()}
    return SplitClimb(**vars(climb), **sums, cause=max(sums, key=sums.get))


def _largest_climb(
    figure: Floats, steps: Sequence[int], doubt: Floats | float, change_doubt: Floats | None
) -> tuple[Climb | None, slice]:
    """The climb, and the points whose changes make it up."""
    figure = np.maximum(figure, _CONVERGED * figure[:1])
    if not (len(figure) and (ends := largest_rise(figure, doubt, change_doubt))):
        return None, slice(0)
    start, peak = ends
    low, high = float(figure[start]), float(figure[peak])
    return Climb(factor(low, high), steps[start], steps[peak], low, high), slice(start + 1, peak + 1)
