"""The curves of a simulation, with a band of two standard errors round the means over runs."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mdpsym.render.pictures.style import DASHES, GREY, PALETTE, panels, say, use_log_scale
from mdpsym.render.views.monitor import CAUSES
from mdpsym.render.views.simulation import curve_name
from mdpsym.results.simulation import Simulation

_TITLES = {
    "E": "E",
    "value_error": "Value error",
    "best_fit_error": "Best-fit error of the features",
    "target_alignment": "Target alignment",
}
_DIVERGING, _FALLING = 1e3, 100


def curves_figure(simulation: Simulation) -> Figure:
    shown = [name for name in _TITLES if any(getattr(c, name) is not None for c in simulation.curves)]
    figure, all_axes = panels(simulation, len(shown) // 2 + bool(simulation.network), 2, (4, 2.7))
    for axes, name in zip(all_axes, shown, strict=False):
        draw_curves(axes, simulation, name)
    all_axes[0].legend()
    if simulation.network:
        draw_parts(all_axes[-2], simulation)
        _draw_climbs(all_axes[-1], simulation)
    return figure


def draw_curves(axes: Any, simulation: Simulation, name: str) -> None:
    """One figure's course under each method."""
    for curve, colour, dashes in zip(simulation.curves, cycle(PALETTE), cycle(DASHES), strict=False):
        if (values := getattr(curve, name)) is None:
            continue
        time = curve.time if curve.step is None else curve.step
        axes.plot(time, values, color=colour, linestyle=dashes, label=curve_name(simulation, curve))
        if (spread := getattr(curve, f"{name}_stderr", None)) is not None:
            axes.fill_between(time, values - 2 * spread, values + 2 * spread, color=colour, alpha=0.2, lw=0)
    axes.set_title(_TITLES[name] + ", mean of the seeds" * bool(simulation.network))
    axes.set_xlabel("step" if simulation.network else "t = step size × steps")
    _log_if_wide(axes, falls_count=bool(simulation.network))
    if not any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
        say(axes, "Not defined: the features fit exactly.")


def draw_parts(axes: Any, simulation: Simulation) -> None:
    """What each part has added to a network's E so far, under the first method."""
    curve, labels = simulation.curves[0], {**CAUSES, "td_part": "TD's own part"}
    for (part, label), colour, dashes in zip(labels.items(), PALETTE[2:], DASHES, strict=False):
        axes.plot(curve.step, np.cumsum(getattr(curve, part)), color=colour, linestyle=dashes, label=label)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(title=f"The change in E so far under {curve_name(simulation, curve)}", xlabel="step")
    axes.legend()


def _draw_climbs(axes: Any, simulation: Simulation) -> None:
    if simulation.verdict == "indefinite":
        say(axes, "E is no measure of error under these weights, so its climbs are not shown.")
        return
    for row, (curve, colour) in enumerate(zip(simulation.curves, cycle(PALETTE), strict=False)):
        climbs = [seed.climb for seed in curve.seeds or ()]
        axes.plot(climbs, row + np.linspace(-0.2, 0.2, len(climbs)), "o", color=colour, markersize=3)
    axes.set_yticks(range(len(simulation.curves)), [curve.method for curve in simulation.curves])
    axes.set(title="Each seed's largest climb of E", xlabel="factor (1: E never rose)")
    axes.set_ylim(len(simulation.curves) - 0.5, -0.5)


def _log_if_wide(axes: Any, *, falls_count: bool) -> None:
    """Use a log scale for a curve that diverges, and for a network's, which may climb after a long fall."""
    lines = [np.asarray(line.get_ydata()) for line in axes.lines]
    diverges = any(line[-1] > _DIVERGING * line[0] for line in lines)
    falls = falls_count and any(line.max() > _FALLING * line.min() for line in lines)
    if all((line > 0).all() for line in lines) and (diverges or falls):
        use_log_scale(axes)
