"""The output formats of `check`, one file each."""

from importlib import import_module
from typing import TYPE_CHECKING

from mdpsym.render.text import json_text

if TYPE_CHECKING:
    from mdpsym.results.check import Check

OUTPUT_FORMATS = ("text", "json", "github", "junit", "markdown")


def rendered(check: "Check", name: str, verbose: bool = False, *, for_stdout: bool = False) -> str:
    """The result in one of `OUTPUT_FORMATS`."""
    if name == "json":
        return json_text(check.to_dict())
    render = import_module(f"{__name__}.{name}").render
    text: str = render(check, verbose, for_stdout) if name == "text" else render(check, verbose)
    return text
