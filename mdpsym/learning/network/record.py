"""Measuring one seed's training, after every step and in double precision."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from mdpsym.arrays import Floats, Ints
from mdpsym.learning.experiment import Experiment
from mdpsym.learning.monitor.summary import climb_of, split_climb_of
from mdpsym.learning.network.perceptron import Weights
from mdpsym.learning.network.training import Block
from mdpsym.learning.rise import factor
from mdpsym.linalg.operators import Operator
from mdpsym.results.simulation import Seed
from mdpsym.theory import error
from mdpsym.theory.change import Change, split_change
from mdpsym.theory.feature_quality import feature_figures

# Single precision moves an output by less than this share of the largest output, or of 1 if that is more.
_ROUNDING = 32 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Record:
    """What is kept of one seed's training."""

    seed: Seed
    # Each figure at the points that the run reached.
    series: dict[str, Floats]
    # How far rounding may have moved an estimate.
    rounding: float


def rounding_doubt(figure: Floats, rounding: float) -> Floats:
    """How far a squared norm, such as E or the value error, can move when v moves by `rounding`."""
    return np.asarray(2 * rounding * np.sqrt(abs(figure)) + rounding**2)


@dataclass(frozen=True, eq=False)
class Recorder:
    """Follows a training run, and keeps the monitor's figures at the steps `points`."""

    experiment: Experiment
    A: Operator
    points: Ints
    # Gives the last layer's features, if they are to be judged. A block must then begin at each point.
    features: Callable[[Weights], Floats] | None

    def record(self, blocks: Iterable[Block]) -> tuple[Record, Weights]:
        """The record of a run, up to where it diverges if it does, and the network at its end."""
        # E, the value error, and the three parts of the change that each step made.
        by_step = np.zeros((5, self.points[-1] + 1))
        at_points: list[dict[str, Floats]] = []
        largest, diverged_at = 1.0, None
        for block in blocks:
            e = block.v - self.experiment.V[:, None]
            if block.first == 0:
                first_error = last_error = e[:, :1]
            figures, last_error = self._step_figures(last_error, e), e[:, -1:]
            sound = self._steps_before_divergence(figures[1], e, first_error)
            end = block.first + sound
            by_step[:, block.first : end] = figures[:, :sound]
            largest = max(largest, float(abs(block.v[:, :sound]).max(initial=0)))
            low, high = self.points.searchsorted([block.first, end])
            if low < high:
                at_points.append(self._point_figures(block, self.points[low:high] - block.first))
            if sound < block.v.shape[1]:
                diverged_at = end
                break
        by_step, rounding = by_step[:, :end], _ROUNDING * largest
        series = {name: np.concatenate([part[name] for part in at_points]) for name in at_points[0]}
        series |= _at_points(by_step, self.points[self.points < end])
        return Record(self._seed(by_step, rounding, diverged_at), series, rounding), block.last_weights

    def _step_figures(self, before: Floats, errors: Floats) -> Floats:
        """E, the value error, and the parts of the change that led there, for each column of `errors`."""
        e = np.hstack([before, errors])
        Ae = self.A @ e
        parts = split_change(e[:, :-1], Ae[:, :-1], np.diff(e), np.diff(Ae))
        return np.array([error.E(errors, Ae[:, 1:]), error.value_error(self.experiment.mu, errors), *parts])

    def _steps_before_divergence(self, value_error: Floats, e: Floats, first_error: Floats) -> int:
        # NaN counts as the largest of all.
        if not self.experiment.has_blown_up(e[:, value_error.argmax()], first_error):
            return len(value_error)
        return next(k for k, column in enumerate(e.T) if self.experiment.has_blown_up(column, first_error))

    def _point_figures(self, block: Block, columns: Ints) -> dict[str, Floats]:
        """The figures that cost too much to take after every step."""
        mu, V, v = self.experiment.mu, self.experiment.V, block.v[:, columns]
        Tv = v - self.experiment.one_step @ (v - V[:, None])
        figures = {"bellman_error": error.value_error(mu, Tv - v)}
        if self.features:
            judged = feature_figures(self.features(block.first_weights), mu, self.A, V, v[:, 0], Tv[:, 0])
            figures |= {name: np.array([figure]) for name, figure in judged.items()}
        return figures

    def _seed(self, by_step: Floats, rounding: float, diverged_at: int | None) -> Seed:
        E, value_error, *parts = by_step
        steps, E_rise, peak_rise = range(len(E)), None, None
        if self.experiment.definite:
            doubt = rounding_doubt(E, rounding)
            E_rise = split_climb_of(E, Change(*parts), steps, doubt)
            peak_rise = factor(E[0], E.max()) if (E - doubt).max() > E[0] + doubt[0] else 1.0
        return Seed(
            E_rise=E_rise,
            value_error_rise=climb_of(value_error, steps, rounding_doubt(value_error, rounding)),
            peak_rise=peak_rise,
            final_E=float(E[-1]),
            final_value_error=float(value_error[-1]),
            diverged_at=diverged_at,
        )


def _at_points(by_step: Floats, points: Ints) -> dict[str, Floats]:
    """E and the value error at each point, and the parts summed over the steps since the point before."""
    E, value_error = by_step[:2, points]
    parts = Change(*np.add.reduceat(by_step[2:, : points[-1] + 1], np.append(0, points[:-1] + 1), axis=1))
    return {"E": E, "value_error": value_error, **parts.with_sum()}
