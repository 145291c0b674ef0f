"""A table as a matrix [state][next]: which of its rows and columns are labels."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.formats.labels import counts_up, listing
from mdpsym.formats.raw import RawModel
from mdpsym.formats.readings import Reading, only_reading
from mdpsym.formats.tables.grid import INDEX_NAMES, Grid, are_numbering, read_grid
from mdpsym.formats.tables.square import square_matrix
from mdpsym.formats.tables.table import Table
from mdpsym.formats.validation.rows import sums_fit
from mdpsym.formats.values import quoted
from mdpsym.linalg.matrices import row_sums
from mdpsym.options import Options

_REMEDIES = {
    (True, True): "put a word such as `from` in the corner if its first row and column are labels",
    (True, False): "add a column of the same labels if its first row is a header",
    (False, True): "add a header of the same labels if its first column holds labels",
    (False, False): "add a header and a column of names if every cell is an entry",
}


def read_matrix(table: Table, options: Options) -> RawModel:
    """A layout whose sums fit comes first. Counts have no telling sums, and then the look decides."""
    grid = read_grid(table)
    readings = []
    layouts = list(_layouts(grid))
    for header, label, rank in layouts:
        reading = Reading(cache(partial(_read, grid, header, label)), _REMEDIES[header, label is not None])
        if len(layouts) == 1:
            return reading.read()
        if rank is not None:
            readings.append(replace(reading, rank=rank))
        readings.append(reading.then(partial(_with_fitting_sums, options=options)))
    return only_reading(readings, lambda one, other: np.array_equal(one.transitions, other.transitions))


def _layouts(grid: Grid) -> Iterator[tuple[bool, int | None, int | None]]:
    """Whether there is a header, which column holds labels, and the rank of that where no sums fit.

    A layout without a rank is believed only for its sums. The likeliest comes first.
    """
    table, (corner, *head), side = grid.table, grid.top, grid.texts[0]
    label = _label_column(grid)
    if (
        head
        and side
        and _could_be_labels(table, head, side)
        and (label or _could_be_labels(table, side, head))
    ):
        if not corner or table.is_word(corner) or table.has_words(head) or _is_bordered(grid):
            yield True, label, 1
        elif len(head) > 1:
            yield True, label, None
    # A word above or before a run of numbers is far more likely a corner than a state.
    if side and _could_be_labels(table, grid.top, []) and not _is_one_hot(grid):
        yield True, None, 1 if table.has_words(head or [corner]) or counts_up(grid.top) else None
    if head and _could_be_labels(table, [corner, *side], []):
        yield False, 0, 1 if table.has_words(side or [corner]) or counts_up([corner, *side]) else None
    # A blank corner is a zero only where other zeros are blank too.
    has_blanks = "0" not in head and (np.isnan(grid.cells[1:]).any() or "" in grid.texts.get(1, []))
    yield False, None, 1 if corner or has_blanks else None


def _label_column(grid: Grid) -> int:
    """The column that holds the header's words, or is headed `state`, or holds words, or else the first."""
    worded = [at for at, column in grid.texts.items() if any(map(grid.table.is_name, column))]
    sharing = [at for at in worded if set(grid.texts[at]) & set(grid.top)]
    stated = [] if grid.state_column is None else [grid.state_column]
    numbered = [0] if counts_up(grid.top[1:]) or set(grid.texts[0]) <= set(grid.top) else []
    return next(chain(sharing, stated, numbered, grid.remarks), 0)


def _is_bordered(grid: Grid) -> bool:
    """Whether the same numbers run along the top and the side, for a better reason than symmetry."""
    head, inner = grid.top[1:], grid.cells[1:, 1:]
    if len(head) < 2 or set(head) != set(grid.texts[0]):
        return False
    grid.split(True, 0)
    return (counts_up(head) and len(head) > 2) or not np.array_equal(inner, inner.T, equal_nan=True)


def _could_be_labels(table: Table, cells: list[str], across: list[str]) -> bool:
    """Mostly words, or distinct numbers that are whole or found `across` the table too."""
    if not table.has_words(cells):
        return are_numbering(cells) or (len(set(cells)) == len(cells) and set(cells) == set(across) - {""})
    numbers = [cell for cell in cells if cell and not table.is_name(cell) and cell not in across]
    return are_numbering(numbers) or 2 * len(numbers) < len(cells)


def _is_one_hot(grid: Grid) -> bool:
    """Zeros and ones in two columns are a policy, even where the first row reads `0,1`."""
    return len(grid.top) == 2 and {*grid.top, *grid.texts[0], *grid.texts[1]} == {"0", "1"}


def _read(grid: Grid, header: bool, label: int | None) -> RawModel:
    """Beside labels on both axes, row numbers and columns of remarks are left out."""
    skipped = []
    if header and label is not None:
        skipped = [at for at in grid.remarks if at != label and grid.top[at] not in grid.texts[label]]
        if label and grid.has_index and are_numbering(grid.texts[0]):
            skipped.append(0)
    labelled = grid.split(header, label, skipped)
    if not labelled.values.size:
        raise InputError(f"{grid.table.row(0)}: it holds no rows of numbers. Give a matrix or a list.")
    raw = square_matrix(labelled, has_corner=label is not None and bool(grid.top[label]))
    if not header and label is None:
        _require_no_stray_labels(raw.transitions, grid)
    if names := [grid.top[at] for at in skipped if grid.top[at].lower() not in INDEX_NAMES]:
        if any(note.code == "matched-by-position" for note in raw.notes):
            raise InputError(f"the column {quoted(names[0])} holds words. Keep one column of labels.")
        return replace(
            raw, notes=[*raw.notes, Note("unused-columns", f"Left out these columns: {listing(names)}.")]
        )
    return raw


def _require_no_stray_labels(values: Floats, grid: Grid) -> None:
    """Rescaling would make a state of numbers that only label the probabilities beside them."""
    for kind, cells, rest in (
        ("row", grid.top, values[1:]),
        ("column", grid.column(0, False), values[:, 1:]),
    ):
        fits_without = are_numbering(cells) and sums_fit(rest.sum(axis=1), {}) and (rest % 1).any()
        if fits_without and not sums_fit(values.sum(axis=1), {}):
            raise InputError(
                f"its first {kind} looks like labels, but the rest is not square. Give a header and a column "
                "of labels, with a word such as `from` in the corner."
            )


def _with_fitting_sums(raw: RawModel, options: Options) -> RawModel:
    if not any(sums_fit(row_sums(matrix), options) for matrix in (raw.transitions, raw.transitions.T)):
        raise InputError(
            "it is no matrix of probabilities, with or without labels. Give it a header and a column of "
            "the same labels, with a word such as `from` in the corner."
        )
    return raw
