"""The course text format, which begins `numStates`."""

from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.file import File
from mdpsym.formats.labels import declared
from mdpsym.formats.lines import Transitions, content_lines, decimal, each_line, require_fields, whole
from mdpsym.formats.raw import Listed, RawModel
from mdpsym.formats.values import quoted
from mdpsym.options import Options, nearest

_KEYWORDS = ["numStates", "numActions", "start", "end", "transition", "mdptype", "discount"]
_COUNTS = {"numstates": "states", "numactions": "actions"}


def read(file: File, options: Options) -> RawModel:
    found = Transitions()
    fields: dict[str, Any] = {}

    def state(text: str) -> int:
        return whole(text, "state", fields["states"].count)

    def take(line: str) -> None:
        words = line.split()
        keyword = words[0].lower()
        if keyword in ("transition", "start", "end") and not ("states" in fields and "actions" in fields):
            raise InputError(f"`{keyword}` comes too early. Put `numStates` and `numActions` first.")
        if keyword == "transition":
            require_fields(words, "transition state action next reward probability")
            action = whole(words[2], "action", fields["actions"].count)
            found.add(state(words[1]), action, state(words[3]), decimal(words[5]), decimal(words[4]))
        elif keyword == "end":
            fields.setdefault("terminal", set()).update(state(word) for word in words[1:] if word != "-1")
        elif keyword in (*_COUNTS, "start", "discount"):
            require_fields(words, f"{words[0]} value")
            key = _COUNTS.get(keyword, "gamma" if keyword == "discount" else keyword)
            if key in fields:
                raise InputError(f"`{words[0]}` is repeated. Give it once.")
            fields[key] = declared(whole(words[1], "count"), key[:-1]) if keyword in _COUNTS else words[1]
        # Some years' files write the type without its keyword.
        elif keyword not in ("mdptype", "episodic", "continuing"):
            raise InputError(f"there is no keyword {quoted(words[0])}. {nearest(words[0][:100], _KEYWORDS)}")

    each_line(content_lines(file.text, "#"), take)
    return RawModel(Listed(*found.columns()), **fields)
