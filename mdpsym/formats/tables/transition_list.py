"""A table with a header and one transition a row. Without probabilities, it is a log."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from unicodedata import normalize

import numpy as np

from mdpsym.arrays import Ints, Mask
from mdpsym.errors import InputError, Note, counted
from mdpsym.formats.labels import index_labels, without_point
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.tables.columns import Columns, read_columns
from mdpsym.formats.tables.table import Table
from mdpsym.formats.validation.listed import select
from mdpsym.formats.values import parse_number, quoted
from mdpsym.model.log import Log
from mdpsym.model.names import PLAIN_INTEGER, Names
from mdpsym.options import nearest

_LOG_ONLY = ("episode", "step", "truncated")
_SPELLINGS: dict[str, list[str]] = {
    "state": ["from", "idstatefrom", "fromstate", "source", "s"],
    "action": ["idaction", "a"],
    "next": ["to", "nextstate", "idstateto", "tostate", "target", "s'", "s2", "snext"],
    "probability": ["prob", "p"],
    "reward": ["r"],
    "done": ["terminated"],
    "terminal": [],
} | {name: [] for name in _LOG_ONLY}
_COLUMNS = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}


def column_name(cell: str) -> str | None:
    """`Next State`, `next_state` and `next.state` are one name."""
    return _COLUMNS.get(re.sub(r"[\s_.-]", "", cell.lower()))


def is_list(table: Table) -> bool:
    """A matrix may have states named `from`, `s` or `target`, but it has them down its side as well."""
    header = table.first[1]
    names = {column_name(cell) for cell in header if len(cell) < 20 and not cell[:1].isdigit()} - {None}
    if not names & {"state", "next"} or len(names) < 2:
        return False
    # A list that lacks `state` or `next` is still told apart, so that the message can say so.
    is_spelt_out = sum(len(cell) > 1 and column_name(cell) is not None for cell in header) > 1
    labels = [cell for cell in header[1:] if cell]
    sides = {row[0] for _, row in islice(table.rows(table.first[0]), len(header))}
    return ({"state", "next"} <= names or is_spelt_out) and not (labels and set(labels) <= sides)


def find_columns(table: Table) -> tuple[dict[str, int], list[int]]:
    """Where each named column is, and which have no name. An unnamed first one is pandas' or R's index."""
    end, header = table.first
    below = next(table.rows(end), (0, []))[1]
    if len(below) == len(header) + 1 and header[0] and header[-1] and below[-1] and below[0] == "1":
        header.insert(0, "")  # R's `write.table` gives its row numbers no cell in the header.
    where: dict[str, int] = {}
    for at, cell in enumerate(header):
        name = column_name(cell)
        if cell and name is None:
            remedy = nearest(cell.lower()[:100], _SPELLINGS)
            raise InputError(
                f"{table.line(end)}: the column {quoted(cell)} is unknown. Remove or rename it. {remedy}"
            )
        if name in where:
            raise InputError(f"{table.line(end)}: two columns give the {name}. Keep one.")
        if name is not None:
            where[name] = at
    return where, [at for at, cell in enumerate(header) if not cell and at > min(where.values())]


def read_list(table: Table) -> RawModel:
    where, unnamed = find_columns(table)
    logged = "probability" not in where
    for name in ("state", "next"):
        if name not in where:
            raise InputError(f"{table.line(table.first[0])}: there is no column `{name}`. Add it.")
    for name in _LOG_ONLY:
        if name in where and not logged:
            raise InputError(
                f"a log has `{name}` and a list has `probability`, but this has both. Remove one."
            )
    columns = read_columns(table, where, {"probability", "reward", "step"}, unnamed)
    done, terminal = columns.flags("done"), columns.flags("terminal")
    if logged and terminal is not None:
        done, terminal = terminal if done is None else done | terminal, None
    nowhere = np.zeros(len(columns.values["state"]), bool)
    declares = nowhere if terminal is None else terminal

    states, found = _indexed(columns, "state")
    state, target = found[columns.values["state"]], found[columns.values["next"]]
    if min(state.min(), target.min()) < 0:
        columns.require("state")
        columns.require("next", ~declares & ~(nowhere if done is None else done))
    actions, action = Names(1), np.zeros_like(state)
    if "action" in where and any(columns.texts["action"]):
        columns.require("action", ~declares)
        actions, found = _indexed(columns, "action")
        action = found[columns.values["action"]]
    if not logged:
        columns.require("probability", ~declares)
    probability = np.ones(len(state)) if logged else columns.values["probability"]
    listed = Listed(state, action, target, probability, columns.numbers("reward"), done)
    dead_ends = np.flatnonzero(np.bincount(state, minlength=len(states)) == 0).tolist()
    notes = _lookalikes(states, dead_ends, "state") + _lookalikes(actions, range(len(actions)), "action")
    if "reward" in where and (blanks := np.count_nonzero(columns.blank("reward") & ~declares)):
        notes.append(Note("blank-rewards", f"Read {counted(blanks, 'blank reward')} as zero."))
    draft = RawModel(listed, states, actions, notes=notes)
    if logged:
        numbers: dict[str, int] = {}
        episode = None
        if "episode" in where:
            episode = columns.decode("episode", lambda text: numbers.setdefault(text, len(numbers)))
        truncated, step = columns.flags("truncated"), columns.values.get("step")
        steps = (state, target, action, listed.reward, done, truncated, episode, step)
        return RawModel(Log(*steps, states=states, actions=actions, notes=tuple(notes)))
    return draft if terminal is None else _with_terminals(draft, terminal, columns)


def _indexed(columns: Columns, name: str) -> tuple[Names, Ints]:
    """The names in a column, and the position of each of its codes: −1 for a blank."""
    texts = columns.texts[name]
    if "." in "".join(texts):
        numbers = list(map(without_point, texts))
        texts = numbers if all(map(PLAIN_INTEGER.fullmatch, filter(None, numbers))) else texts
    if "" not in texts:
        return index_labels(texts, name)
    found = np.full(len(texts), -1)
    names, found[np.array(list(map(bool, texts)))] = index_labels(list(filter(None, texts)), name)
    return names, found


def _lookalikes(names: Names, suspects: Iterable[int], kind: str) -> list[Note]:
    """A misspelt action would pass for one more, and a misspelt next state for a terminal one."""
    if names.labels is None or not (odd := {_plainly(names[index]): names[index] for index in suspects}):
        return []
    notes = []
    for name in names.labels:
        if (twin := odd.get(_plainly(name), name)) != name:
            both = f"{kind}s {quoted(name)} and {quoted(twin)} look alike"
            if parse_number(name) is not None:
                raise InputError(f"the {both}. Spell each {kind} one way.")
            notes.append(Note("similar-names", f"The {both}, but were read as two."))
    return notes[:3]


def _plainly(name: str) -> str:
    return re.sub(r"\.0*$", "", normalize("NFKC", name).casefold())


def _with_terminals(draft: RawModel, declares: Mask, columns: Columns) -> RawModel:
    listed: Listed = draft.transitions
    assert draft.states is not None
    terminal = np.bincount(listed.state[declares], minlength=len(draft.states)) > 0
    leaves = (listed.next >= 0) & (listed.next != listed.state) & (listed.probability != 0)
    for row in np.flatnonzero(terminal[listed.state] & leaves)[:1]:
        raise InputError(
            f"{columns.place(row)}: state {draft.states[int(listed.state[row])]} is declared terminal, "
            "but leads elsewhere. If the column marks transitions that end an episode, name it `done`."
        )
    # A row that only declares its state is no transition.
    complete = (listed.action >= 0) & (listed.next >= 0) & ~np.isnan(listed.probability)
    return replace(draft, transitions=select(listed, complete | ~declares), terminal=terminal)
