"""Expected visits in a walk's first T steps, Σ over t < T of hᵀPᵗ, right in every entry however small.

Nothing is subtracted, so no digits cancel. A long horizon is not walked to its end: the walk may be
over long before, or settle into a pattern that repeats, or be small enough for repeated squaring.
"""

import numpy as np

from mdpsym.arrays import Floats, Ints, Sparse
from mdpsym.errors import ConvergenceError
from mdpsym.linalg.extended_float import ExtendedFloat, times_power_of_two
from mdpsym.linalg.graph import steps_from
from mdpsym.linalg.matrices import row_sums, rows_of, to_dense, to_sparse, with_entries, with_hub
from mdpsym.linalg.stationary import visits
from mdpsym.progress import decided, working
from mdpsym.tolerances import EPS

# Steps are taken in blocks. The usual periods divide this length, so periodic walks settle too.
_BLOCK = 60
# Underflow loses at most 1e-308 an operation, which cannot show in a number above this.
_LEAST_TRUSTED = 1e-250
# Two blocks that agree this closely in every entry differ by rounding alone.
_SETTLED = 1e-13
# Work is counted in sparse multiplications. A call costs this many, and a dense one this share of one.
_CALL, _DENSE = 5000, 0.03
_MOST_WORK = 5e10
# Taking this many steps costs about as much as solving for the visits of an endless horizon.
_STEPS_OF_A_SOLVE = 1000


def visits_within(P: Sparse, end: Floats, start: Floats, horizon: int) -> ExtendedFloat:
    """P's rows lack `end`, and every state can be reached within the horizon."""
    walk = _Walk(P, end, start, horizon)
    if walk.finishes_within(_STEPS_OF_A_SOLVE):
        return walk.visits
    if (endless := _visits_if_over_in_time(P, end, start, horizon)) is not None:
        decided("μ: the time limit is too long to matter")
        return endless
    step_work, squaring_work = P.nnz + _CALL, _DENSE * len(end) ** 3 * np.log2(horizon)
    if squaring_work < _MOST_WORK:
        if walk.finishes_within(squaring_work / step_work):
            return walk.visits
        if (squared := _visits_by_squaring(P, end, start, horizon)).min() > _LEAST_TRUSTED:
            decided("μ: repeated squaring of P")
            return ExtendedFloat.of(squared)
    if walk.finishes_within(_MOST_WORK / step_work):
        return walk.visits
    raise ConvergenceError(
        f"the chain had not settled after {horizon - walk.remaining:,} of the time limit's {horizon:,} "
        "steps; give a shorter --time-limit, or --time-limit none"
    )


def _visits_if_over_in_time(P: Sparse, end: Floats, start: Floats, horizon: int) -> ExtendedFloat | None:
    """The visits y = hᵀN of an endless horizon, with N = (I − P)⁻¹, if those past `horizon` are negligible.

    With a the largest entry of yN / y, the visits past T are at most a(1 − 1/a)ᵀ y in every entry.
    """
    if not end.any() or np.isinf(steps_from(P.T.tocsr(), np.flatnonzero(end))).any():
        return None
    y = visits(P, end, start)
    # Entries of y that underflow here lower yN, so they are raised to the least that a float holds.
    shares = np.maximum(y.normalized().floats(), np.finfo(float).tiny)
    age = (visits(P, end, shares) / y.normalized()).floats().max()
    return y if np.log(age) - horizon / age < np.log(EPS) else None


def _visits_by_squaring(P: Sparse, end: Floats, start: Floats, horizon: int) -> Floats:
    """With y(k) the visits in k steps, y(a + b) = y(a) + y(b)Pᵃ. The end is one more state."""
    power = to_dense(with_hub(P, end, np.zeros(len(end))))
    power[-1, -1] = 1
    total, doubled = np.zeros(len(power)), np.append(start, 0)
    for digit in reversed(f"{horizon:b}"):
        if digit == "1":
            total = doubled + total @ power
        doubled = doubled + doubled @ power
        power = power @ power
        # Each squaring would double the rounding of a row's sum.
        power /= power.sum(axis=1, keepdims=True)
    return total[:-1]


