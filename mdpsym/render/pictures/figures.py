"""Choosing a result's figure, and saving it."""

import warnings
from collections.abc import Callable
from typing import Any, BinaryIO

import matplotlib.style
from matplotlib.figure import Figure

from mdpsym.errors import InputError
from mdpsym.render.pictures import curves, hunt, monitor, states, sweep
from mdpsym.render.pictures.style import STYLE
from mdpsym.results.document import Document

# By the name of the result's class.
_FIGURES: dict[str, Callable[[Any], Figure]] = {
    "Report": states.states_figure,
    "Search": states.states_figure,
    "Monitoring": monitor.training_figure,
    "Scores": monitor.training_figure,
    "Hunt": hunt.hunt_figure,
    "Sweep": sweep.sweep_figure,
    "Simulation": curves.curves_figure,
}
# Without dates, the same result gives the same file.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def figure_of(result: Document) -> Figure:
    """The result's figure, in mdpsym's style laid over the user's."""
    if type(result).__name__ not in _FIGURES:
        raise InputError(
            "Only a monitor and a result of analyze, search, score, sweep, simulate or hunt has a picture."
        )
    with matplotlib.style.context(STYLE):
        return _FIGURES[type(result).__name__](result)


def save_figure(result: Document, stream: BinaryIO, kind: str) -> Figure:
    """Save the figure. It looks the same whatever the user's Matplotlib settings are."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # A state named in a script that the font lacks is drawn as boxes, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = figure_of(result)
        figure.savefig(stream, format=kind, metadata=_METADATA.get(kind))
    return figure
