"""The layouts that a table's cells allow: with or without a header, and a column of labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mdpsym.formats.labels import without_point
from mdpsym.formats.raw import Labelled
from mdpsym.formats.tables.grid import Grid
from mdpsym.formats.vocabulary import COLUMNS

# What stands above row numbers.
INDEX_NAMES = {"", "id", "index", "name", "idstate", "unnamed: 0"}
_WHOLE = re.compile(r"-?[0-9]+")


@dataclass(frozen=True, eq=False)
class Layout:
    grid: Grid
    header: bool = False
    # The column of labels, and the columns that are left out.
    label: int | None = None
    skipped: tuple[int, ...] = ()

    @property
    def corner(self) -> str:
        return self.grid.top[self.label or 0]

    @cached_property
    def head(self) -> list[str]:
        """The first row's cells above the entries."""
        top = list(self.grid.top)
        for at in sorted(self.skipped if self.label is None else (*self.skipped, self.label), reverse=True):
            del top[at]
        return top

    @property
    def side(self) -> list[str]:
        """The labels, or else the first column."""
        return self.grid.column(self.label or 0, self.header)

    def without_remarks(self, kept: Sequence[str] = ()) -> "Layout":
        """Without the columns of words beside the labels, but for those under one of the `kept` names."""
        remarks = [at for at in _worded(self.grid) if at != self.label and self.grid.top[at] not in kept]
        return replace(self, skipped=(*self.skipped, *remarks))

    def split(self) -> Labelled:
        return self.grid.split(self.header, self.label, self.skipped)


def layouts(grid: Grid) -> list[Layout]:
    """Those with more labels come first."""
    found = []
    has_body, is_wide = bool(grid.texts[0]), len(grid.top) > 1
    for label in _label_columns(grid) if has_body and is_wide else ():
        is_numbered = label > 0 and grid.top[0].lower() in INDEX_NAMES and are_numbering(grid.texts[0])
        layout = Layout(grid, True, label, (0,) if is_numbered else ())
        head, side = layout.head, layout.side
        if head and _could_be_labels(grid, head, side) and _could_be_labels(grid, side, head):
            found.append(layout)
    if has_body and _could_be_labels(grid, grid.top):
        found.append(Layout(grid, header=True))
    if is_wide and _could_be_labels(grid, grid.column(0, header=False)):
        found.append(Layout(grid, label=0))
    return [*found, Layout(grid)]


def are_numbering(cells: Sequence[str]) -> bool:
    """Whether the cells are distinct whole numbers, as numbers that serve as labels are."""
    return all(_WHOLE.fullmatch(without_point(cell)) for cell in cells) and len(set(cells)) == len(cells)


def _label_columns(grid: Grid) -> list[int]:
    """The likeliest column of labels, and the first column."""
    top, first, worded = grid.top, grid.texts[0], _worded(grid)
    sharing = [at for at in worded if set(grid.texts[at]) & set(top)]
    # A state or an action may be called `from` or `S` too, but then has entries below it.
    headed = [at for at in grid.texts if COLUMNS.key(top[at]) == "state" and top[at] not in first]
    headed = [at for at in headed if at in worded or are_numbering(grid.texts[at])]
    headed = [at for at in headed if len(top[at]) > 1 or at in worded or 0 not in worded]
    likeliest = [*sharing, *headed, *([] if set(first) <= set(top) else worded), 0][0]
    return list(dict.fromkeys([likeliest, 0]))


def _worded(grid: Grid) -> list[int]:
    """The columns that hold mostly words below the top row."""
    filled = {at: list(filter(None, cells[:100])) for at, cells in grid.texts.items()}
    return [at for at, cells in filled.items() if 2 * sum(map(grid.table.is_name, cells)) > len(cells)]


def _could_be_labels(grid: Grid, cells: list[str], across: Sequence[str] = ()) -> bool:
    """Mostly words, or distinct numbers that are whole or found `across` the table too."""
    if not grid.table.has_words(cells):
        are_mirrored = len(cells) == len(across) and "" not in cells and sorted(cells) == sorted(set(across))
        return are_mirrored or are_numbering(cells)
    numbers = [cell for cell in cells[:100] if cell and not grid.table.is_name(cell) and cell not in across]
    return are_numbering(numbers) or 2 * len(numbers) < len(cells[:100])
