"""PRISM's and Storm's explicit files: a .tra, with the labels and rewards beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note, counted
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
_REWARD_SUFFIXES = {"state": [".srew", ".state.rew"], "transition": [".trew", ".trans.rew"]}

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

    companions, notes = _companions(file)
    initial: list[int] = []
    rewards = None
    for kind, path in companions.items():
        with about(path.name):
            companion = open_file(path)
            lines = content_lines(companion.text if companion.size else "", "#")
            if kind == "labels":
                initial = _initial_states(lines, states)
                continue
            if kind == "state":
                more = _state_rewards(lines, states, bool(counts))[state]
            else:
                more = _transition_rewards(lines, found, is_mdp, states, bool(counts))
            rewards = more if rewards is None else rewards + more
    if not is_mdp:
        found.names.clear()  # A chain's actions only say which transitions a reward is for.
    raw = found.as_choices(states, rewards)
    # PRISM itself starts in state 0 where no label says otherwise.
    raw.start, raw.notes = uniform_over(initial or ([0] if counts else []), states), notes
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
        if ":" in line and ":" in "".join(fields[:2]):
            raise InputError("it looks like PRISM's row form, which is not read. Export it without `rows`.")
        require_fields(fields, layout)
        choice = whole(fields.pop(1), "choice", MAX_STATES) if is_mdp else 0
        found.add(
            whole(fields[0], "state", states), choice, whole(fields[1], "state", states), decimal(fields[2])
        )
        found.names.append(fields[3] if len(fields) > 3 else "")

    each_line(lines, take)
    return found


def _companions(file: File) -> tuple[dict[str, Path], list[Note]]:
    """The labels and rewards beside the file. PRISM numbers the files of several reward structures."""
    if file.content is not None:
        return {}, []
    stem = file.path.stem
    numbers = re.compile(re.escape(stem) + r"(\d+)\.[st]rew", re.IGNORECASE)
    numbered = {match[1] for path in file.path.parent.iterdir() if (match := numbers.fullmatch(path.name))}
    # Those with a .tra of their own belong to another model.
    structures = sorted((n for n in numbered if not _beside(file, stem + n, [".tra"])), key=int)
    rewards: dict[str, Path | None] = {}
    for number in ["", *structures[:1]]:
        if not any(rewards.values()):
            rewards = {kind: _beside(file, stem + number, ends) for kind, ends in _REWARD_SUFFIXES.items()}
    found = {
        kind: path for kind, path in {"labels": _beside(file, stem, [".lab"]), **rewards}.items() if path
    }
    notes = [Note("companions", f"Also read {', '.join(path.name for path in found.values())}.")] * bool(
        found
    )
    if len(structures) > 1:
        message = (
            f"Used one of several reward structures. For another, name its files {stem}.srew and {stem}.trew."
        )
        notes.append(Note("first-reward-model", message))
    return found, notes


def _beside(file: File, stem: str, suffixes: list[str]) -> Path | None:
    paths = (file.path.with_name(stem + spelt) for suffix in suffixes for spelt in (suffix, suffix.upper()))
    return next((path for path in paths if path.is_file() and path != file.path), None)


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


def _after_counts(lines: Lines, has_counts: bool, states: int) -> tuple[Lines, int | None]:
    """The lines of a rewards file, and how many there should be."""
    first = next(lines, None)
    if first is None or not has_counts:
        return chain([first] if first else [], lines), None
    with about(f"line {first[0]}"):
        counts = [whole(field, "count") for field in first[1].split()]
        if counts[0] != states:
            raise InputError(f"it is for {counts[0]:,} states, not {states:,}. Export the files together.")
    return lines, counts[-1]


def _state_rewards(lines: Lines, states: int, has_counts: bool) -> Floats:
    lines, stated = _after_counts(lines, has_counts, states)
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


def _transition_rewards(
    lines: Lines, found: Transitions, is_mdp: bool, states: int, has_counts: bool
) -> Floats:
    lines, stated = _after_counts(lines, has_counts, states)
    paid = _transitions(lines, is_mdp, states)
    require_count("rewards", stated, len(paid.amounts) // 2)
    keys, paid_keys = (list(zip(*(t.places[i::3] for i in range(3)), strict=True)) for t in (found, paid))
    given = dict(zip(paid_keys, paid.amounts[::2], strict=True))
    for state, _, target in sorted(given.keys() - set(keys))[:1]:
        raise InputError(
            f"it pays for {state} → {target}, which is no transition. Export the files together."
        )
    rewards = np.array([given.get(key, 0.0) for key in keys])
    if len(given) < len(paid_keys) or len(set(keys)) < len(keys):
        _share_out(rewards, found, keys, list(zip(paid_keys, paid.amounts[::2], strict=True)))
    return rewards


def _share_out(rewards: Floats, found: Transitions, keys: list[Any], paid: list[tuple[Any, float]]) -> None:
    """In a chain, two actions may lead from one state to the same next one. Each reward is for one of them.

    They come in the same order, but those of zero are left out. An action pays alike for all its outcomes.
    """
    rows, amounts = defaultdict(list), defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    for key, amount in paid:
        amounts[key].append(amount)
    actions = [(key[:2], name) for key, name in zip(keys, found.names, strict=True)]
    pays = {actions[own[0]]: rewards[own[0]] for own in rows.values() if len(own) == 1}
    for key, owed in amounts.items():
        paying = rows[key]
        rewards[paying] = 0
        if len(paying) > len(owed):
            paying = [row for row in paying if pays.get(actions[row]) != 0]
        if len(paying) > len(owed):
            known = [row for row in paying if actions[row] in pays]
            are_alike = len({found.amounts[2 * row] for row in paying}) == 1
            paying = known if len(known) == len(owed) else paying[: len(owed)] if are_alike else paying
        if len(paying) != len(owed):
            raise InputError(
                f"it has {counted(len(owed), 'reward')} for {key[0]} → {key[2]}, which the .tra lists "
                f"{counted(len(rows[key]), 'time')}. Give one for each, in order, with zeros."
            )
        rewards[paying] = owed
