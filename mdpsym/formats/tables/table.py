"""Lines of text as rows of cells, without the comments, blank rows, titles and footers around them."""

import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.values import about, number, parse_number, quoted

# How many rows may be titles.
_TITLE_ROWS = 20
# How many lines under the table may be text.
_FOOTER_LINES = 3
_PROSE = re.compile(r".{0,100}?(?:[^\W\d]{2}|=)")
# What stands for zero, or for no entry, in a typed or printed table.
_DASHES = {"-", "--", "–", "—", "−"}
_DIGITS = re.compile(r"[-+.0-9eE]*")
# A spreadsheet's error value in the first column is no comment.
_COMMENT = re.compile(r"^[ \t]*#(?!N/A\b|[A-Z/0]+[!?])[^\n]*", re.MULTILINE)
_SPACED_COMMENT = re.compile(r"^[ \t]*#(?!\w)[^\n]*", re.MULTILINE)
_TRAILING_COMMENT = re.compile(r'(?<=[0-9])[ \t]++# [^\n"]*+$', re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_NOT_FINITE = {"nan", "inf", "-inf", "+inf", "infinity", "-infinity"}


@dataclass(eq=False)
class Table:
    """The table proper begins after the first `skipped` lines of the text."""

    text: str
    separator: str
    skipped: int = 0
    # Some cell can only be a number with a decimal comma.
    decimal_comma: bool = False
    # The text that stood under the table.
    footer: str = ""
    # `nan` and `NA` are blanks, as they may be in anything but transitions.
    allows_nan: bool = False

    def lines(self, start: int = 0) -> Iterator[str]:
        return islice(chain.from_iterable(_blocks(self.text)), self.skipped + start, None)

    def reader(self, start: int = 0, strict: bool = False) -> Any:
        """Rows of untrimmed cells, blank ones included."""
        lines = self.lines(start)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The trimmed cells of each row that is not blank, and the index of the line after it."""
        reader = self.reader(start)
        with splitting():
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells):
                    yield start + reader.line_num, cells

    @cached_property
    def first(self) -> tuple[int, list[str]]:
        return next(self.rows())

    @cached_property
    def _has_points(self) -> bool:
        return bool(_sure_decimal(".").search(self.text))

    def line(self, end: int) -> str:
        """For a message: the line that a row from `rows` is on."""
        return f"line {self.skipped + end}"

    def row(self, index: int) -> str:
        """For a message: the line of a row, where the first is 0 and blank ones do not count."""
        return self.line(next(islice(self.rows(), index, None))[0])

    def load(self, lines: Iterable[str], **layout: Any) -> Any:
        """The lines at NumPy's speed, or None if they hold anything but whole rows with plain numbers."""
        if self.decimal_comma:
            return None
        separator = None if self.separator == " " else self.separator
        try:
            with warnings.catch_warnings(action="error"):
                return np.loadtxt(lines, delimiter=separator, quotechar='"', comments=None, **layout)
        except (ValueError, UserWarning):
            return None

    def is_word(self, cell: str) -> bool:
        return bool(cell) and parse_number(cell.replace(",", ".")) is None

    def is_name(self, cell: str) -> bool:
        """Whether the cell can only be a label. A dash may be a zero."""
        return cell not in _DASHES and cell.lower() not in _NOT_FINITE and self.is_word(cell)

    def has_words(self, cells: Sequence[str]) -> bool:
        if _DIGITS.fullmatch("".join(cells)):
            with suppress(ValueError):  # Many times faster, where a row has a million numbers.
                deque(map(float, filter(None, cells)), maxlen=0)
                return False
        return any(map(self.is_name, cells))

    def number(self, cell: str) -> float:
        """A cell's value: NaN if it is blank or a dash."""
        cell = cell.strip()
        if cell in _DASHES or (self.allows_nan and cell.lower() in ("nan", "na")):
            return np.nan
        if not cell or cell.lower() in _NOT_FINITE - {"nan"}:
            return float(cell or "nan")
        grouped = _THOUSANDS.fullmatch(cell)
        if (
            grouped
            and (grouped[1] == ".") == self.decimal_comma
            and not (grouped[1] == "." and self._has_points)
        ):
            raise InputError(
                f"{quoted(cell)} could be a fraction or thousands. Write it without a thousands separator, "
                "or with one more decimal place."
            )
        value = parse_number(cell.replace(",", ".")) if self.decimal_comma else None
        return number(cell) if value is None else value

    def numbers(self, cells: Sequence[str], place: Any) -> Any:
        """The values of many cells. `place(index)` says where one is, should it be no number."""
        if not self.decimal_comma:
            try:
                values = np.fromiter(map(float, cells), float, len(cells))
                if self.allows_nan or not np.isnan(values).any():
                    return values
            except ValueError:
                pass
        known: dict[str, float] = dict.fromkeys(cells, 0.0)
        for cell in known:
            try:
                known[cell] = self.number(cell)
            except InputError:
                with about(place(cells.index(cell))):
                    raise
        return np.fromiter(map(known.__getitem__, cells), float, len(cells))


@contextmanager
def splitting() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise InputError(
            f"it cannot be split into cells ({error}). Check that each quote is closed."
        ) from error


def table_of(rows: Iterable[Iterable[str]]) -> Table:
    """The table of exactly these cells."""
    text = io.StringIO()
    lines = ([" ".join(cell.splitlines()) for cell in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
    if not text.getvalue().strip('\t\n "'):
        raise InputError("it has no rows. Check the step that wrote it.")
    return Table(text.getvalue(), "\t")


def split_table(text: str, separator: str | None = None) -> Table:
    text = _without_comments(text) if "#" in text else text
    separator = separator or _separator(list(islice(last_lines(text), 2 + _FOOTER_LINES)))
    text, footer = _without_footer(text, separator)
    # With commas between the cells, only a quoted cell can hold one.
    has_quotes = '"' in text
    has_commas = (separator != "," or has_quotes) and "," in text
    cells = text if separator != "," else "\n".join(_QUOTED.findall(text)) if has_commas else ""
    table = Table(
        text, separator, decimal_comma=has_commas and bool(_sure_decimal(",").search(cells)), footer=footer
    )
    if has_quotes and text.count('"') % 2:
        # A quote that is never closed would swallow the rows after it.
        with splitting():
            deque(table.reader(strict=True), maxlen=0)
    if not (top := list(islice(table.rows(), 1))):
        raise InputError("it has no rows. Check the step that wrote it.")
    # No title is this wide, and splitting many such rows takes long.
    if len(top[0][1]) < 1000:
        top = list(islice(table.rows(), _TITLE_ROWS))
    titles = _count_titles(table, [cells for _, cells in top])
    table.skipped = top[titles - 1][0] if titles else 0
    return table


def _sure_decimal(mark: str) -> re.Pattern[str]:
    """A whole cell in which `mark` cannot separate thousands."""
    edge = '\t;\n" ' + ("," if mark == "." else "")
    digits = f"0[{mark}][0-9]+|[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})"
    return re.compile(f"(?<![^{edge}])[-+−]?(?:{digits})(?![^{edge}%eE])")


def _without_comments(text: str) -> str:
    """Comments become blank lines. Where labels such as `#1` stand inside rows, they may begin rows too."""
    has_labels = re.search(r"[\t;,]#\w|\S ++#\w", text)
    return _TRAILING_COMMENT.sub("", (_SPACED_COMMENT if has_labels else _COMMENT).sub("", text))


def _blocks(text: str) -> Iterator[list[str]]:
    """The lines, a few at a time: a list of them all would double the memory, and the time to get it."""
    start = 0
    while (end := text.find("\n", start + 2**16)) >= 0:
        yield text[start:end].split("\n")
        start = end + 1
    yield text[start:].split("\n")


def last_lines(text: str) -> Iterator[str]:
    """The lines that are not blank, from the end."""
    end = len(text)
    while end > 0:
        start = text.rfind("\n", 0, end)
        if (line := text[start + 1 : end]).strip():
            yield line
        end = start


def _separator(last: list[str]) -> str:
    """Judged by the last rows, since titles above the table may hold any punctuation."""
    last = [_QUOTED.sub("x", line) for line in last]
    # A tab beside a comma or semicolon is only padding.
    last = [re.sub(r"(?<=[,;])\t++|(?<!\t)\t++(?=[,;])", "", line) if "\t" in line else line for line in last]
    # A footer is text that lacks the separator.
    for mark in "\t;,":
        start = next(
            (at for at, line in enumerate(last) if mark in line or not _PROSE.match(line)), len(last)
        )
        if sum(mark in line for line in last[start : start + 2]) == 2:
            return mark
    if len(last) > 2 and _PROSE.match(last[0]) and not any(mark in last[1] for mark in "\t;,"):
        return " "
    return next((mark for mark in "\t;," if last and mark in last[0]), " ")


def _without_footer(text: str, separator: str) -> tuple[str, str]:
    """The text without the lines of prose under the table, such as its source, and the first of them."""
    lines = list(islice(last_lines(text), _FOOTER_LINES + 2))
    if not any(map(_PROSE.match, lines[:_FOOTER_LINES])):
        return text, ""
    rows = [next(Table(line, separator).rows(), (0, [""]))[1] for line in lines]
    for count in range(len(lines) - 2, 0, -1):
        under = [(line, cells) for line, cells in zip(lines[:count], rows, strict=False) if any(cells)]
        width = len(rows[count]) if sum(map(bool, rows[count])) > 1 else 0
        if width and under and all(_is_footer(text, cells, width) for _, cells in under):
            line = under[-1][0]
            return text[: text.rindex(line)], line.strip(f" {separator}")
    return text, ""


def _is_footer(text: str, cells: list[str], width: int) -> bool:
    """Words that do not fill the table's width. A label would turn up again in the header or a row."""
    are_words = [parse_number(cell.replace(",", ".")) is None for cell in cells if cell]
    is_short = len(cells) != width or len(are_words) == 1
    is_prose = (is_short and 2 * sum(are_words) > len(are_words)) or bool(
        re.search(r"[^\W\d]:(?: |$)", cells[0])
    )
    return is_prose and text.count(cells[0]) == 1


def _count_titles(table: Table, top: list[list[str]]) -> int:
    is_title = _is_spaced_title if table.separator == " " else _is_title
    return next((at for at in range(len(top) - 1) if not is_title(table, *top[at:])), len(top) - 1)


def _is_title(table: Table, row: list[str], *below: list[str]) -> bool:
    """A title fills one cell, above rows that fill more."""
    filled = [cell for cell in row if cell]
    if len(filled) != 1:
        return False
    # `,a` above `a,1` is the header of a single column.
    heads_column = len(row) == len(below[-1]) == 2 and not row[0]
    is_wider_below = any(sum(map(bool, later)) > 1 for later in below)
    # A lone number may be a row whose zeros are blank, but not above a header.
    is_text = table.is_word(filled[0]) or any(map(table.is_word, below[0][1:]))
    return is_text and is_wider_below and not heads_column


def _is_spaced_title(table: Table, row: list[str], *below: list[str]) -> bool:
    """Where spaces separate, a title is words that do not span the table, or that stand above its header."""
    width = len(below[-1])
    spans = len(row) == width or len(row) == width - 1 > 1
    has_words = [any(map(table.is_word, later[1:])) for later in (below[0], below[-1])]
    above_header = has_words == [True, False] and len(below[0]) > len(row)
    return table.is_word(row[0]) and (not spans or above_header)
