"""Finding the ranges of one setting that are aligned, from the verdict at chosen values.

The verdict is not monotone in any setting. So each change of verdict is narrowed, and more values are
tried wherever a hole could hide between two aligned ones. A range is a run of aligned trials.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from mdpsym.linalg.threads import map_threaded
from mdpsym.results.sweep import Point, Range, rounded_inwards

# No hole is sought between two values that are closer than this, unless one is zero.
_NARROWEST_HOLE = 1e-3
# Between two trials, the margin is taken to bend up to this many times as sharply as it does beside them.
_BEND_ALLOWANCE = 4
_INTERPOLATED_TRIALS = 4
_SLOW_STEPS = 3


@dataclass(frozen=True)
class Trial:
    point: Point
    # The figure whose sign decides the verdict. None where no figure does.
    slack: float | None = None
    # The least slack that the solver can prove to be positive.
    provable: float = 0.0
    # Where this differs between two trials, such as by the optimal policy, the margin may jump between them.
    regime: Hashable = None

    @property
    def aligned(self) -> bool:
        return self.point.verdict == "aligned"


@dataclass(eq=False)
class RangeSearch:
    """The trials of one setting, which takes only whole numbers if `whole`."""

    try_value: Callable[[float], Trial]
    whole: bool
    # A change of verdict is narrowed to this width, or until the slack is barely provable.
    width: float
    # How many values may be tried in search of holes.
    probes: int
    # No checkpoint is tried between two trials that have this much slack.
    ample: float = math.inf
    # The size of a trial's work, by which `map_threaded` decides whether to run several at once.
    numbers: int = 0
    trials: dict[float, Trial] = field(default_factory=dict)

    def try_values(self, values: Iterable[float]) -> None:
        new = sorted(set(values) - self.trials.keys())
        self.trials.update(zip(new, map_threaded(self.try_value, new, self.numbers), strict=True))

    def refine(self, checkpoints: Sequence[float]) -> None:
        """Narrow every change of verdict, and test the ranges until they hold.

        They are tested at the `checkpoints` inside them, where a hole could hide, and at their printed ends.
        """
        probes_left = self.probes
        while True:
            while wide := [pair for pair in self.changes() if not self._is_narrow(*pair)]:
                self._narrow(*wide[0])
            wanted = self._worth_testing(checkpoints)
            if not wanted:
                widest_first = sorted(self._doubtful_gaps(), key=lambda gap: gap[0] - gap[1])
                wanted = [self._middle(*gap) for gap in widest_first[:probes_left]]
                probes_left -= len(wanted)
            if not wanted:
                printed = (end for ends in self.ranges() for end in rounded_inwards(ends))
                wanted = [end for end in printed if end not in self.trials]
            if not wanted:
                return
            self.try_values(wanted)

    def ranges(self) -> list[Range]:
        runs = groupby(sorted(self.trials), key=lambda value: self.trials[value].aligned)
        aligned = (list(run) for is_aligned, run in runs if is_aligned)
        return [(run[0], run[-1]) for run in aligned]

    def changes(self) -> Iterator[tuple[float, float]]:
        """Each pair of neighbours of which one is aligned, with that one first."""
        for low, high in pairwise(sorted(self.trials)):
            if self.trials[low].aligned != self.trials[high].aligned:
                yield (low, high) if self.trials[low].aligned else (high, low)

    def _is_narrow(self, good: float, bad: float) -> bool:
        if self.whole:
            return abs(good - bad) <= 1
        trial = self.trials[good]
        is_barely_proved = trial.slack is not None and 0 < trial.slack < 1.5 * trial.provable
        return is_barely_proved or abs(good - bad) <= self.width

    def _narrow(self, good: float, bad: float) -> None:
        """Close in on a change of verdict by interpolation, with bisection as its safeguard."""
        slow_steps = 0
        while not self._is_narrow(good, bad):
            low, high = sorted((good, bad))
            guess = self._root_near(good, bad)
            # Stepping just past the root closes the bracket from its farther end.
            guess += 0.4 * self.width * (1 if high - guess > guess - low else -1)
            if slow_steps >= _SLOW_STEPS or not low < guess < high:
                guess = self._middle(low, high)
            elif self.whole:
                guess = min(max(round(guess), low + 1), high - 1)
            self.try_values([guess])
            good, bad = (guess, bad) if self.trials[guess].aligned else (good, guess)
            slow_steps = slow_steps + 1 if abs(good - bad) > 0.51 * (high - low) else 0

    def _root_near(self, good: float, bad: float) -> float:
        """Where the slack is just provable, by inverse interpolation. NaN if the trials cannot tell."""
        slacks = self._slacks_like(bad)
        if bad not in slacks:
            return math.nan
        nearer = min(good, bad, key=lambda value: abs(slacks.get(value, math.inf)))
        nearest = sorted(slacks, key=lambda value: (abs(value - nearer), value))[:_INTERPOLATED_TRIALS]
        value_at = {slacks[value] - self.trials[good].provable: value for value in nearest}
        return sum(x * math.prod(g / (g - f) for g in value_at if g != f) for f, x in value_at.items())

    def _worth_testing(self, checkpoints: Sequence[float]) -> list[float]:
        """The checkpoints between aligned neighbours, unless both of those have slack to spare."""
        wanted = []
        for low, high in pairwise(sorted(self.trials)):
            pair = self.trials[low], self.trials[high]
            if all(one.aligned for one in pair) and any((one.slack or 0) < self.ample for one in pair):
                wanted += [value for value in checkpoints if low < value < high]
        return wanted

    def _doubtful_gaps(self) -> Iterator[Range]:
        """Neighbours that agree, but between which the verdict might change and change back."""
        for low, high in pairwise(sorted(self.trials)):
            left, right = self.trials[low], self.trials[high]
            narrowest = 1 if self.whole else self.width if low == 0 else _NARROWEST_HOLE
            if left.aligned != right.aligned or high - low <= narrowest:
                continue
            if (left.aligned and left.regime != right.regime) or self._could_reach_zero(low, high):
                yield low, high

    def _could_reach_zero(self, low: float, high: float) -> bool:
        """Whether a parabola through both slacks, bent as the neighbours suggest, touches zero."""
        slacks, gap = self._slacks_like(low), high - low
        if low not in slacks or high not in slacks:
            return False
        # A trial that is much nearer would show only the rounding of the margin.
        before = [value for value in sorted(slacks) if value <= low - gap / 4][-1:]
        after = [value for value in sorted(slacks) if value >= high + gap / 4][:1]
        slope = (slacks[high] - slacks[low]) / gap
        bends = [((slacks[x] - slacks[low]) / (x - low) - slope) / (x - high) for x in (*before, *after)]
        bend = _BEND_ALLOWANCE * max(map(abs, bends), default=0)
        return math.sqrt(abs(slacks[low])) + math.sqrt(abs(slacks[high])) < gap * math.sqrt(bend)

    def _slacks_like(self, value: float) -> dict[float, float]:
        """The slacks that lie on one curve with that of `value`."""
        regime = self.trials[value].regime
        alike = {x: trial.slack for x, trial in self.trials.items() if trial.regime == regime}
        return {x: slack for x, slack in alike.items() if slack is not None and math.isfinite(slack)}

    def _middle(self, low: float, high: float) -> float:
        if self.whole:
            return (low + high) // 2
        # The verdict often changes at the very end of the scale.
        if low == 0:
            return high / 10
        return 1 - (1 - low) / 10 if high == 1 else (low + high) / 2
