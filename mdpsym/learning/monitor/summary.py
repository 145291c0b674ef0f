"""When E rose over a series of estimates, by how much, and which part of its changes is to blame."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.rise import STANDARD_ERRORS, factor, largest_rise
from mdpsym.results.monitor import Climb, Part, SplitClimb, Summary

# Once a figure is down to this share of its first value, learning is over and its jitter is no rise.
_CONVERGED = 1e-6


def summary_of(rows: Sequence[Mapping[str, Any]], steps: Sequence[int], definite: bool) -> Summary:
    """Summarise rows with the monitor's figures. `definite` says whether E is a measure of error."""
    finite = [row for row in rows if not row["diverged"]]
    finite_steps = [step for step, row in zip(steps, rows, strict=True) if not row["diverged"]]

    def column(name: str) -> Floats:
        return np.array([row.get(name) or 0.0 for row in finite])

    E, value_error, change_doubt = (
        column("E"),
        column("value_error"),
        STANDARD_ERRORS * column("change_stderr"),
    )
    E_rise = value_error_rise = None
    if definite and (ends := _rise(E, STANDARD_ERRORS * column("E_stderr"), change_doubt)):
        start, peak = ends
        parts: Any = {part: float(column(part)[start + 1 : peak + 1].sum()) for part in get_args(Part)}
        E_rise = SplitClimb(**vars(_climb(E, finite_steps, start, peak)), **parts, cause=cause_of(parts))
    if ends := _rise(value_error):
        value_error_rise = _climb(value_error, finite_steps, *ends)
    return Summary(
        records=len(rows),
        rises=int(np.count_nonzero(column("change") > change_doubt)),
        E_rise=E_rise,
        value_error_rise=value_error_rise,
        diverged_at=next((step for step, row in zip(steps, rows, strict=True) if row["diverged"]), None),
        definite=definite,
    )


def cause_of(parts: Mapping[Part, float]) -> Part:
    """The part to blame for a rise: the one that added most to E."""
    return max(parts, key=parts.__getitem__)


def _rise(
    figure: Floats, doubt: Floats | float = 0.0, change_doubt: Floats | None = None
) -> tuple[int, int] | None:
    if not len(figure):
        return None
    return largest_rise(np.maximum(figure, _CONVERGED * figure[0]), doubt, change_doubt)


def _climb(figure: Floats, steps: Sequence[int], start: int, peak: int) -> Climb:
    low, high = float(figure[start]), float(figure[peak])
    return Climb(factor(low, high), steps[start], steps[peak], low, high)
