"""What the line-by-line formats share: their fields, and the transitions that they add up to."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mdpsym.arrays import Floats, Ints
from mdpsym.errors import InputError
from mdpsym.formats.labels import declared, index_labels
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.values import about, number, quoted
from mdpsym.model.names import Names


def content_lines(text: str, comment: str) -> Iterator[tuple[int, str]]:
    """Each line that holds more than a comment, with its number."""
    for count, line in enumerate(text.split("\n"), 1):
        if content := line.partition(comment)[0].strip():
            yield count, content


def each_line(lines: Iterator[tuple[int, str]], take: Callable[[str], None]) -> None:
    """Give each line to `take`, whose refusals then name it."""
    for count, line in lines:
        try:
            take(line)
        except InputError:
            with about(f"line {count}"):
                raise


def whole(text: str, kind: str, below: int = 10**18) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise InputError(f"{quoted(text)} is not a {kind}. Write a whole number, zero or more.")
    if (value := int(text)) >= below:
        raise InputError(f"there is no {kind} {value}. Use a number from 0 to {below - 1}.")
    return value


def decimal(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return number(text)


def require_fields(fields: Sequence[str], layout: str) -> None:
    """`layout` spells the line out, with any optional fields in brackets."""
    most = layout.count(" ") + 1
    if not most - layout.count("[") <= len(fields) <= most:
        raise InputError(f"{quoted(' '.join(fields))} does not fit. Write the line as `{layout}`.")


def require_count(what: str, stated: int | None, found: int) -> None:
    if stated is not None and stated != found:
        raise InputError(
            f"it announces {stated:,} {what}, but holds {found:,}. It may be cut off: export it again."
        )


@dataclass
class Transitions:
    """Transitions as they are read, held compactly."""

    places: "array[int]" = field(default_factory=lambda: array("q"))
    amounts: "array[float]" = field(default_factory=lambda: array("d"))
    # The name of each transition's choice, where the format has choices.
    names: list[str] = field(default_factory=list)

    def add(self, state: int, action: int, target: int, probability: float, reward: float = 0) -> None:
        self.places.extend((state, action, target))
        self.amounts.extend((probability, reward))

    def columns(self) -> tuple[Ints, Ints, Ints, Floats, Floats]:
        if not self.amounts:
            raise InputError("it has no transitions. It may be cut off: export it again.")
        state, action, target = np.array(self.places, dtype=np.int64).reshape(-1, 3).T
        probability, reward = np.array(self.amounts).reshape(-1, 2).T
        return state, action, target, probability, reward

    def as_choices(self, states: int, rewards: Floats | None) -> RawModel:
        """Choices are numbered within each state. Their names serve only if they tell them apart."""
        state, choice, target, probability, _ = self.columns()
        listed = Listed(state, choice, target, probability, rewards)
        actions = declared(int(choice.max()) + 1, "action")
        names = self.names
        if any(names) and not all(names):
            # A deadlock is given one unnamed loop. It is never chosen, so any name will do.
            is_deadlock = (np.bincount(state)[state] == 1) & (state == target)
            spare = next(filter(None, names))
            names = [name or spare * bool(stuck) for name, stuck in zip(names, is_deadlock, strict=True)]
        if names and all(names):
            by_name, found = index_labels(names, "action")
            if len({count_distinct(state, *key) for key in ([choice], [choice, found], [found])}) == 1:
                are_numbers = all(name.isdecimal() for name in by_name)
                actions, listed = (
                    by_name,
                    replace(listed, action=found, choice=None if are_numbers else choice),
                )
        return RawModel(listed, Names(states), actions)


def count_distinct(*columns: Ints) -> int:
    ordered = np.array(columns)[:, np.lexsort(columns)]
    return 1 + int(np.count_nonzero(np.diff(ordered).any(axis=0)))


def uniform_over(states: Sequence[int], count: int) -> Floats | None:
    if not states:
        return None
    start = np.zeros(count)
    start[list(states)] = 1
    return start / float(start.sum())


def refuse_kind(kind: str) -> InputError:
    return InputError(
        f"it is {kind} model, which mdpsym does not analyse. Export a DTMC or an MDP with plain numbers."
    )
