"""Sending a result where the user asked: files first, so that a failure leaves stdout empty."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdpsym.errors import InputError
from mdpsym.files import mark_as_output, stdout_is_taken, write_atomically
from mdpsym.render.text import json_text

if TYPE_CHECKING:
    from mdpsym.results.document import Document


def check_destinations(*paths: Path | None, plot: Path | None = None, html: Path | None = None) -> None:
    """Refuse now what could not be written after the work. An input of that name is refused when opened."""
    named = [path for path in (*paths, plot, html) if path is not None]
    for index, path in enumerate(named):
        if any(path.resolve() == other.resolve() for other in named[:index]) and not path.is_char_device():
            raise InputError(f"{path}: two outputs would go to this file. Give each its own.")
        mark_as_output(path)
    if plot or html:
        from mdpsym.render.pictures import check_picture

        check_picture(plot)


def deliver(
    result: "Document",
    view: Callable[[], Any],
    as_json: bool,
    output: Path | None = None,
    plot: Path | None = None,
    html: Path | None = None,
) -> None:
    """Write the files that were asked for, and then print the JSON or what `view` makes.

    With both --json and --output, the JSON goes only to the file.
    """
    if plot:
        from mdpsym.render import pictures

        pictures.plot(result, plot)
    if html:
        from mdpsym.render.page import save_page

        save_page(result, view(), html)
    if output:
        with write_atomically(output) as stream:
            stream.write(json_text(result.to_dict()).encode())
    if stdout_is_taken():
        return
    if not as_json:
        from mdpsym.render.terminal import show

        show(view())
    elif not output:
        sys.stdout.write(json_text(result.to_dict()))
