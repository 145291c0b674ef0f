"""What the formats say alike."""

import re
from collections import defaultdict
from collections.abc import Iterator

from mdpsym.errors import Note, counted
from mdpsym.render.text import number, printable
from mdpsym.results.check import Check, Checked

_MOST_LISTED = 5


def summary(check: Check) -> str:
    count = check.summary
    parts = [f"{count.passed:,} passed"]
    parts += [f"{count.failed:,} failed"] if count.failed else []
    parts += [f"{count.errors:,} could not be checked"] if count.errors else []
    skipped = f" Skipped {counted(count.skipped, 'other path')}." if count.skipped else ""
    return f"{counted(len(check.results), 'model')}: {', '.join(parts)}.{skipped}"


def standing(result: Checked) -> str:
    """`can-rise, margin −0.307`, for a model that passed."""
    assert result.alignment is not None
    margin = result.alignment.margin
    return f"{result.alignment.verdict}, margin {'−∞' if margin is None else number(margin)}"


def all_notes(check: Check, verbose: bool) -> Iterator[Note]:
    """Each note once, after the models that it is about, and then the notes on the run itself.

    Unless `verbose`, long lists of models and long runs of notes of one kind end in a count.
    """
    sources: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in check.results:
        for note in result.notes:
            sources[note.code][note.message].append(result.source)
    most = len(check.results) if verbose else _MOST_LISTED
    for code, by_message in sources.items():
        for message, names in list(by_message.items())[: None if verbose else most]:
            more = f" and {len(names) - most:,} more" if len(names) > most else ""
            yield Note(code, f"{', '.join(names[:most])}{more}: {message}")
        if not verbose and (rest := len(by_message) - most) > 0:
            yield Note(code, f"--verbose shows {counted(rest, 'more note')} of that kind.")
    yield from check.notes


def printable_lines(text: str) -> str:
    """For a format that can carry tabs and line ends, but no other control character."""
    return re.sub(r"[^\t\n\r]+", lambda run: printable(run[0]), text)
