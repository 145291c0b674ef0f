"""The verdict as one setting varies. It is not always monotone, so a scan comes before the refinement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mdpsym.analysis.analysis import Analysis
from mdpsym.analysis.interval import with_interval
from mdpsym.analysis.system import Assessment
from mdpsym.errors import InputError, Note
from mdpsym.limits import fits_in_memory
from mdpsym.linalg.matrices import is_dense
from mdpsym.linalg.threads import map_threaded
from mdpsym.options import MAX_N_STEP
from mdpsym.progress import part_of
from mdpsym.results.report import Alignment
from mdpsym.results.sweep import Point, Remedies, Scan, Sweep
from mdpsym.tolerances import CROSSING, EXACT_STATES, LARGE_MARGIN

_GRIDS: dict[str, Sequence[float]] = {
    "gamma": (0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999),
    "lambda": (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1),
    "n-step": (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32),
    "epsilon": (0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1),
}
# Past the first aligned point, a large model's scan of n stops: each further step costs more.
_LARGE_N_STEPS = (1, 2, 4)
# For four factorisations at once.
_BYTES_AN_ENTRY = 4000
_LOG_CROSSING = 4e-3
_PROVABLE_MARGIN = 3 * LARGE_MARGIN


@dataclass(frozen=True)
class _Trial:
    point: Point
    # Positive exactly when aligned, and smooth near a crossing. None where only the verdict is known.
    signed: float | None
    # Whether the verdict has its evidence, or is only the sign of an estimate.
    proved: bool

    @property
    def aligned(self) -> bool:
        return self.point.verdict == "aligned"


def _trial(value: float, found: Assessment) -> _Trial:
    margin = found.alignment.margin
    signed = margin if found.deciding_margin is None else found.deciding_margin
    return _Trial(Point(value, found.verdict, margin), signed, found.alignment.evidence is not None)


class _Axis:
    """One setting, with the others held at their present values."""

    def __init__(self, analysis: Analysis, name: str, present: Assessment) -> None:
        self.analysis, self.name = analysis, name
        settings, method = analysis.problem.settings, analysis.method
        self.present: float = getattr(settings, {"lambda": "lambda_", "n-step": "n_step"}.get(name, name))
        replaces_method = (name == "lambda" and method.n_step > 1) or (name == "n-step" and method.lambda_)
        self.trials = {} if replaces_method else {self.present: _trial(self.present, present)}
        self.is_large = len(present.chain or ()) > EXACT_STATES
        # A sparse factorisation uses one core, so the points run side by side, if they all fit.
        P = analysis.builder.target.P
        entries = P.nnz if self.is_large and not is_dense(P) else 0
        self.shared_work = entries if fits_in_memory(_BYTES_AN_ENTRY * entries) else 0

    def at(self, value: float, prove: bool = True) -> _Trial:
        if value not in self.trials or (
            prove and self.trials[value].aligned and not self.trials[value].proved
        ):
            with part_of(f"{self.name} = {value:.6g}"):
                self.trials[value] = _trial(value, self._assess(value, prove))
        return self.trials[value]

    def _assess(self, value: float, prove: bool, resample: bool = False) -> Assessment:
        changes = {
            "gamma": {"gamma": value},
            "epsilon": {"epsilon": value},
            "lambda": {"lambda_": value, "n_step": 1},
            "n-step": {"lambda_": 0.0, "n_step": int(value)},
        }
        try:
            return self.analysis.varied(**changes[self.name]).assess(prove=prove, interval=resample)
        except InputError:
            if self.name != "epsilon":
                raise
            return Assessment(Alignment("undecided"))

    def default_values(self) -> list[float]:
        is_steps = self.name == "n-step"
        values = sorted(
            {*(_LARGE_N_STEPS if is_steps and self.is_large else _GRIDS[self.name]), self.present}
        )
        while is_steps and values[-1] < MAX_N_STEP and self.at(values[-1]).point.verdict == "can-rise":
            values.append(min(2 * values[-1], MAX_N_STEP))
        return values

    def scan(self, values: Sequence[float]) -> Scan:
        points = tuple(map_threaded(lambda value: self.at(value).point, values, self.shared_work))
        pairs = [(a, b) for a, b in pairwise(values) if self.at(a).aligned != self.at(b).aligned]
        return Scan(
            points, tuple(self.crossing(*((a, b) if self.at(a).aligned else (b, a))) for a, b in pairs)
        )

    def remedy(self, values: Sequence[float]) -> float | None:
        """The nearest aligned value: lower for γ, higher for the others."""
        sign = -1 if self.name == "gamma" else 1
        onward = sorted(
            {v for v in (*values, self.present) if sign * v >= sign * self.present}, reverse=sign < 0
        )
        if self.analysis.problem.model.experience is not None:
            return self._clear_of_doubt(onward)
        if self.at(self.present).aligned:
            return self.present
        for before, value in pairwise(onward):
            if self.at(value).aligned:
                return self._provable(self.crossing(value, before), value)
        return None

    def crossing(self, good: float, bad: float) -> float:
        """The aligned end of a narrow bracket, by interpolation with bisection as its safeguard."""
        whole = self.name == "n-step"
        # A remedy asks again for a crossing that the scan has narrowed already.
        between = sorted(
            (v for v in self.trials if min(good, bad) <= v <= max(good, bad)), reverse=good < bad
        )
        bad, good = next((a, b) for a, b in pairwise(between) if self.trials[b].aligned)
        width, slow = 1 if whole else CROSSING, 0
        while abs(good - bad) > width:
            low, high = sorted((good, bad))
            guess = self._root_near(good, bad)
            # Stepping just past the root closes the bracket from its farther end.
            guess += 0.4 * width * (1 if high - guess > guess - low else -1)
            if slow >= 3 or not low < guess < high:
                guess = (low + high) / 2
            guess = min(max(round(guess), low + 1), high - 1) if whole else guess
            good, bad = (guess, bad) if self.at(guess, prove=whole).aligned else (good, guess)
            slow = slow + 1 if abs(good - bad) > 0.51 * (high - low) else 0
        return good

    def _root_near(self, good: float, bad: float) -> float:
        """The setting as a polynomial in the margin, through the nearest trials, at margin zero."""
        known = {value: trial.signed for value, trial in self.trials.items() if trial.signed is not None}
        if good not in known or bad not in known:
            return math.nan
        nearer = min(good, bad, key=lambda value: abs(known[value]))
        nearest = {known[value]: value for value in sorted(known, key=lambda v: (abs(v - nearer), v))[:4]}
        return sum(x * math.prod(g / (g - f) for g in nearest if g != f) for f, x in nearest.items())

    def _clear_of_doubt(self, onward: list[float]) -> float | None:
        """For a log: the nearest value at which the whole interval is aligned. Each try is a bootstrap."""

        def clear(value: float) -> bool:
            return self.at(value).aligned and self._assess(value, True, resample=True).verdict == "aligned"

        for bad, good in pairwise([onward[0], *onward]):
            if clear(good):
                while abs(good - bad) > (1 if self.name == "n-step" else _LOG_CROSSING):
                    middle = (good + bad) // 2 if self.name == "n-step" else (good + bad) / 2
                    good, bad = (middle, bad) if clear(middle) else (good, middle)
                return good
        return None

    def _provable(self, crossing: float, good: float) -> float:
        """On a large model, a margin too near zero has no proof. Back off until it has."""
        trial, safe = self.trials[crossing], self.trials[good].signed
        if trial.proved or not safe:
            return crossing
        share = _PROVABLE_MARGIN / safe
        while share < 1:
            if self.at(value := crossing + share * (good - crossing)).aligned:
                return value
            share *= 4
        return good


def sweep_of(analysis: Analysis, over: Sequence[str], values: Sequence[float] | None) -> Sweep:
    problem, scans, remedies = analysis.problem, {}, {}
    with analysis.blas_threads():
        present = analysis.assess(interval=False)
        for name in over:
            axis = _Axis(analysis, name, present)
            scanned = axis.default_values() if values is None else sorted(set(values))
            scans[name], remedies[name] = axis.scan(scanned), axis.remedy(scanned)
        present = with_interval(analysis, present)
    notes = [*present.notes, *problem.model.notes]
    if problem.settings.policy == "optimal" and "gamma" in over:
        message = (
            f"The policy is not solved again: it stays the optimal one for γ = {problem.settings.gamma:g}."
        )
        notes.append(Note("policy-fixed", message))
    if problem.model.experience is not None:
        notes.append(
            Note(
                "point-estimates",
                "The table has the log's best estimates. The remedies allow for their intervals.",
            )
        )
    steps = remedies.get("n-step")
    return Sweep(
        model=problem.summary,
        settings=analysis.settings,
        notes=tuple(notes),
        verdict=present.verdict,
        margin=present.alignment.margin,
        sweeps=scans,
        remedies=Remedies(
            remedies.get("gamma"),
            remedies.get("lambda"),
            None if steps is None else int(steps),
            remedies.get("epsilon"),
        ),
    )
