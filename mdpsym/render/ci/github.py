"""Workflow commands, which GitHub Actions shows as annotations on the files."""

import os

from mdpsym.render.ci.common import all_notes, printable_lines, summary
from mdpsym.results.check import Check, Checked

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(check: Check, verbose: bool) -> str:
    lines = [
        # The job's log shows only the message, so that names the model too.
        _command(
            "error", f"{result.source}: {found.message}", file=_file(result), title=f"mdpsym {found.rule}"
        )
        for result in check.results
        for found in result.findings
    ]
    lines += [
        _command("notice", note.message, title=f"mdpsym {note.code}") for note in all_notes(check, verbose)
    ]
    return "\n".join([*lines, summary(check), ""])


def _file(result: Checked) -> str | None:
    """GitHub reads the path from the top of the checkout, whatever the step's working folder."""
    checkout = os.environ.get("GITHUB_WORKSPACE")
    if result.path and checkout and result.path.is_relative_to(checkout):
        return result.path.relative_to(checkout).as_posix()
    return result.source.removeprefix("./") if result.path else None


def _command(name: str, message: str, **properties: str | None) -> str:
    given = {key: printable_lines(value) for key, value in properties.items() if value}
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in given.items())
    return f"::{name} {listed}::{printable_lines(message).translate(_IN_MESSAGE)}"
