"""Tables whose size the model tells: policies, Q-tables, features and vectors. Also successors."""

from itertools import islice
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.labels import counts_up, named, without_point
from mdpsym.formats.raw import Labelled, RawModel
from mdpsym.formats.tables.grid import Grid, read_grid
from mdpsym.formats.tables.table import Table
from mdpsym.formats.values import about, quoted
from mdpsym.model import Model, Names

# What stands above a column of states.
_CORNERS = {"", "state", "states", "s", "id", "index", "name", "idstate"}


def by_state(table: Table, states: Names, columns: Names | None = None) -> Labelled:
    """A row for each state, and a column for each of `columns` where those are known."""
    return _by_state(read_grid(table), states, columns)


def _by_state(grid: Grid, states: Names, columns: Names | None) -> Labelled:
    height, width = grid.cells.shape
    corner = grid.corner
    is_state = states.find(corner) is not None
    one_more = height == len(states) + 1
    header = (
        (not is_state and grid.has_words(grid.head))
        or (not is_state and grid.has_words([corner]) and (one_more or _name(grid.side, states)))
        or (not corner and all(grid.head) and all(grid.side) and (one_more or grid.has_words(grid.side)))
        or (one_more and (counts_up([corner, *grid.head]) or _name([corner, *grid.head], columns)))
    )
    left = grid.side if header else [corner, *grid.side]
    if columns is not None and width == len(columns) + 1 and not grid.has_words(left):
        return grid.split(header, _name(left, states) or counts_up(left))
    return grid.split(header, width > 1 and (grid.has_words(left) or (header and corner.lower() in _CORNERS)))


def vectors(table: Table, states: Names) -> Labelled:
    """A column for each vector, from a table with the states down its side or along its top."""
    grid = read_grid(table)
    if _runs_down(grid, states):
        return _by_state(grid, states, Names(1))
    height, width = grid.cells.shape
    left = [grid.corner, *grid.side]
    # A column too many is taken for labels only if it could be: names, or the numbers of steps.
    is_extra = width == len(states) + 1 and not any("." in cell for cell in left) and height > 1
    labels = grid.has_words(grid.side) or is_extra or (height > 1 and not grid.corner)
    top = [grid.corner, *grid.head][labels:]
    numbered = height > 1 and len(top) > 1 and (counts_up(top) or sorted(top) == sorted(states))
    header = grid.has_words(top) or (numbered and labels)
    if numbered and not header and len(top) > 2:
        raise InputError(
            f"{table.row(0)} could be a header or a vector. Remove it if it is a header; if not, write its "
            "numbers with a decimal point."
        )
    split = grid.split(header, labels)
    return Labelled(split.values.T, split.columns)


def _runs_down(grid: Grid, states: Names) -> bool:
    """Whether each row is a state: by the labels if there are any, and else by the shape."""
    for cells, down in ((grid.head, False), (grid.side, True)):
        if grid.has_words(cells) and _name(cells, states):
            return down
    width = len(grid.head) + 1
    if grid.corner.lower() in _CORNERS and (width == 2 or grid.has_words(grid.head)):
        return bool(grid.corner) or width != len(states) + 1
    return width <= 2 and width != len(states)


def by_pair(table: Table, model: Model, choices: bool) -> Any:
    """[state][action]; or rows of state, action and value; or, with `choices`, one action a state."""
    header = [cell.lower() for cell in _filled(table.first[1])]
    if len(header) == 3 and header[:2] == ["state", "action"]:
        return _long_form(table)
    if choices and (chosen := _choices(table, model)) is not None:
        return chosen
    return by_state(table, model.states, model.actions)


def successors(table: Table) -> RawModel:
    grid = read_grid(table)
    header = grid.has_words([grid.corner, *grid.head]) or not grid.corner
    split = grid.split(header, header and grid.corner.lower() in _CORNERS)
    if split.rows is not None and split.rows != list(Names(len(split.rows))):
        raise InputError("successors are numbers of rows. Number the rows in order from 0, or not at all.")
    return RawModel(split.values, actions=named(split.columns, "action") if split.columns else None)


def _choices(table: Table, model: Model) -> Labelled | None:
    """One action a state: in a column, in a row, or beside its state."""
    states, actions = model.states, model.actions
    rows = [_filled(cells) for _, cells in islice(table.rows(), 2)]
    if len(rows) == 1 and len(rows[0]) == len(states) > 1:
        return Labelled(rows[0])
    if max(map(len, rows)) > 2:
        return None
    rows = [_filled(cells) for _, cells in table.rows()]
    if [cell.lower() for cell in rows[0]] == ["action", "state"]:
        rows = [row[::-1] for row in rows]
    widths = set(map(len, rows[1:] or rows))
    is_action = [actions.locate(without_point(row[-1])) is not None for row in rows]
    if widths == {1} and len(rows[0]) == 1:
        has_header = len(rows) == len(states) + 1 and (not is_action[0] or rows[0] == ["0"])
        return Labelled([without_point(row[0]) for row in rows[has_header:]])
    has_header = len(rows[0]) == 1 or (table.is_word(rows[0][0]) and states.find(rows[0][0]) is None)
    body = rows[has_header:]
    if not widths <= {1, 2} or not body or (has_header and len(rows[0]) == 2 and _name(rows[0], actions)):
        return None
    left = [row[0] for row in body]
    # Two columns of probabilities cannot name more than two states.
    is_keyed = _name(left, states) or counts_up(left)
    if not (is_keyed and len(set(left)) == len(left)) and not any(table.is_word(row[-1]) for row in body):
        return None
    if len(actions) == 1 and not any(is_action[has_header:]):
        return None
    return Labelled([without_point(row[1]) if len(row) > 1 else None for row in body], left)


def _long_form(table: Table) -> dict[str, dict[str, float]]:
    entries: dict[str, dict[str, float]] = {}
    offset = next(at for at, cell in enumerate(table.first[1]) if cell)
    for end, cells in table.rows(table.first[0]):
        with about(table.line(end)):
            if len(row := _filled(cells[offset:])) != 3:
                raise InputError("it needs a state, an action and a number. Give those three.")
            if row[1] in entries.setdefault(row[0], {}):
                raise InputError(f"the action {quoted(row[1])} is repeated for this state. Give it once.")
            entries[row[0]][row[1]] = table.number(row[2])
    return entries


def _filled(cells: list[str]) -> list[str]:
    """Without the blank cells at either end."""
    filled = [at for at, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _name(cells: list[str], names: Names | None) -> bool:
    """Whether each cell is one of the names."""
    return names is not None and bool(cells) and all(names.locate(cell) is not None for cell in cells)
