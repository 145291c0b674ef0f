"""The course text format, which begins `numStates`."""

from array import array
from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.file import File
from mdpsym.formats.labels import declared
from mdpsym.formats.lines import as_listed, decimal, lines_of, require_fields, whole
from mdpsym.formats.raw import RawModel
from mdpsym.formats.values import quoted
from mdpsym.options import nearest

_KEYWORDS = ["numStates", "numActions", "start", "end", "transition", "mdptype", "discount"]
_KEYS = {"numstates": "states", "numactions": "actions", "start": "start", "discount": "gamma"}


def load(file: File) -> RawModel:
    rows = array("d")
    fields: dict[str, Any] = {}
    with lines_of(file.text, "#") as lines:
        for words in map(str.split, lines):
            keyword = words[0].lower()
            if keyword in ("transition", "start", "end") and not ("states" in fields and "actions" in fields):
                raise InputError(f"`{keyword}` comes too early. Put `numStates` and `numActions` first.")
            if keyword == "transition":
                require_fields(words, "transition state action next reward probability")
                state, target = (whole(words[at], "state", fields["states"].count) for at in (1, 3))
                action = whole(words[2], "action", fields["actions"].count)
                rows.extend((state, action, target, decimal(words[5]), decimal(words[4])))
            elif keyword == "end":
                ends = (whole(word, "state", fields["states"].count) for word in words[1:] if word != "-1")
                fields.setdefault("terminal", set()).update(ends)
            elif key := _KEYS.get(keyword):
                require_fields(words, f"{words[0]} value")
                if key in fields:
                    raise InputError(f"`{words[0]}` is repeated. Give it once.")
                is_count = key in ("states", "actions")
                fields[key] = declared(whole(words[1], "count"), key[:-1]) if is_count else words[1]
            # Some years' files write the type without its keyword.
            elif keyword not in ("mdptype", "episodic", "continuing"):
                remedy = nearest(words[0][:100], _KEYWORDS)
                raise InputError(f"there is no keyword {quoted(words[0])}. {remedy}")
    return RawModel(as_listed(rows), **fields)
