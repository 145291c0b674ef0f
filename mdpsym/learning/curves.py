"""From a method's errors over time to its curve, and to whether, when and how far the curve rose."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.learning.expected import Flow
from mdpsym.learning.experiment import Experiment
from mdpsym.learning.features import FeatureFlow
from mdpsym.learning.linear_td import LinearTD
from mdpsym.learning.returns import returns_of
from mdpsym.learning.rise import STANDARD_ERRORS, factor, largest_rise
from mdpsym.learning.schedule import checkpoints, elapsed, step_sizes
from mdpsym.learning.tabular_td import TabularTD
from mdpsym.limits import require_memory
from mdpsym.progress import working
from mdpsym.results.simulation import Curve, MethodName, Rise, Sampling

# An error below this share of V is rounding.
_ROUNDING = 1e-12

# The time, the error (one column a run, if sampled), and the figures that only this method has.
_Point = tuple[float, Floats, dict[str, float]]


def flow_curve(
    experiment: Experiment, method: MethodName, flow: Flow, estimate: Floats, span: float, points: int
) -> Curve:
    def course() -> Iterator[_Point]:
        state = flow.start
        for time in np.linspace(0, span, points):
            state = flow.advance(state, span / (points - 1)) if time else state
            e, figures = flow.error(state), {}
            if isinstance(flow, FeatureFlow) and np.isfinite(e).all():
                figures["best_fit_error"], figures["target_alignment"] = flow.fit(state)
            yield time, e, figures

    return _curve(experiment, method, course(), estimate)


def sampled_curve(
    experiment: Experiment, method: MethodName, estimate: Floats, sampling: Sampling, points: int
) -> Curve:
    transitions, live, runs, estimate = (
        experiment.transitions,
        experiment.live,
        sampling.runs,
        estimate.copy(),
    )
    lambda_, n_step = (0.0, None) if method == "mc" else (experiment.method.lambda_, experiment.method.n_step)
    learner = _sampled_learner(experiment, estimate[live], runs, lambda_)
    blocks = returns_of(transitions, n_step, runs, experiment.random("walk"))

    def course() -> Iterator[_Point]:
        done, held = 0, next(blocks)
        for step in checkpoints(sampling, points):
            while done < step:
                held = held if len(held.node) else next(blocks)
                count = min(step - done, len(held.node))
                learner.learn(held.rows(0, count), step_sizes(sampling, done, count))
                done, held = done + count, held.rows(count)
            errors = learner.estimates()[transitions.analysed] - experiment.V[:, None]
            figures = {"E_of_mean": experiment.E(errors.mean(axis=1))}
            if runs > 1:
                figures["variance"] = experiment.mu @ _variance(errors)
            yield elapsed(sampling, step), errors, figures
        # Transient states are visited and learned too, though they have no weight.
        estimate[live] = learner.estimates().mean(axis=1)

    return replace(_curve(experiment, method, course(), estimate), sampling=sampling)


def _sampled_learner(
    experiment: Experiment, first: Floats, runs: int, lambda_: float
) -> TabularTD | LinearTD:
    require_memory(64.0 * (len(first) + 8) * runs, f"A table for {runs:,} runs")
    if experiment.Phi is None:
        return TabularTD(first, runs, lambda_)
    # The kernel covers the analysed states, so a step from any other changes nothing.
    return LinearTD(experiment.chain.spread(experiment.Phi)[experiment.live], first, runs, lambda_)


def _curve(experiment: Experiment, method: MethodName, course: Iterable[_Point], estimate: Floats) -> Curve:
    """`estimate` gives the final value outside the analysed states."""
    rows: list[dict[str, float]] = []
    first = last = np.zeros(0)
    diverged = False
    for time, e, figures in course:
        working(f"Simulating {method}: t = {time:.3g}")
        figures = {"time": time, **figures}
        figures |= _means("E", experiment.E(e)) | _means("value_error", experiment.value_error(e))
        first = first if rows else e
        if not any(np.isinf(figure) for figure in figures.values()) and np.isfinite(figures["E"]):
            rows.append(figures)
            last = e
        if diverged := experiment.has_blown_up(e, first):
            break
    series = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    by_run, final = last.reshape(len(last), -1), estimate.copy()
    final[experiment.chain.states] = experiment.V + by_run.mean(axis=1)
    fields: dict[str, Any] = series | _rises(experiment, series, runs=by_run.shape[1])
    return Curve(method=method, diverged=diverged, final_value=final, **fields)


def _rises(experiment: Experiment, series: dict[str, Floats], runs: int) -> dict[str, Rise | None]:
    rises, noises, rounding = {}, {}, _ROUNDING**2 * experiment.value_error(experiment.V)
    if runs > 1:
        noises["E"] = (series["E"] - series["E_of_mean"]) * runs / (runs - 1)
        noises["value_error"] = series["variance"]
    # An indefinite E can be negative, and its rise means nothing.
    names = {"value_error", "best_fit_error"} | ({"E"} if experiment.definite else set())
    for name in series.keys() & names:
        doubt = rounding + STANDARD_ERRORS * series.get(f"{name}_stderr", 0)
        rises[f"{name}_rise"] = rise_of(series["time"], series[name], doubt, noises.get(name))
    return rises


def _means(name: str, by_run: Floats) -> dict[str, float]:
    """A figure's mean over the runs, and its standard error if there are several."""
    figures = {name: float(np.mean(by_run))}
    if np.size(by_run) > 1:
        figures[f"{name}_stderr"] = float(np.sqrt(_variance(by_run) / by_run.size))
    return figures


def _variance(by_run: Floats) -> Any:
    """Taken about the first run, so that equal runs give exactly zero."""
    return (by_run - by_run[..., :1]).var(axis=-1, ddof=1)


def rise_of(time: Floats, figure: Floats, doubt: Floats | float, noise: Floats | None = None) -> Rise | None:
    """A curve's largest climb beyond its doubt. `noise` is the runs' spread, as a part of the figure."""
    if not (ends := largest_rise(figure, doubt)):
        return None
    start, peak = ends
    rise = Rise(factor(figure[start], figure[peak]), float(time[start]), float(time[peak]))
    if noise is None:
        return rise
    share = (noise[peak] - noise[start]) / (figure[peak] - figure[start])
    return replace(rise, noise_share=float(np.clip(share, 0, 1)))
