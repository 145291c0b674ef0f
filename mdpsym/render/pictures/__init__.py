"""Results as pictures, by Matplotlib, which only `--plot` and `--html` need."""

import os
import warnings
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

from mdpsym.errors import InputError, MdpsymError
from mdpsym.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mdpsym.results.document import Document

# Without dates, the same result gives the same file.
_FORMATS: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def check_picture(path: Path | None) -> None:
    if path is not None and _kind(path) not in _FORMATS:
        raise InputError(f"{path}: --plot writes .png, .svg or .pdf. Give the name one of those endings.")
    if find_spec("matplotlib") is None:
        raise MdpsymError('Pictures need Matplotlib. In a clone of mdpsym, run: pip install ".[plot]"')


class Recorder(Protocol):
    """A monitor: it is drawn as the result that it has so far."""

    def result(self) -> "Document": ...


def plot(result: "Document | Recorder", path: str | os.PathLike[str] | None = None) -> "Figure":
    """The Matplotlib figure of a result or a monitor. With a path, it is saved as .png, .svg or .pdf."""
    check_picture(path := None if path is None else Path(path))
    document = result.result() if hasattr(result, "result") else result
    if path is None:
        with _styled():
            return _figure(document)
    with write_atomically(path) as stream:
        return draw(document, stream, _kind(path))


def draw(result: "Document", stream: BinaryIO, kind: str) -> "Figure":
    """Save the figure. It looks the same whatever the user's Matplotlib settings are."""
    with _styled("default"), warnings.catch_warnings():
        # A state named in a script that the font lacks is drawn as boxes, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(result)
        figure.savefig(stream, format=kind, metadata=_FORMATS[kind])
    return figure


def _styled(*base: str) -> AbstractContextManager[None]:
    import matplotlib.style

    from mdpsym.render.pictures.style import STYLE

    return matplotlib.style.context([*base, STYLE])


def _kind(path: Path) -> str:
    return path.suffix.lower().lstrip(".")


def _figure(result: "Document") -> "Figure":
    from mdpsym.render.pictures.curves import curves_figure
    from mdpsym.render.pictures.hunt import hunt_figure
    from mdpsym.render.pictures.monitor import training_figure
    from mdpsym.render.pictures.states import states_figure
    from mdpsym.render.pictures.sweep import sweep_figure
    from mdpsym.results.hunt import Hunt
    from mdpsym.results.monitor import Monitoring
    from mdpsym.results.report import Report
    from mdpsym.results.score import Scores
    from mdpsym.results.search import Search
    from mdpsym.results.simulation import Simulation
    from mdpsym.results.sweep import Sweep

    if isinstance(result, Report | Search):
        return states_figure(result)
    if isinstance(result, Monitoring | Scores):
        return training_figure(result)
    if isinstance(result, Hunt):
        return hunt_figure(result)
    if isinstance(result, Sweep):
        return sweep_figure(result)
    if isinstance(result, Simulation):
        return curves_figure(result)
    raise InputError(
        "Only a monitor and the results of analyze, search, score, sweep, simulate and hunt have a picture."
    )
