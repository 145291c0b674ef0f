"""A table as a list, a log, a matrix or a table of successors."""

from dataclasses import replace
from itertools import islice

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.labels import named
from mdpsym.formats.lists.header import SIDE_ROWS, is_list, read_header
from mdpsym.formats.lists.transitions import read_list
from mdpsym.formats.raw import RawModel
from mdpsym.formats.spelling import match_labels
from mdpsym.formats.tables.columns import TextColumns
from mdpsym.formats.tables.grid import INDEX_NAMES, read_grid
from mdpsym.formats.tables.looks import explaining
from mdpsym.formats.tables.matrix import read_matrix
from mdpsym.formats.tables.table import Table
from mdpsym.formats.vocabulary import COLUMNS
from mdpsym.model.names import Names
from mdpsym.options import Options


def read_table(table: Table, options: Options, raw: RawModel) -> RawModel:
    """`raw` holds what else is known of the model. A matrix is matched to the states that it declares."""
    raw.notes += table.notes
    if options.get("input_format") == "successors":
        found = _successors(table)
    elif _holds_list(table, options):
        return read_list(TextColumns(table), options, raw)
    else:
        with explaining(table, as_model=True):
            found = read_matrix(table, options)
    if raw.states and found.states and len(found.states) == len(raw.states):
        order = np.argsort(match_labels(list(found.states), len(raw.states), raw.states, "state"))
        found.transitions = found.transitions[np.ix_(order, order)]
    states, actions = raw.states or found.states, raw.actions or found.actions
    notes = raw.notes + found.notes
    return replace(raw, transitions=found.transitions, states=states, actions=actions, notes=notes)


def holds_log(table: Table, options: Options) -> bool:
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
