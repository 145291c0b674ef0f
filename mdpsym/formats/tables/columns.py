"""The named columns of a long table, read in one pass."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, count, islice
from typing import Any

import numpy as np

from mdpsym.arrays import Floats, Ints, Mask
from mdpsym.errors import InputError
from mdpsym.formats.records import flag
from mdpsym.formats.tables.table import Table, last_lines, splitting
from mdpsym.formats.validation.listed import run_starts
from mdpsym.formats.values import about, quoted

# Few enough rows to stay in the processor's cache, and to die before the garbage collector looks at them.
_BATCH = 512
# Beyond this, texts of a fixed width waste too much memory.
_LONGEST_TEXT = 60

# Each cell's code, and the text of each code.
Coded = tuple[Ints, list[str]]
Found = tuple[dict[str, Any], list[Coded]]


@dataclass(frozen=True, eq=False)
class Columns:
    """A column of numbers holds its values. Any other holds codes: positions in its list of `texts`."""

    table: Table
    values: dict[str, Any]
    texts: dict[str, list[str]]

    def place(self, row: Any, name: str | None = None) -> str:
        line = self.table.row(int(row) + 1)
        return line if name is None else f"{line}, {name}"

    def blank(self, name: str) -> Mask:
        if name not in self.texts:
            return np.asarray(np.isnan(self.values[name]))
        return np.asarray(self.decode(name, lambda text: not text), dtype=bool)

    def require(self, name: str, needed: Any = True) -> None:
        for row in np.flatnonzero(self.blank(name) & needed)[:1]:
            raise InputError(f"{self.place(row)}: the {name} is blank. Fill it in.")

    def flags(self, name: str) -> Mask | None:
        return self.decode(name, flag).astype(bool) if name in self.values else None

    def numbers(self, name: str) -> Floats | None:
        """Blanks are zeros."""
        return np.where(self.blank(name), 0, self.values[name]) if name in self.values else None

    def decode(self, name: str, convert: Callable[[str], Any]) -> Any:
        converted: list[Any] = []
        try:
            converted.extend(map(convert, self.texts[name]))
        except InputError:
            with about(self.place(np.argmax(self.values[name] == len(converted)), name)):
                raise
        return np.array(converted)[self.values[name]]


def read_columns(
    table: Table, where: dict[str, int], numeric: Collection[str], unnamed: Collection[int]
) -> Columns:
    """The columns at the positions in `where`. `state` and `next` share their codes, given row by row."""
    numbers = {name: at for name, at in where.items() if name in numeric}
    groups = [("state", "next"), *((name,) for name in where if name not in {*numeric, "state", "next"})]
    places = [[where[name] for name in group] for group in groups]
    found = None if unnamed else _at_once(table, numbers, places)
    values, coded = found or _in_batches(table, numbers, places, unnamed)
    texts = {}
    for group, (codes, seen) in zip(groups, coded, strict=True):
        trimmed = list(map(str.strip, seen))
        for index, name in enumerate(group):
            values[name], texts[name] = codes[index :: len(group)], trimmed
    return Columns(table, values, texts)


def _at_once(table: Table, numbers: dict[str, int], places: list[list[int]]) -> Found | None:
    """All rows in one call of NumPy, which holds texts in a fixed width. None if the rows are not plain."""
    start, header = table.first
    sample = [cells for _, cells in islice(table.rows(start), 50)]
    # Numbers used as labels are often longest at the end.
    sample += [cells for _, cells in Table(next(last_lines(table.text)), table.separator).rows()]
    if len(sample) < 2 or any(len(cells) != len(header) for cells in sample):
        return None
    kinds = ["f8" if at in numbers.values() else "S1" for at in range(len(header))]
    for group in places:
        longest = max(len(cells[at]) for cells in sample for at in group)
        if longest > _LONGEST_TEXT:
            return None
        for at in group:
            kinds[at] = f"S{8 * (1 + (longest + 1) // 8)}"
    rows = table.load(table.lines(start), dtype=",".join(kinds), ndmin=1)
    if rows is None:
        return None
    values = {name: rows[f"f{at}"].copy() for name, at in numbers.items()}
    coded = [_factorized(np.column_stack([rows[f"f{at}"] for at in group]).ravel()) for group in places]
    if None in coded or any(np.isnan(column).any() for column in values.values()):
        return None
    complete = [part for part in coded if part is not None]
    # A blank state may be a blank row, and a quote is left where a space came before it.
    is_plain = all(map(str.strip, complete[0][1])) and not any('"' in "".join(seen) for _, seen in complete)
    return (values, complete) if is_plain else None


def _factorized(cells: Any) -> Coded | None:
    """Codes for fixed-width texts, in order of first appearance. None if one may have been cut short."""
    if cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any():
        return None
    words = cells.view(np.uint64).reshape(len(cells), -1).T
    keys = reduce(lambda key, word: key * np.uint64(0x9E3779B97F4A7C15) + word, words)
    order = np.argsort(keys)
    starts = run_starts(keys[order])
    first = np.minimum.reduceat(order, starts)
    appearance = np.argsort(first)
    codes, rank = np.empty_like(order), np.empty_like(appearance)
    rank[appearance] = np.arange(len(rank))
    codes[order] = np.repeat(rank, np.diff(starts, append=len(order)))
    distinct = cells[first[appearance]]
    if len(words) > 1 and (distinct[codes] != cells).any():
        return None  # Two texts had the same key.
    return codes, b"\0".join(distinct.tolist()).decode("latin-1").split("\0")


def _in_batches(
    table: Table, numbers: dict[str, int], places: list[list[int]], unnamed: Collection[int]
) -> Found:
    width, before = len(table.first[1]), 0
    values: dict[str, list[Floats]] = {name: [] for name in numbers}
    coded: list[tuple[list[Ints], dict[str, int]]] = [([], defaultdict(count().__next__)) for _ in places]
    for cells in _batches(table, width, places[0][0]):
        for name, at in numbers.items():
            column = cells[at::width]
            values[name].append(
                table.numbers(column, lambda i, n=name, b=before: f"{table.row(b + i + 1)}, {n}")
            )
        for group, (parts, codes) in zip(places, coded, strict=True):
            texts = [""] * (len(cells) // width * len(group))
            for index, at in enumerate(group):
                texts[index :: len(group)] = cells[at::width]
            parts.append(np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts)))
        for at in unnamed:
            for row, cell in enumerate(cells[at::width]):
                if cell.strip():
                    raise _stray(table, before + row, cell)
        before += len(cells) // width
    if not before:
        raise InputError("it has a header but no rows. Add them.")
    joined = {name: np.concatenate(parts) for name, parts in values.items()}
    return joined, [(np.concatenate(parts), list(codes)) for parts, codes in coded]


def _batches(table: Table, width: int, key: int) -> Iterator[list[str]]:
    """The cells of a batch of rows, end to end. A row whose `key` cell is filled cannot be blank."""
    reader, before = table.reader(table.first[0]), 0
    with splitting():
        while rows := list(islice(reader, _BATCH)):
            cells = list(chain.from_iterable(rows))
            if set(map(len, rows)) != {width} or not all(map(str.strip, cells[key::width])):
                rows = [row for row in rows if "".join(row).strip()]
                for index, row in enumerate(rows):
                    if stray := "".join(row[width:]).strip():
                        raise _stray(table, before + index, stray)
                    if len(row) < width and table.separator == " ":
                        line = table.row(before + index + 1)
                        raise InputError(f"{line}: it has {len(row)} cells, not {width}. Fill in the rest.")
                cells = [cell for row in rows for cell in (row + [""] * width)[:width]]
            before += len(rows)
            yield cells


def _stray(table: Table, row: int, cell: str) -> InputError:
    return InputError(
        f"{table.row(row + 1)}: {quoted(cell)} is in a column with no name. Name the column, or put quotes "
        "around a cell that holds the separator."
    )
