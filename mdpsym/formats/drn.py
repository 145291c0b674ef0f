"""Storm's DRN."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mdpsym.errors import InputError, Note
from mdpsym.formats.file import File
from mdpsym.formats.lines import (
    Transitions,
    content_lines,
    decimal,
    each_line,
    refuse_kind,
    require_count,
    uniform_over,
    whole,
)
from mdpsym.formats.raw import RawModel
from mdpsym.formats.values import about, quoted
from mdpsym.limits import require_states
from mdpsym.options import Options

_SECTIONS = ("type", "value_type", "parameters", "placeholders", "reward_models", "nr_states", "nr_choices")
_ENTRY = re.compile(r"(state|action)\s+([^\s\[]+)\s*(?:\[([^\]]*)\])?(.*)")
_LABEL = re.compile(r'"[^"]*"|\S+')


def read(file: File, options: Options) -> RawModel:
    lines = content_lines(file.text, "//")
    header = _header(lines)
    with about("@nr_states"):
        body = _Body(whole("".join(header.get("nr_states", [])), "count"))
    require_states(body.states)
    each_line(lines, body.take)
    require_count("states", body.states, body.state + 1)
    if choices := header.get("nr_choices"):
        require_count("choices", whole(choices[0], "count"), body.choices)
    if body.unfinished:
        raise InputError(f"state {body.state} has no transitions. It may be cut off: export it again.")
    raw = body.found.as_choices(body.states, body.found.columns()[-1] if body.reward_models else None)
    raw.start = uniform_over(body.initial, body.states)
    if body.reward_models > 1:
        # One without a name leaves no word in the header.
        names = header.get("reward_models", [])
        first = f", {names[0]}" if len(names) == body.reward_models else ""
        message = f"Used only the first of {body.reward_models} reward models{first}."
        raw.notes.append(Note("first-reward-model", message))
    return raw


def _header(lines: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
    """The words of each section before `@model`."""
    header: dict[str, list[str]] = {}
    words = None
    for count, line in lines:
        if line == "@model":
            break
        if line.startswith("@"):
            name, _, line = line[1:].partition(":")
            words = header.setdefault(name.strip(), []) if name.strip() in _SECTIONS else None
        if words is None:
            raise InputError(f"line {count}: this is no section of a DRN header. Export the file again.")
        words.extend(line.split())
    else:
        raise InputError("it has no `@model`. It may be cut off: export it again.")
    kind, values = ("".join(header.get(name, [])).lower() for name in ("type", "value_type"))
    if header.get("parameters") or header.get("placeholders") or values == "parametric":
        raise refuse_kind("a parametric")
    if "interval" in values:
        raise refuse_kind("an interval")
    if kind not in ("dtmc", "mdp"):
        raise refuse_kind(f"a {kind.upper()[:30] or 'typeless'}")
    return header


@dataclass
class _Body:
    """The lines after `@model`: each state, then each of its actions, then that action's transitions."""

    states: int
    found: Transitions = field(default_factory=Transitions)
    initial: list[int] = field(default_factory=list)
    state: int = -1
    choice: int = -1
    choices: int = 0
    name: str = ""
    state_reward: float = 0
    action_reward: float = 0
    reward_models: int = 0
    # The last state or action has no transition yet.
    unfinished: bool = False

    def take(self, line: str) -> None:
        if line[0] in "sa" and (entry := _ENTRY.fullmatch(line)):
            return self._begin(*entry.groups())
        target, colon, chance = line.partition(":")
        if not colon or self.choice < 0:
            raise InputError(
                f"{quoted(line)} is out of place. Write `state`, then `action`, then `next : p`."
            )
        if "[" in chance:
            raise refuse_kind("an interval")
        reward = self.state_reward + self.action_reward
        self.found.add(
            self.state, self.choice, whole(target.strip(), "state", self.states), decimal(chance), reward
        )
        self.found.names.append(self.name)
        self.unfinished = False
        return None

    def _begin(self, keyword: str, name: str, rewards: str | None, rest: str) -> None:
        if rewards and "[" in rewards:
            raise refuse_kind("an interval")
        reward = decimal(rewards.partition(",")[0]) if rewards else 0
        self.reward_models = max(self.reward_models, rewards.count(",") + 1 if rewards else 0)
        self.unfinished = True
        if keyword == "action":
            if self.state < 0:
                raise InputError("an action comes before any state. Put a `state` line first.")
            self.choice, self.choices, self.action_reward = self.choice + 1, self.choices + 1, reward
            self.name = "" if name == "__NOLABEL__" else name
            return
        if whole(name, "state", self.states) != self.state + 1:
            raise InputError(f"state {name} is out of order. State {self.state + 1} must come next.")
        self.state, self.choice, self.state_reward = self.state + 1, -1, reward
        if {"init", '"init"'} & set(_LABEL.findall(rest)):
            self.initial.append(self.state)
