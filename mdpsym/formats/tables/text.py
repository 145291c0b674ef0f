"""CSV, TSV and other text tables: as a list, a log, a matrix or a table of successors."""

import re
from dataclasses import replace
from itertools import islice

from mdpsym.errors import InputError, Note
from mdpsym.formats.file import File
from mdpsym.formats.labels import named
from mdpsym.formats.lists.header import SIDE_ROWS, is_list, is_list_header, read_header
from mdpsym.formats.lists.transitions import read_list
from mdpsym.formats.raw import RawModel
from mdpsym.formats.tables.columns import TextColumns
from mdpsym.formats.tables.grid import read_grid
from mdpsym.formats.tables.layouts import INDEX_NAMES
from mdpsym.formats.tables.looks import explaining
from mdpsym.formats.tables.matrix import read_matrix
from mdpsym.formats.tables.table import Table
from mdpsym.formats.tables.trimming import split_table
from mdpsym.formats.values import quoted
from mdpsym.formats.vocabulary import COLUMNS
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
    elif _holds_list(table, options):
        return read_list(TextColumns(table), options, raw)
    else:
        with explaining(table, as_model=True):
            found = read_matrix(table, options)
    states, actions = found.states or raw.states, raw.actions or found.actions
    return replace(
        raw, transitions=found.transitions, states=states, actions=actions, notes=raw.notes + found.notes
    )


def holds_log(file: File, options: Options) -> bool:
    table = load(file)
    return _holds_list(table, options) and "probability" not in read_header(table.first[1], options)


def _holds_list(table: Table, options: Options) -> bool:
    end, header = table.first
    side = (cell for _, row in islice(table.rows(end), SIDE_ROWS) for cell in row[:2])
    return bool(options.get("columns")) or (table.has_words(header) and is_list(header, side, options))


def _successors(table: Table) -> RawModel:
    grid = read_grid(table)
    header = table.has_words(grid.top) or not grid.top[0]
    is_labelled = grid.top[0].lower() in INDEX_NAMES or COLUMNS.key(grid.top[0]) == "state"
    split = grid.split(header, 0 if is_labelled else None)
    if split.rows is not None and split.rows != list(Names(len(split.rows))):
        raise InputError("successors are numbers of rows. Number the rows in order from 0, or not at all.")
    return RawModel(split.values, actions=named(split.columns, "action") if split.columns else None)
