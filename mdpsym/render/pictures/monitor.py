"""The course of a training run, from a monitor or from scored checkpoints."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.render.pictures.style import BLUE, DASHES, GREY, PALETTE, VERMILION, panels, use_log_scale
from mdpsym.render.text import times
from mdpsym.render.views.common import learner_name
from mdpsym.render.views.monitor import CAUSES, FIGURE_NAMES
from mdpsym.results.monitor import Monitoring, Summary
from mdpsym.results.score import Scores, as_rows

_PARTS = {
    "td_part": "TD's own part",
    "skew_part": "skew part (irreversibility)",
    "step_part": "step part (overshoot)",
    "change": "their sum",
}
# Each panel's title, and the figures that it shows where the rows have them.
_PANELS = {
    "E": ["E"],
    "The change in E so far, by its parts": list(_PARTS),
    "Other errors": ["value_error", "bellman_error", "return_error", "td_error"],
    "Ė under expected {learner}": ["E_dot"],
    "Errors of the features": ["best_fit_error", "lstd_error", "projected_bellman_error"],
    "Target alignment": ["target_alignment"],
    "Effective rank of the features": ["effective_rank"],
}
_SIGNED = {*_PARTS, "E_dot", "target_alignment"}
# Errors that span more than this factor get a logarithmic axis, and up to this many points get markers.
_WIDE_RANGE, _FEW_POINTS = 100, 30
# Matplotlib's margins and ticks would overflow round the last figures of a diverging run.
_LARGEST_DRAWN = 1e200


def training_figure(result: Monitoring | Scores) -> Figure:
    """A panel for each group of figures that the rows have."""
    rows, unit = (result.rows, "step") if isinstance(result, Monitoring) else (as_rows(result.scores), "row")
    if not rows:
        raise InputError("There is nothing to draw yet. Call record() first.")
    names = {name for row in rows for name in row if row[name] is not None}
    rows = [row for row in rows if abs(row.E) < _LARGEST_DRAWN]
    series = {name: np.array([row.get(name) for row in rows], dtype=float) for name in names}
    shown = {title: fields for title, fields in _PANELS.items() if names.intersection(fields)}
    # Checkpoints come from the user's own learner, whichever one Ė is for.
    learner = "checkpoints" if isinstance(result, Scores) and result.summary else None
    figure, all_axes = panels(result, (len(shown) + 1) // 2, 2, (4, 2.7), learner)
    for axes, (title, fields) in zip(all_axes, shown.items(), strict=False):
        _draw_lines(axes, series, [field for field in fields if field in names])
        axes.set(title=title.format(learner=learner_name(result.settings)), xlabel=unit)
        if fields == ["E"] and result.summary:
            _mark_events(axes, series, result.summary)
        if len(fields) > 1 or len(axes.get_legend_handles_labels()[1]) > 1:
            axes.legend(frameon=True, edgecolor="none", fontsize="small")
    for axes in all_axes[len(shown) :]:
        axes.remove()
    return figure


def _draw_lines(axes: Any, series: dict[str, Floats], fields: list[str]) -> None:
    for field, colour, dashes in zip(fields, PALETTE, DASHES, strict=False):
        values = np.nancumsum(series[field]) if field in _PARTS else series[field]
        known = np.isfinite(values)
        style = {"color": colour, "linestyle": dashes, "marker": "." if known.sum() <= _FEW_POINTS else ""}
        axes.plot(series["step"][known], values[known], label=(FIGURE_NAMES | _PARTS).get(field), **style)
    axes.locator_params(axis="x", integer=True)
    low, high = axes.dataLim.intervaly
    if fields[0] in _SIGNED:
        axes.axhline(0, color=GREY, linewidth=0.5)
    elif 0 < low < high / _WIDE_RANGE:
        use_log_scale(axes)


def _mark_events(axes: Any, series: dict[str, Floats], summary: Summary) -> None:
    """Two standard errors about E, its largest rise, and where the values diverged."""
    if "E_stderr" in series:
        E, spread = series["E"], 2 * series["E_stderr"]
        axes.fill_between(series["step"], E - spread, E + spread, color=BLUE, alpha=0.2, lw=0)
    if rise := summary.E_rise:
        size = f" {times(rise.factor)}" if np.isfinite(rise.factor) else ""
        label = f"rose{size}: {CAUSES[rise.cause]}"
        axes.axvspan(rise.start, rise.peak, color=VERMILION, alpha=0.15, lw=0, label=label)
    if summary.diverged_at is not None:
        axes.axvline(summary.diverged_at, color=VERMILION, linestyle=":", label="diverged")
