"""PRISM's and Storm's explicit files: a .tra, with the labels and rewards beside it."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.formats.file import File, open_file
from mdpsym.formats.lines import (
    Transitions,
    content_lines,
    count_distinct,
    decimal,
    each_line,
    refuse_kind,
    require_count,
    require_fields,
    uniform_over,
    whole,
)
from mdpsym.formats.raw import RawModel
from mdpsym.formats.values import about
from mdpsym.limits import MAX_STATES, require_memory, require_states
from mdpsym.options import Options

_OTHER_KINDS = {
    "a continuous-time": ("ctmc", "ctmdp", "ma"),
    "an interval": ("idtmc", "imdp", "ipomdp"),
    "a partially observable": ("pomdp",),
    "a game": ("smg", "stpg", "csg"),
}
_COMPANIONS = {
    "labels": [".lab"],
    "state rewards": [".srew", ".state.rew"],
    "transition rewards": [".trew", ".trans.rew"],
}

Lines = Iterator[tuple[int, str]]


def read(file: File, options: Options) -> RawModel:
    lines = content_lines(file.text, "#")
    count, header = next(lines, (1, ""))
    with about(f"line {count}"):
        counts, is_mdp = _header(header, file.text)
    found = _transitions(lines, is_mdp, counts[0] if counts else MAX_STATES)
    state, choice, target, *_ = found.columns()
    states = counts[0] if counts else int(max(state.max(), target.max())) + 1
    require_memory(16 * states, "The model")
    if counts:
        require_count("transitions", counts[-1], len(state))
        require_count("choices", counts[1] if is_mdp else None, count_distinct(state, choice))

    start, rewards, names = None, None, []
    for kind, path in _companions(file):
        names.append(path.name)
        with about(path.name):
            companion = open_file(path)
            lines = content_lines(companion.text if companion.size else "", "#")
            if kind == "labels":
                start = uniform_over(_initial_states(lines, states), states)
                continue
            if kind == "state rewards":
                more = _state_rewards(lines, states, bool(counts))[state]
            else:
                more = _transition_rewards(lines, found, is_mdp, states, bool(counts))
            rewards = more if rewards is None else rewards + more
    raw = found.as_choices(states, rewards)
    raw.start = start
    if names:
        raw.notes.append(Note("companions", f"Also read {', '.join(names)}."))
    return raw


def _header(line: str, text: str) -> tuple[list[int], bool]:
    """PRISM's counts, of which Storm has none, and whether there are choices."""
    fields = line.lower().split()
    comment = re.match(r"\s*#\s*Transitions \((\w+)\)", text)
    for kind, words in _OTHER_KINDS.items():
        if line.lower() in words or (comment and comment[1].lower() in words):
            raise refuse_kind(kind)
    if fields in (["dtmc"], ["mdp"]):
        return [], fields == ["mdp"]
    if len(fields) == 4 and "".join(fields).isdecimal():
        raise refuse_kind("a partially observable")
    require_fields(fields, "states [choices] transitions")
    counts = [whole(field, "count") for field in fields]
    require_states(counts[0])
    return counts, len(counts) == 3


def _transitions(lines: Lines, is_mdp: bool, states: int) -> Transitions:
    found = Transitions()
    layout = "state choice next number [action]" if is_mdp else "state next number [action]"

    def take(line: str) -> None:
        fields = line.split()
        if "[" in line:
            raise refuse_kind("an interval")
        require_fields(fields, layout)
        choice = whole(fields.pop(1), "choice", MAX_STATES) if is_mdp else 0
        found.add(
            whole(fields[0], "state", states), choice, whole(fields[1], "state", states), decimal(fields[2])
        )
        if is_mdp:
            found.names.append(fields[3] if len(fields) > 3 else "")

    each_line(lines, take)
    return found


def _companions(file: File) -> Iterator[tuple[str, Path]]:
    for kind, suffixes in _COMPANIONS.items() if file.content is None else ():
        paths = (file.path.with_name(file.path.stem + spelt) for s in suffixes for spelt in (s, s.upper()))
        if (path := next(filter(Path.is_file, paths), None)) is not None and path != file.path:
            yield kind, path


def _initial_states(lines: Lines, states: int) -> list[int]:
    """PRISM numbers its labels in a first line. Storm names them between two lines that read as comments."""
    count, first = next(lines, (0, ""))
    numbers = {name: number for number, name in re.findall(r'(?<!\d)(\d+)\s*=\s*"([^"]*)"', first)}
    mark = numbers.get("init") if numbers else "init"
    initial = []

    def take(line: str) -> None:
        state, *labels = line.replace(":", " ").replace('"', "").split() or [line]
        if not numbers and not state[0].isdecimal():
            return  # Storm's declaration.
        index = whole(state, "state", states)
        if mark in labels:
            initial.append(index)

    each_line(lines if numbers or not first else chain([(count, first)], lines), take)
    return initial


def _after_counts(lines: Lines, counted: bool, states: int) -> tuple[Lines, int | None]:
    """The lines of a rewards file, and how many there should be."""
    first = next(lines, None)
    if first is None or not counted:
        return chain([first] if first else [], lines), None
    with about(f"line {first[0]}"):
        counts = [whole(field, "count") for field in first[1].split()]
        if counts[0] != states:
            raise InputError(f"it is for {counts[0]:,} states, not {states:,}. Export the files together.")
    return lines, counts[-1]


def _state_rewards(lines: Lines, states: int, counted: bool) -> Floats:
    lines, stated = _after_counts(lines, counted, states)
    given: dict[int, float] = {}

    def take(line: str) -> None:
        require_fields(fields := line.split(), "state reward")
        if (state := whole(fields[0], "state", states)) in given:
            raise InputError(f"state {state} is repeated. Give its reward once.")
        given[state] = decimal(fields[1])

    each_line(lines, take)
    require_count("rewards", stated, len(given))
    rewards = np.zeros(states)
    rewards[list(given)] = list(given.values())
    return rewards


def _transition_rewards(lines: Lines, found: Transitions, is_mdp: bool, states: int, counted: bool) -> Floats:
    lines, stated = _after_counts(lines, counted, states)
    paid = _transitions(lines, is_mdp, states)
    require_count("rewards", stated, len(paid.amounts) // 2)
    keys, paid_keys = (list(zip(*(t.places[i::3] for i in range(3)), strict=True)) for t in (found, paid))
    given = dict(zip(paid_keys, paid.amounts[::2], strict=True))
    for state, _, target in sorted(given.keys() - set(keys))[:1]:
        raise InputError(
            f"it pays for {state} → {target}, which is no transition. Export the files together."
        )
    if len(given) < len(paid_keys):
        raise InputError("it gives one transition two rewards. Give each once.")
    return np.array([given.get(key, 0.0) for key in keys])
