"""μ, the net flows, the witness and where it raises E: on the model's map, or else by state."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mdpsym.arrays import Floats, Ints
from mdpsym.render.pictures.style import BLUE, GREY, VERMILION, panels, power_of_ten, say
from mdpsym.render.text import clipped, printable
from mdpsym.results.report import PlotData, Report
from mdpsym.results.search import Search

_MOST_CELLS, _MOST_ARROWS, _MOST_BARS, _MOST_NAMES = 160, 24, 400, 24
_MU, _FLOW = "Share of time μ (log scale)", "Net flow"
_WITNESS, _RISE_TERMS = "Witness: the error v − V", "Part in Ė (above 0: raises E)"


def states_figure(result: Report | Search) -> Figure:
    plot_data = result.plot_data
    if plot_data is None:
        figure, (axes,) = panels(result, 1, 1, (6, 2))
        say(axes, result.notes[0].message)
        return figure
    layout = _ByState(plot_data) if plot_data.grid is None else _Map(plot_data, plot_data.grid)
    figure, axes = panels(result, 1 if plot_data.witness is None else 2, 2, layout.panel_size)
    for panel, title in zip(axes, (_MU, _FLOW, _WITNESS, _RISE_TERMS), strict=False):
        panel.set_title(title)
    layout.mu(axes[0])
    if plot_data.top_edges:
        layout.flows(axes[1])
    else:
        say(axes[1], "None: the chain is reversible.")
    if plot_data.witness is not None and plot_data.rise_terms is not None:
        layout.signed(axes[2], plot_data.witness)
        layout.signed(axes[3], plot_data.rise_terms)
    return figure


def _extremes(values: Floats, bins: Ints, count: int) -> tuple[Floats, Floats]:
    """The least and the largest finite value in each bin, so that one state among thousands still shows."""
    low, high = np.full((2, count), np.nan)
    finite = np.isfinite(values)
    np.fmin.at(low, bins[finite], values[finite])
    np.fmax.at(high, bins[finite], values[finite])
    return low, high


def _log_limits(log10_mu: Floats) -> tuple[float, float]:
    """Whole decades, so that the rounding in an even μ is not drawn as a pattern."""
    high = float(np.ceil(np.nanmax(log10_mu) - 1e-9))
    return min(float(np.floor(np.nanmin(log10_mu) + 1e-9)), high - 1), high


def _whole_ticks() -> MaxNLocator:
    return MaxNLocator(5, integer=True, min_n_ticks=1)


class _Map:
    """Draws each figure on the model's grid. On a large one, a block of cells shares a pixel or an arrow."""

    def __init__(self, plot_data: PlotData, grid: Ints) -> None:
        self.plot_data, self.origin = plot_data, grid.min(axis=0)
        self.cells = grid - self.origin
        self.sides = self.cells.max(axis=0) + 1
        self.panel_size = 4.4, float(np.clip(3.3 * self.sides[0] / self.sides[1], 1, 4.5)) + 0.55
        self.key_aspect = 6 * self.panel_size[1]

    def _bins(self, most: int) -> tuple[Ints, tuple[int, int], int]:
        step = int(-(-self.sides.max() // most))
        rows, columns = (-(-self.sides // step)).tolist()
        return self.cells // step @ [columns, 1], (rows, columns), step

    def _paint(self, axes: Any, values: Floats, colours: str, limits: tuple[float, float] | None) -> Any:
        bins, shape, step = self._bins(_MOST_CELLS)
        analysed = np.where(np.isfinite(self.plot_data.log10_mu), values, np.nan)
        low, high = _extremes(analysed, bins, shape[0] * shape[1])
        picture = (high if limits is None else np.where(-low > high, low, high)).reshape(shape)
        top, left = self.origin - 0.5
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(_whole_ticks())
        return axes.imshow(
            picture,
            cmap=colormaps[colours].with_extremes(bad="#d0d0d0"),
            clim=limits or _log_limits(picture),
            extent=(left, left + step * shape[1], top + step * shape[0], top),
            interpolation="nearest",
        )

    def mu(self, axes: Any) -> None:
        image = self._paint(axes, self.plot_data.log10_mu, "viridis", None)
        axes.figure.colorbar(
            image, aspect=self.key_aspect, ticks=_whole_ticks(), format=FuncFormatter(power_of_ten)
        )

    def signed(self, axes: Any, values: Floats) -> None:
        image = self._paint(axes, values, "RdBu_r", (-1, 1))
        axes.figure.colorbar(image, aspect=self.key_aspect, ticks=[-1, 0, 1])
        if self.sides.max() > _MOST_CELLS / 2:
            # One cell of so many is easy to miss.
            row, column = self.origin + self.cells[values.argmax()]
            axes.set_autoscale_on(False)
            axes.plot(column, row, "o", markersize=22, markerfacecolor="none", color=GREY)

    def flows(self, axes: Any) -> None:
        assert self.plot_data.current is not None
        self._paint(axes, np.zeros(len(self.cells)), "Greys", (0, 1))
        bins, shape, step = self._bins(_MOST_ARROWS)
        down, right = (np.bincount(bins, part, shape[0] * shape[1]) for part in self.plot_data.current.T)
        size = np.hypot(down, right)
        shown = np.flatnonzero(size > 1e-3 * size.max())
        if len(shown):
            row, column = np.array(np.divmod(shown, shape[1])) * step + self.origin[:, None] + (step - 1) / 2
            length = 0.95 * step / np.sqrt(size[shown] * size.max())
            arrows = right[shown] * length, down[shown] * length
            style = {"angles": "xy", "scale_units": "xy", "scale": 1, "pivot": "mid", "units": "xy"}
            axes.quiver(column, row, *arrows, color=BLUE, width=0.1 * step, headwidth=4, **style)
        axes.set_title(f"{_FLOW} (length: its square root)")


class _ByState:
    """Draws each figure as bars along the states. Where they are many, several share a bar."""

    panel_size = 4.4, 2.7

    def __init__(self, plot_data: PlotData) -> None:
        self.plot_data, size = plot_data, len(plot_data.states)
        self.step = -(-size // _MOST_BARS)
        self.bins = np.arange(size) // self.step
        self.edges = np.minimum(np.arange(self.bins[-1] + 2) * self.step, size) - 0.5

    def _label(self, axes: Any) -> None:
        states = self.plot_data.states
        axes.set_xlim(self.edges[0], self.edges[-1])
        if len(states) <= _MOST_NAMES:
            names = [clipped(printable(name), 14) for name in states]
            axes.set_xticks(range(len(names)), names, rotation=90 if sum(map(len, names)) > 30 else 0)
        axes.set_xlabel("state" if len(states) <= _MOST_NAMES else "state, by position")

    def mu(self, axes: Any) -> None:
        _, high = _extremes(self.plot_data.log10_mu, self.bins, len(self.edges) - 1)
        low, top = _log_limits(high)
        floor = low - (top - low) / 10
        axes.stairs(np.nan_to_num(high, nan=floor), self.edges, baseline=floor, fill=True, color=GREY)
        axes.set_ylim(floor, top + (top - low) / 20)
        axes.yaxis.set(major_locator=_whole_ticks(), major_formatter=FuncFormatter(power_of_ten))
        self._label(axes)

    def signed(self, axes: Any, values: Floats) -> None:
        low, high = _extremes(values, self.bins, len(self.edges) - 1)
        axes.stairs(np.maximum(high, 0), self.edges, fill=True, color=VERMILION)
        axes.stairs(np.minimum(low, 0), self.edges, fill=True, color=BLUE)
        axes.axhline(0, color="black", linewidth=0.6)
        self._label(axes)

    def flows(self, axes: Any) -> None:
        edges = self.plot_data.top_edges
        for row, edge in enumerate(edges):
            arrow = {"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.5}
            axes.annotate("", (edge.net_flow, row), (0, row), arrowprops=arrow)
        names = [" → ".join(clipped(printable(name), 12) for name in (edge.from_, edge.to)) for edge in edges]
        axes.set_yticks(range(len(edges)), names)
        axes.set(xlim=(0, 1.05 * edges[0].net_flow), ylim=(len(edges) - 0.5, -0.5), xlabel="a step")
        axes.locator_params(axis="x", nbins=4)
        axes.set_title(f"{_FLOW}: the largest edges")
