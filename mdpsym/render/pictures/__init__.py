"""Results as pictures, by Matplotlib, which only `--plot` and `--html` need."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdpsym.errors import InputError, MdpsymError
from mdpsym.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_picture(path: Path | None) -> None:
    """Refuse a picture that could not be drawn, or not be saved under this name."""
    if path is not None and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: --plot writes .png, .svg or .pdf. Give the name one of those endings.")
    if find_spec("matplotlib") is None:
        raise MdpsymError('Pictures need Matplotlib. In a clone of mdpsym, run: pip install ".[plot]"')


def plot(result: Any, path: str | os.PathLike[str] | None = None) -> "Figure":
    """The Matplotlib figure of a result or a monitor. With a path, it is saved as .png, .svg or .pdf."""
    check_picture(path := None if path is None else Path(path))
    from mdpsym.render.pictures.figures import figure_of, save_figure

    # A monitor is drawn as the result that it has so far.
    document = result.result() if hasattr(result, "result") else result
    if path is None:
        return figure_of(document)
    with write_atomically(path) as stream:
        return save_figure(document, stream, path.suffix[1:].lower())
