"""The readings of a table whose size the model tells: a policy, Q-table, features, kernel or vectors."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.labels import counts_up, without_point
from mdpsym.formats.raw import Labelled
from mdpsym.formats.readings import Reading
from mdpsym.formats.tables.grid import INDEX_NAMES, Grid, are_numbering, read_grid
from mdpsym.formats.tables.table import Table
from mdpsym.formats.values import about, quoted
from mdpsym.formats.vocabulary import COLUMNS
from mdpsym.model import Model, Names

_AS_ENTRIES = "write the numbers with a decimal point if every cell is an entry"


@dataclass(frozen=True)
class _Layout:
    """Whether a table has a header, and which of its columns holds the labels."""

    header: bool
    label: int | None
    # The columns of row numbers before the labels.
    skipped: tuple[int, ...] = ()
    rank: int = 0

    @property
    def remedy(self) -> str:
        if self.label is not None:
            return "add a header that begins with `state` if the first column names the states"
        return "remove the first row if it is a header" if self.header else _AS_ENTRIES

    def reading(self, grid: Grid) -> Reading[Any]:
        return Reading(partial(grid.split, self.header, self.label, self.skipped), self.remedy, self.rank)


def by_state(table: Table, states: Names, numbered: bool = False) -> list[Reading[Any]]:
    """A row for each state. Only if `numbered` may a first column of numbers, with no header, be labels."""
    grid = read_grid(table)
    return [layout.reading(grid) for layout in _layouts(grid, states, numbered)]


def vectors(table: Table, states: Names) -> list[Reading[Any]]:
    """A column for each vector, from a table with the states down its side or along its top."""
    grid, down, across = read_grid(table), [], []
    # Whole numbers that count the columns above decimals are a header.
    is_counted = counts_up(grid.top) and any("." in cell for cell in grid.texts[0])
    for layout in _layouts(grid, states, numbered=True):
        width = len(grid.top) - len(layout.skipped) - (layout.label is not None)
        is_stated = layout.header and layout.label is not None and layout.label == grid.state_column
        # Several vectors are one a row, unless labels say otherwise.
        if width == 1 or layout.header or (layout.label is not None and table.has_words(grid.top[:1])):
            down.append(replace(layout, rank=layout.rank + (width > 1 and not is_stated)).reading(grid))
        if not is_stated:
            reading = layout.reading(grid)
            rank = layout.rank + 2 * (width != len(states)) + (is_counted and not layout.header)
            across.append(Reading(partial(_transposed, reading), _remedy_across(layout), rank))
    is_down = len(grid.top) <= 2 and len(grid.top) != len(states)
    return down + across if is_down or grid.state_column is not None else across + down


def _transposed(reading: Reading[Labelled]) -> Labelled:
    table = reading.read()
    return Labelled(table.values.T, table.columns)


def _remedy_across(layout: _Layout) -> str:
    return "remove the first row if it is a header" if layout.header else _AS_ENTRIES


def by_pair(table: Table, model: Model, choices: bool) -> list[Reading[Any]]:
    """[state][action]; or rows of state, action and value; or, with `choices`, one action a state."""
    readings = _long_forms(table)
    grid = read_grid(table)
    if choices and not grid.texts[0] and len(grid.top) == len(model.states) > 1:
        return [Reading(lambda: Labelled(list(map(without_point, grid.top))), "")]
    for layout in _layouts(grid, model.states, numbered=True):
        left = [at for at in range(min(len(grid.top), 20)) if at not in (layout.label, *layout.skipped)]
        name = grid.top[left[0]] if layout.header and left else "0"
        is_column = len(left) == 1 and left[0] in grid.texts
        if choices and is_column and (name == "0" or model.actions.find(name) is None):
            readings.append(Reading(partial(_choices, grid, layout, left[0]), layout.remedy, layout.rank))
            if len(model.actions) > 1:
                continue
        readings.append(layout.reading(grid))
    return readings


def _layouts(grid: Grid, states: Names, numbered: bool) -> list[_Layout]:
    """Each header and column of labels that the cells allow, the likeliest first."""
    table, (corner, *head) = grid.table, grid.top
    is_headed = table.has_words(head) or not corner or (table.is_word(corner) and states.find(corner) is None)
    layouts = [
        layout
        for header in (is_headed, not is_headed)
        for layout in _with_labels(grid, header, numbered)
        if not header or (grid.texts[0] and _could_head(grid, layout))
    ]
    # A column of remarks holds nothing that could count.
    remarks = [at for at in grid.remarks if COLUMNS.key(grid.top[at]) != "action"]
    for layout in [layout for layout in layouts if layout.header and layout.label is not None]:
        if skipped := tuple(at for at in remarks if at != layout.label):
            layouts.append(replace(layout, skipped=layout.skipped + skipped, rank=layout.rank + 1))
    return layouts or [_Layout(False, None)]


def _with_labels(grid: Grid, header: bool, numbered: bool) -> list[_Layout]:
    """The layouts with or without a header: labels are headed `state`, or are words, or number the rows."""
    left, bare = grid.column(0, header), _Layout(header, None)
    first, unlikely = _Layout(header, 0), replace(bare, rank=1)
    is_index = header and grid.has_index
    if len(grid.top) == 1:
        return [bare]
    if header and (stated := grid.state_column) is not None:
        # An action may be called `s`, for south.
        skipped = (0,) if stated and is_index else ()
        return [_Layout(header, stated, skipped), unlikely, replace(first, rank=1)]
    if all(left) and (is_index or grid.table.has_words(left)):
        has_second = is_index and len(grid.top) > 2 and grid.table.has_words(grid.texts[1])
        return [_Layout(header, 1, (0,)) if has_second else first, unlikely]
    if not (numbered and are_numbering(left)):
        return [bare]
    # Labels seldom have a decimal point, or come alone.
    first = replace(first, rank=len(left) < 2 or "." in left[0])
    return [first, bare] if len(left) > 2 and counts_up(left) else [bare, first]


def _could_head(grid: Grid, layout: _Layout) -> bool:
    """Words can head a table. Numbers can if they number its columns, with no number above the labels."""
    top = [cell for at, cell in enumerate(grid.top[:1000]) if at not in (layout.label, *layout.skipped)]
    if grid.table.has_words(top):
        return True
    if layout.label is None:
        return (
            are_numbering(top)
            and "." not in top[0]
            and (len(top) > 2 or top in (["0"], ["0", "1"], ["1", "2"]))
        )
    corner = grid.top[layout.label]
    is_listed = len(top) > 1 or top == ["0"] or layout.label == grid.state_column
    return are_numbering(top) and is_listed and (not corner or grid.table.is_word(corner))


def _choices(grid: Grid, layout: _Layout, at: int) -> Labelled:
    cells = [without_point(cell) or None for cell in grid.column(at, layout.header)]
    return Labelled(cells, None if layout.label is None else grid.column(layout.label, layout.header))


def _long_forms(table: Table) -> list[Reading[Any]]:
    """Rows of state, action and a number, which is headed as one or is in the only other column."""
    header = table.first[1]
    found = COLUMNS.find(header[:20])
    if not {"state", "action"} <= found.keys():
        return []
    state, action = found["state"][0], found["action"][0]
    others = [
        at for at, cell in enumerate(header) if at not in (state, action) and cell.lower() not in INDEX_NAMES
    ]
    numbers = others if len(others) == 1 else found.get("probability", []) + found.get("value", [])
    return [
        Reading(partial(_long_form, table, state, action, at), "keep one column of numbers") for at in numbers
    ]


def _long_form(table: Table, state: int, action: int, value: int) -> dict[str, dict[str, float]]:
    entries: dict[str, dict[str, float]] = {}
    for end, cells in table.rows(table.first[0]):
        with about(table.line(end)):
            if len(cells) <= max(state, action, value) or not (
                cells[state] and cells[action] and cells[value]
            ):
                raise InputError("it needs a state, an action and a number. Give those three.")
            if cells[action] in (row := entries.setdefault(cells[state], {})):
                raise InputError(
                    f"the action {quoted(cells[action])} is repeated for this state. Give it once."
                )
            row[cells[action]] = table.number(cells[value])
    return entries
