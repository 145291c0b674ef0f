"""A table as a matrix [state][next], with or without labels."""

import re

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.formats.labels import counts_up, named, positions, require_distinct, respelt
from mdpsym.formats.raw import RawModel
from mdpsym.formats.tables.grid import Grid, read_grid
from mdpsym.formats.tables.table import Table
from mdpsym.formats.validation.rows import sum_to_one
from mdpsym.formats.values import quoted, shape_text
from mdpsym.limits import require_memory
from mdpsym.linalg.matrices import row_sums

_TOTALS = {"total", "totals", "sum", "all", "grand total"}


def read_matrix(table: Table) -> RawModel:
    grid = read_grid(table)
    labelled = grid.split(*_layout(grid))
    values, rows, columns = labelled.values, labelled.rows, labelled.columns
    if rows and columns and rows[0] not in columns and np.isnan(values[0]).all():
        values, rows = values[1:], rows[1:]  # pandas prints the name of the index on a row of its own.
    if values.size and np.isnan(values.min()):
        values[np.isnan(values)] = 0
    for kind, labels in (("row", rows), ("column", columns)):
        if labels is not None and "" in labels:
            raise InputError(f"{kind} {labels.index('') + 1:,} of the matrix has no label. Give it one.")
        require_distinct(labels or [], f"{kind} label")
    notes = []
    if rows and columns and values.size:
        if _is_total(values, columns):
            notes.append(Note("totals", f"Left out the column {quoted(columns[-1])}, which sums the others."))
            values, columns = values[:, :-1], columns[:-1]
        if _is_total(values.T, rows) and rows[-1] not in columns:
            notes.append(Note("totals", f"Left out the row {quoted(rows[-1])}, which sums the others."))
            values, rows = values[:-1], rows[:-1]
        columns = respelt(columns, rows)
        if set(rows) & set(columns):
            return _matched(values, rows, columns, notes)
        notes.append(
            Note("matched-by-position", "Rows and columns share no label, so were matched in order.")
        )
    if not values.size:
        raise InputError(
            f"{table.row(0)}: no rows of numbers follow {quoted(grid.corner)}. Give a matrix or a list."
        )
    if values.shape[0] != values.shape[1]:
        raise InputError(
            f"its numbers have the shape {shape_text(values.shape)}, which is not square. Give a row and a "
            "column for each state, or a header such as state,next,probability."
        )
    labels = rows or columns
    return RawModel(values, named(labels, "state") if labels else None, notes=notes)


def _layout(grid: Grid) -> tuple[bool, bool]:
    """Whether the first row is a header, and whether the first column holds labels."""
    height, width = grid.cells.shape
    corner, head, side = grid.corner, grid.head, grid.side
    top, left = [corner, *head], [corner, *side]
    shared = (set(head) & set(side)) - {""}
    if grid.has_words([corner]) or (not corner and grid.has_words(head + side)):
        if corner and height == width + 1 and not shared and not grid.has_words(side):
            return True, False
        if corner and width == height + 1 and not grid.has_words(head) and not shared:
            return False, True
        # A word in the first cell of bare probabilities is a slip, and not a corner.
        is_slip = not grid.has_words(head + side) and set(head) != set(side) and not _are_whole(head + side)
        return not is_slip, not is_slip
    if any(map(grid.table.is_word, shared)) or _numbers_are_labels(grid):
        return True, True
    if height == width + 1 and (grid.has_words(top) or counts_up(top)):
        return True, False
    return False, width == height + 1 and (grid.has_words(left) or counts_up(left))


def _numbers_are_labels(grid: Grid) -> bool:
    """A symmetric matrix also has the same numbers along its top and its side, so the sums decide."""
    head, side = set(grid.head), set(grid.side)
    if not side or "" in head | side or len(head) < len(grid.head) or len(side) < len(grid.side):
        return False
    if head != side:
        whole = _are_whole(grid.head + grid.side)
        return (
            not grid.corner
            and whole
            and len(head) > 1
            and not _is_stochastic(grid.split(False, False).values)
        )
    if not grid.corner and "0" in head:
        return True
    if _is_stochastic(grid.split(False, False).values):
        return False
    if _is_stochastic(grid.inner) or _is_stochastic(grid.inner.T):
        return True
    zero_diagonal = np.isnan(grid.inner.diagonal()).all()
    if (
        (counts_up(grid.head) and len(head) > 2)
        if grid.corner
        else (zero_diagonal and not counts_up(grid.head))
    ):
        raise InputError(
            "its first row and column could be labels or entries. Put a word such as `from` in the corner "
            "if they are labels; if they are not, add a row and a column of names."
        )
    return not grid.corner


def _are_whole(cells: list[str]) -> bool:
    return all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in cells)


def _is_stochastic(values: Floats) -> bool:
    return sum_to_one(row_sums(np.nan_to_num(values)))


def _is_total(values: Floats, labels: list[str]) -> bool:
    with np.errstate(all="ignore"):
        return labels[-1].lower() in _TOTALS and np.allclose(values[:, :-1].sum(axis=1), values[:, -1], 2e-3)


def _matched(values: Floats, rows: list[str], columns: list[str], notes: list[Note]) -> RawModel:
    """Rows give the order of the states, and columns are matched to them by label."""
    if rows == columns:
        return RawModel(values, named(rows, "state"), notes=notes)
    with_row, with_column = set(rows), set(columns)
    rowless = [label for label in columns if label not in with_row]
    lookalikes = {_loosely(label): label for label in rows if label not in with_column}
    for label in rowless:
        if (row := lookalikes.get(_loosely(label))) is not None:
            raise InputError(
                f"the column {quoted(label)} and the row {quoted(row)} differ. Spell them alike."
            )
    states = named(rows + rowless, "state")
    require_memory(8 * len(states) ** 2, "The matrix")
    matrix = np.zeros((len(states), len(states)))
    matrix[: len(rows), positions(columns, states, "state")] = values
    if rowless:
        which = states.listing(range(len(rows), len(states)))
        notes.append(
            Note("column-without-row", f"These states have a column but no row, so no action: {which}.")
        )
    if columnless := [index for index, label in enumerate(rows) if label not in with_column]:
        which = states.listing(columnless)
        notes.append(
            Note("row-without-column", f"These states have no column, so are never entered: {which}.")
        )
    return RawModel(matrix, states, notes=notes)


def _loosely(label: str) -> str:
    """A label without what a slip, or R's rules for column names, would change."""
    return re.sub(r"^x(?=\d)|\.0$|[\W_]", "", label.casefold())
