"""A table of numbers whose first row and first column may turn out to be labels."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError
from mdpsym.formats.labels import counts_up
from mdpsym.formats.raw import Labelled
from mdpsym.formats.tables.table import Table
from mdpsym.limits import require_memory


@dataclass(frozen=True, eq=False)
class Grid:
    """The first row and column as text, and the other `cells` as numbers, with NaN for a blank."""

    table: Table
    corner: str
    head: list[str]
    side: list[str]
    # Its first row and column are filled in by `split`, so that a large matrix is never copied.
    cells: Floats

    @property
    def inner(self) -> Floats:
        return self.cells[1:, 1:]

    def has_words(self, cells: list[str]) -> bool:
        return any(map(self.table.is_word, cells))

    def split(self, header: bool, labels: bool) -> Labelled:
        """The numbers, taking the first row as a `header` and the first column as `labels`, or not."""
        table, skip = self.table, int(labels)
        top, left = [self.corner, *self.head][skip:], [self.corner, *self.side][header:]
        if not header:
            self.cells[0, skip:] = table.numbers(top, lambda at: f"{table.row(0)}, column {at + 1 + skip}")
        if not labels:
            self.cells[1:, 0] = table.numbers(self.side, lambda at: f"{table.row(at + 1)}, column 1")
        return Labelled(self.cells[int(header) :, skip:], left if labels else None, top if header else None)


def read_grid(table: Table) -> Grid:
    return _at_once(table) or _cell_by_cell(table)


def _at_once(table: Table) -> Grid | None:
    """The grid, if the rows below the first hold nothing but labels and plain numbers."""
    start, top = table.first
    side: list[str] = []

    def keep(cell: str) -> float:
        side.append(cell.strip())
        return 0

    # A row of zeros leaves room for the first.
    room = table.separator.join("0" * len(next(table.rows(start), (0, top))[1]))
    cells = table.load(chain([room], table.lines(start)), ndmin=2, converters={0: keep})
    del side[:1]
    if cells is None or np.isnan(cells.min()) or not any(side) or any(cell[:1] == '"' for cell in side):
        return None
    if len(top) == cells.shape[1] - 1 and _is_header(table, top, side):
        top = ["", *top]
    return Grid(table, top[0], top[1:], side, cells) if len(top) == cells.shape[1] else None


def _is_header(table: Table, row: list[str], side: list[str]) -> bool:
    """Whether a first row that is one cell short lacks only its corner, as R writes it."""
    return any(map(table.is_word, row)) or set(row) == set(side) or counts_up(row)


def _cell_by_cell(table: Table) -> Grid:
    ends, rows = map(list, zip(*table.rows(), strict=True))
    margin = min(next(index for index, cell in enumerate(row) if cell) for row in rows)
    width = max(len(row) - next(index for index, cell in enumerate(reversed(row)) if cell) for row in rows)
    require_memory(24 * len(rows) * width, "The table")
    # A blank outer column is a margin, unless the table is one where blanks stand for zeros.
    has_gaps = any(not all(row[margin:width]) for row in rows)
    if has_gaps and not any(map(table.is_word, rows[0] + [row[margin] for row in rows if len(row) > margin])):
        spelt = max(map(len, rows))
        if len(rows) >= spelt or rows[0][margin]:
            margin, width = 0, max(width, min(spelt, len(rows)))
    top, body = rows[0][margin:width], [row[margin:width] for row in rows[1:]]
    width -= margin
    side = [row[0] for row in body]
    while top and not top[-1]:
        top.pop()
    if (
        body
        and all(len(row) == width == len(top) + 1 for row in body)
        and top[0]
        and len(rows[0]) < len(rows[1])
    ):
        top = ["", *top] if _is_header(table, top, side) else top
    cells = np.full((len(rows), width), np.nan)
    for end, row, values in zip(ends[1:], body, cells[1:, 1:], strict=True):
        if table.separator == " " and 1 < len(row) < width:
            raise InputError(
                f"{table.line(end)}: it has {len(row):,} cells, not {width:,}. Fill in the rest."
            )
        values[: len(row) - 1] = table.numbers(
            row[1:], lambda at, end=end: f"{table.line(end)}, column {margin + at + 2}"
        )
    top += [""] * (width - len(top))
    return Grid(table, top[0], top[1:], side, cells)
