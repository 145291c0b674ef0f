"""Pictures small enough for a terminal."""

from collections.abc import Sequence

from mdpsym.render.text import clipped
from mdpsym.render.view import Sketch
from mdpsym.results.report import PlotData

_BARS = "▁▂▃▄▅▆▇█"
_MOST_ROWS, _MOST_COLUMNS, _MOST_BARS = 8, 36, 60


def sparkline(values: Sequence[float]) -> str:
    low, span = min(values), max(values) - min(values)
    return "".join(_BARS[round((value - low) / (span or 1) * (len(_BARS) - 1))] for value in values)


def witness_sketch(plot_data: PlotData | None) -> list[Sketch]:
    """The witness on the model's map, or along its states, where one of those fits."""
    if plot_data is None or plot_data.witness is None or plot_data.rise_terms is None:
        return []
    if plot_data.grid is not None:
        cells = plot_data.grid - plot_data.grid.min(axis=0)
        rows, columns = (cells.max(axis=0) + 1).tolist()
        if 1 < rows <= _MOST_ROWS and columns <= _MOST_COLUMNS:
            marks = [[" "] * columns for _ in range(rows)]
            error, rises = plot_data.witness, plot_data.rise_terms > 0.25 * plot_data.rise_terms.max()
            # Where states share a cell, the one that matters most is drawn last.
            for state in (abs(error) + 2 * rises).argsort():
                if plot_data.log10_mu[state] > float("-inf"):
                    sign = "·" if abs(error[state]) < 0.1 else "+" if error[state] > 0 else "−"
                    marks[cells[state, 0]][cells[state, 1]] = "▲" if rises[state] else sign
            caption = "That error on the map (+ too high, − too low, ▲ where TD pushes E up):"
            return [Sketch(caption, [" ".join(row) for row in marks])]
    if len(plot_data.witness) > _MOST_BARS:
        return []
    first, last = clipped(plot_data.states[0]), clipped(plot_data.states[len(plot_data.witness) - 1])
    bars = sparkline(plot_data.witness.tolist())
    return [Sketch(f"That error, from state {first} to state {last}:", [bars])]
