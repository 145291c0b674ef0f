"""The margin against each swept setting."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsym.render.pictures.style import BLUE, GREEN, GREY, VERMILION, panels
from mdpsym.render.text import clipped
from mdpsym.render.views.sweep import SYMBOLS, range_phrase
from mdpsym.results.sweep import Scan, Sweep

_TITLE_WIDTH = 40


def sweep_figure(sweep: Sweep) -> Figure:
    """A panel for each setting, with its aligned ranges shaded."""
    figure, all_axes = panels(sweep, 1, len(sweep.sweeps), (3, 2.6))
    for axes, (name, scan) in zip(all_axes, sweep.sweeps.items(), strict=True):
        _draw_margins(axes, scan)
        for low, high in scan.aligned:
            # The edge shows a range of a single value.
            axes.axvspan(low, high, color=GREEN, alpha=0.18, linewidth=1.5)
        ranges = "; ".join(range_phrase(name, ends) for ends in scan.aligned)
        axes.set_title(clipped(f"aligned: {ranges or 'nowhere'}", _TITLE_WIDTH))
        axes.set_xlabel(SYMBOLS[name])
        if name == "n-step":
            axes.locator_params(axis="x", integer=True)
    all_axes[0].set_ylabel("margin (shaded: aligned)")
    return figure


def _draw_margins(axes: Any, scan: Scan) -> None:
    """A line through all that was tried, with dots at the table's points."""
    values = [point.value for point in scan.tried]
    margins = [np.nan if point.margin is None else point.margin for point in scan.tried]
    dots = [values.index(point.value) for point in scan.points]
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(values, margins, "o-", color=BLUE, markersize=3, markevery=dots, linewidth=1.2)
    # A kernel's margin may have no lower bound. Such points sit at the panel's lower edge.
    unbounded = [point.value for point in scan.points if point.margin is None and point.verdict == "can-rise"]
    if unbounded:
        edge = axes.get_xaxis_transform()
        axes.plot(unbounded, [0.03] * len(unbounded), "v", color=VERMILION, transform=edge)
        axes.set_ylim(min(-1, axes.get_ylim()[0]), 1.1)
        axes.text(0.5, 0.1, "▼: no lower bound", color=VERMILION, ha="center", transform=axes.transAxes)