class _Walk:
    """The distribution hᵀPᵗ, step by step, and the visits so far."""

    def __init__(self, P: Sparse, end: Floats, start: Floats, horizon: int) -> None:
        self.end, self.remaining = end, horizon
        self.into = P.T.tocsr()
        self.target, self.source = rows_of(self.into), self.into.indices
        self.place, self.visits = ExtendedFloat.of(start), ExtendedFloat.of(np.zeros(len(start)))
        self.least_exponent = _earliest_arrivals(P, end, start).exponent
        self._advance(horizon % _BLOCK)

    def finishes_within(self, steps: float) -> bool:
        """Walk on for about so many steps, and say whether `visits` is now complete."""
        for _ in range(int(steps // _BLOCK)):
            if not self.remaining:
                break
            working(f"Following the chain up to its time limit ({self.remaining:,} steps to go)")
            before = self.place
            self._finish_if_settled(before, self._advance(_BLOCK))
        return not self.remaining

    def _advance(self, steps: int) -> ExtendedFloat:
        """Take the steps, and return the visits that they add."""
        place, added = self._steps_in_floats(steps) or self._steps_in_extended_floats(steps)
        self.place, self.visits = place, self.visits + added
        self.remaining -= steps
        return added

    def _steps_in_floats(self, steps: int) -> tuple[ExtendedFloat, ExtendedFloat] | None:
        """Each state is counted in a unit near its own visits, so underflow is harmless. None on overflow."""
        unit: Ints = np.maximum(self.visits.exponent, self.least_exponent)
        entries = times_power_of_two(self.into.data, unit[self.source] - unit[self.target])
        into = with_entries(self.into, np.minimum(entries, np.finfo(float).max))
        place = times_power_of_two(self.place.mantissa, self.place.exponent - unit)
        added = np.zeros(len(unit))
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(steps):
                added += place
                place = into @ place
        if not np.maximum(added, place).max() < 1 / _LEAST_TRUSTED:
            return None
        return ExtendedFloat.of(place, unit), ExtendedFloat.of(added, unit)

    def _steps_in_extended_floats(self, steps: int) -> tuple[ExtendedFloat, ExtendedFloat]:
        size, chances = len(self.end), ExtendedFloat.of(self.into.data)
        place, added = self.place, ExtendedFloat.of(np.zeros(size))
        for _ in range(steps):
            added = added + place
            place = (place[self.source] * chances).sum_by(self.target, size)
        return place, added

    def _finish_if_settled(self, before: ExtendedFloat, added: ExtendedFloat) -> None:
        """If the last block only scaled the distribution down, the rest are a geometric series."""
        if not self.place.mantissa.any():
            self.remaining = 0
        if not self.remaining or not self.visits.mantissa.all():
            return
        lost = float((added / before.sum()).floats() @ self.end)
        now, then = (self.place / self.visits).floats(), (before / self.visits).floats()
        if not (abs(now - (1 - lost) * then) <= _SETTLED * now + EPS / self.remaining).all():
            return
        blocks, self.remaining = self.remaining // _BLOCK, 0
        if lost < 1:
            series = (1 - lost) * -np.expm1(blocks * np.log1p(-lost)) / lost if lost else float(blocks)
            self.visits = self.visits + added * ExtendedFloat.of(series)


def _earliest_arrivals(P: Sparse, end: Floats, start: Floats) -> ExtendedFloat:
    """The chance of being in each state at the first step at which that is possible."""
    depth = steps_from(P, np.flatnonzero(start))
    onward = P.data * (depth[P.indices] > depth[rows_of(P)])
    return visits(to_sparse(with_entries(P, onward)), end + row_sums(with_entries(P, P.data - onward)), start)
