"""The monitor's figures as means over the transitions of a log, with no table of states.

For a transition from s to s′ with the independent value G, ê = v(s) − G samples the error e, and minus
the TD error δ = r + γv(s′) − v(s) samples (I − γP)e. The log's states are drawn by μ, which supplies D.
"""

from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import Note
from mdpsym.formats.values import about
from mdpsym.learning.monitor.shapes import Shapes
from mdpsym.learning.monitor.summary import summary_of
from mdpsym.learning.monitor.valued_steps import ValuedSteps
from mdpsym.model.log import Log
from mdpsym.results.document import ModelSummary, Settings
from mdpsym.results.monitor import Monitoring, Row
from mdpsym.theory.change import Change, split_change
from mdpsym.theory.feature_quality import FeatureSpace

# E is surely negative when it is this many standard errors, and this share of the return error, below zero.
_SURE, _ROUNDING = 5, 1e-9


class SampledGauge:
    """Measures one estimate after another on a log's transitions, and keeps only the last."""

    def __init__(self, log: Log, source: str, settings: Settings) -> None:
        with about(source):
            self.steps = ValuedSteps(log, settings.gamma)
        self.source, self.settings, self.observations = source, settings, self.steps.observations
        count = len(self.observations)
        self._shapes = Shapes(count, f"of the log's {count:,} distinct observations")
        self._last: tuple[Floats, Floats] | None = None

    def result(self, rows: tuple[Row, ...]) -> Monitoring:
        # A log cannot show that S is positive definite, but a negative E shows that it is not.
        negative = next(filter(_is_negative, rows), None)
        notes = list(self.steps.notes)
        if negative:
            message = (
                f"E is no measure of error on this log: it is negative at step {negative.step:,}. Short time "
                "limits and off-policy data can cause that. The return error stands in for the value error."
            )
            notes.insert(0, Note("indefinite", message))
        return Monitoring(
            model=ModelSummary(self.source, None, len(self.observations), actions=0, route="sampled"),
            settings=self.settings,
            notes=tuple(notes),
            transitions=len(self.steps.G),
            summary=summary_of(rows, definite=not negative),
            rows=rows,
        )

    def measure(self, values: Floats, features: Floats | None) -> dict[str, float] | None:
        """The figures of an estimate and of its change from the last one. None if it has diverged."""
        steps, batches, v = self.steps, self.steps.batches, self._shapes.values(values)
        Phi = None if features is None else self._shapes.features(features)
        v_s = v[steps.s]
        e, Ae = v_s - steps.G, v_s - steps.reward - steps.discount * v[steps.s_next]
        E = batches.dot(e, Ae) / 2
        figures: dict[str, Any] = {
            "E": batches.mean(E),
            "E_stderr": batches.stderr(E),
            "return_error": e @ e / len(e),
            "td_error": Ae @ Ae / len(e),
        }
        if not np.isfinite(sum(figures.values())):
            return None
        if self._last is not None:
            before, A_before = self._last
            parts = split_change(before, A_before, e - before, Ae - A_before, batches.dot)
            figures |= Change(*map(batches.mean, parts)).with_sum()
            figures["change_stderr"] = batches.stderr(np.sum(parts, axis=0))
        if Phi is not None and np.isfinite(Phi).all():
            figures |= self._feature_figures(Phi, -Ae)
        self._last = e, Ae
        return figures

    def _feature_figures(self, Phi: Floats, delta: Floats) -> dict[str, float]:
        """The figures of the features that more transitions make exact, however noisy G is."""
        visits = np.bincount(self.steps.s, minlength=len(Phi))
        mean_delta = np.bincount(self.steps.s, delta, len(Phi)) / np.maximum(visits, 1)
        space = FeatureSpace(Phi, visits / len(delta))
        return {
            "projected_bellman_error": space.projected_bellman_error(mean_delta),
            "effective_rank": space.effective_rank(),
        }


def _is_negative(row: Row) -> bool:
    if row.diverged:
        return False
    doubt = _SURE * row["E_stderr"] + _ROUNDING * row["return_error"]
    return bool(row.E + doubt < 0)
