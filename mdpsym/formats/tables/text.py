"""CSV, TSV and other text tables: as a list, a log, a matrix or a table of successors."""

import re
from dataclasses import replace
from itertools import islice

from mdpsym.errors import InputError, Note
from mdpsym.formats.file import File
from mdpsym.formats.labels import listing, named
from mdpsym.formats.lists.header import is_list, is_list_header
from mdpsym.formats.lists.transitions import read_list
from mdpsym.formats.raw import RawModel
from mdpsym.formats.tables.columns import TextColumns
from mdpsym.formats.tables.grid import read_grid
from mdpsym.formats.tables.matrix import read_matrix
from mdpsym.formats.tables.table import Table, split_table
from mdpsym.formats.values import quoted
from mdpsym.model.names import Names
from mdpsym.options import Options


def read(file: File, options: Options) -> RawModel:
    return read_table(load(file), options)


def load(file: File) -> Table:
    text = file.text
    # Excel takes a first line such as `sep=;` as naming the separator.
    if text[:4].lower() == "sep=" and text[4:6] in ("\t\n", ";\n", ",\n", "|\n"):
        return split_table(text[5:], text[4])
    # PRISM writes a strategy as lines of `state=choice`.
    if re.match(r"\s*\d+=[^\s=,;]+(?:\n|\Z)", text):
        return split_table("state=action\n" + text, "=")
    table = split_table(text)
    # `numpy.savetxt` writes its header as a comment.
    commented = re.match(r"(?:#[^\n]*\n)*#([^\n]*\n)(?!#)", text[:4096])
    if commented and not table.has_words(table.first[1]):
        header = Table(commented[1], table.separator)
        names = header.first[1] if commented[1].strip(f" \n\t{table.separator}") else []
        if len(names) == len(table.first[1]) and is_list_header(names):
            return split_table(text[: commented.start(1) - 1] + text[commented.start(1) :], table.separator)
    return table


def read_table(table: Table, options: Options, raw: RawModel | None = None) -> RawModel:
    """`raw` holds what else is known of the model."""
    raw = raw or RawModel(None)
    if table.footer:
        raw.notes.append(Note("footer", f"Left out the text under the table: {quoted(table.footer)}."))
    if options.get("input_format") == "successors":
        found = _successors(table)
    elif holds_list(table, options):
        return read_list(TextColumns(table), options, raw)
    else:
        try:
            found = read_matrix(table, options)
        except InputError as refusal:
            raise _as_what_it_looks_like(table) or refusal from None
    states, actions = found.states or raw.states, raw.actions or found.actions
    return replace(
        raw, transitions=found.transitions, states=states, actions=actions, notes=raw.notes + found.notes
    )


def holds_list(table: Table, options: Options) -> bool:
    end, header = table.first
    side = (cell for _, row in islice(table.rows(end), len(header)) for cell in row[:2])
    return bool(options.get("columns")) or (table.has_words(header) and is_list(header, side, options))


def _as_what_it_looks_like(table: Table) -> InputError | None:
    """The refusal of a table that is no matrix, if its top shows what it is instead."""
    header, *body = (cells for _, cells in islice(table.rows(), 30))
    names = [cell for cell in header if cell]
    if len(body) < 2 or len(names) < 2:
        return None
    is_second_header = (
        len(body[0]) > 2 and any(body[0][2:]) and all(map(table.is_name, filter(None, body[0][1:])))
    )
    if is_second_header and table.has_words(header) and not any(table.has_words(row[1:]) for row in body[1:]):
        return InputError("it looks like a table with two header rows. Keep one, with a name a column.")
    columns = [[row[at] for row in body if at < len(row)] for at in range(min(len(header), 50))]
    if not all(map(table.is_name, names)) or set(names) & set(columns[0]):
        if sum(all(map(table.is_name, column)) for column in columns if column) > 1:
            return InputError(
                "it looks like a list of transitions with no header, or a matrix with two columns of labels. "
                "Give it a header such as state,action,next,probability, and one transition a row."
            )
        return None
    repeats = any(len(set(column)) < len(column) and table.has_words(column) for column in columns)
    if repeats or len(body) > len(header) + 1 or sum(map(table.has_words, columns)) > 1:
        return InputError(
            f"it looks like a list of transitions, but its header ({listing(names)}) "
            "names no state and next state. Say which they are, as in "
            f"--columns state={names[0][:30]},next={names[1][:30]}."
        )
    return None


def _successors(table: Table) -> RawModel:
    grid = read_grid(table)
    header = table.has_words(grid.top) or not grid.top[0]
    split = grid.split(header, 0 if header and (not grid.top[0] or grid.state_column == 0) else None)
    if split.rows is not None and split.rows != list(Names(len(split.rows))):
        raise InputError("successors are numbers of rows. Number the rows in order from 0, or not at all.")
    return RawModel(split.values, actions=named(split.columns, "action") if split.columns else None)
