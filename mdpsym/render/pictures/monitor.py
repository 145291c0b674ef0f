"""The course of a training run, from a monitor or from scored checkpoints."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.render.pictures.style import BLUE, GREY, PALETTE, VERMILION, panels, power_of_ten
from mdpsym.render.text import times
from mdpsym.render.views.common import learner_name
from mdpsym.render.views.monitor import CAUSES, FIGURE_NAMES
from mdpsym.results.monitor import Monitoring, Summary
from mdpsym.results.score import Scores

# Each panel's title, and the figures that it shows where the rows have them.
_PANELS = {
    "E": ("E", ["E"]),
    "parts": ("The change in E so far, by its parts", ["td_part", "skew_part", "step_part", "change"]),
    "errors": ("Other errors", ["value_error", "bellman_error", "return_error", "td_error"]),
    "rate": ("Ė under expected {learner}", ["E_dot"]),
    "features": ("Errors of the features", ["best_fit_error", "lstd_error", "projected_bellman_error"]),
    "alignment": ("Target alignment", ["target_alignment"]),
    "rank": ("Effective rank of the features", ["effective_rank"]),
}
_LABELS = FIGURE_NAMES | {
    "td_part": "TD's own part",
    "skew_part": "skew part (irreversibility)",
    "step_part": "step part (overshoot)",
    "change": "their sum",
}
_DASHES = ("-", "--", "-.", ":")
# Errors that span more than this factor get a logarithmic axis, and up to this many points get markers.
_WIDE_RANGE, _FEW_POINTS = 100, 30
# Matplotlib's margins and ticks would overflow round the last figures of a diverging run.
_LARGEST_DRAWN = 1e200


def training_figure(result: Monitoring | Scores) -> Figure:
    course = _Course(result)
    shown = [panel for panel, (_, fields) in _PANELS.items() if any(map(course.has, fields))]
    if not shown:
        raise InputError("There is nothing to draw yet. Call record() first.")
    # Checkpoints come from the user's own learner, whichever one Ė is for.
    learner = "checkpoints" if isinstance(result, Scores) and result.summary else None
    figure, all_axes = panels(result, (len(shown) + 1) // 2, 2, (4, 2.7), learner)
    for axes, panel in zip(all_axes, shown, strict=False):
        course.draw(axes, panel)
    for axes in all_axes[len(shown) :]:
        axes.remove()
    return figure


class _Course:
    """The rows of a monitor or of `score`, as series."""

    def __init__(self, result: Monitoring | Scores) -> None:
        self.summary: Summary | None = result.summary
        self.learner = learner_name(result.settings)
        self.rows: Sequence[Mapping[str, Any]]
        if isinstance(result, Monitoring):
            self.rows, self.unit = result.rows, "step"
        else:
            self.rows, self.unit = [vars(score) for score in result.scores], "row"
        self.steps = np.array([row.get("step", index) for index, row in enumerate(self.rows)])

    def has(self, field: str) -> bool:
        return any(row.get(field) is not None for row in self.rows)

    def series(self, field: str) -> Floats:
        series = np.array([row.get(field) for row in self.rows], dtype=float)
        return np.where(abs(series) < _LARGEST_DRAWN, series, np.nan)

    def draw(self, axes: Any, panel: str) -> None:
        title, fields = _PANELS[panel]
        for field, colour, dashes in zip(filter(self.has, fields), PALETTE, _DASHES, strict=False):
            series = np.nancumsum(self.series(field)) if panel == "parts" else self.series(field)
            known = np.isfinite(series) & np.isfinite(self.series("E"))
            marker = "." if np.count_nonzero(known) <= _FEW_POINTS else ""
            style = {"color": colour, "linestyle": dashes, "marker": marker}
            axes.plot(self.steps[known], series[known], label=_LABELS.get(field), **style)
        axes.set_title(title.format(learner=self.learner))
        axes.set_xlabel(self.unit)
        axes.locator_params(axis="x", integer=True)
        if panel == "E":
            self._mark_events(axes)
        if panel in ("E", "errors", "features"):
            _log_if_wide(axes)
        elif panel != "rank":
            axes.axhline(0, color=GREY, linewidth=0.5)
        if len(fields) > 1 or len(axes.get_legend_handles_labels()[1]) > 1:
            axes.legend(frameon=True, edgecolor="none", fontsize="small")

    def _mark_events(self, axes: Any) -> None:
        """Two standard errors about E, its largest rise, and where the values diverged."""
        if self.has("E_stderr"):
            E, spread = self.series("E"), 2 * self.series("E_stderr")
            axes.fill_between(self.steps, E - spread, E + spread, color=BLUE, alpha=0.2, lw=0)
        if self.summary and (rise := self.summary.E_rise):
            size = f" {times(rise.factor)}" if np.isfinite(rise.factor) else ""
            label = f"rose{size}: {CAUSES[rise.cause]}"
            axes.axvspan(rise.start, rise.peak, color=VERMILION, alpha=0.15, lw=0, label=label)
        if self.summary and self.summary.diverged_at is not None:
            axes.axvline(self.summary.diverged_at, color=VERMILION, linestyle=":", label="diverged")


def _log_if_wide(axes: Any) -> None:
    low, high = axes.dataLim.intervaly
    if 0 < low < high / _WIDE_RANGE:
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter=lambda value, _: power_of_ten(np.log10(value)), minor_formatter="")
