"""The margins that a project has accepted.

A baseline is the output of `check --json`, or only the keys of it that are read here. Users keep
these files, so those keys stay readable and all others are ignored.
"""

import json
import os
import sys
from collections.abc import Iterable
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from mdpsym.checks.config import Config
from mdpsym.checks.patterns import absolute, identity, is_path
from mdpsym.errors import InputError, Note
from mdpsym.files import is_output, mark_as_input, mark_as_output, write_atomically
from mdpsym.formats import json_file
from mdpsym.formats.file import open_file
from mdpsym.formats.values import about
from mdpsym.results.check import Checked
from mdpsym.results.document import SCHEMA_VERSION
from mdpsym.results.report import Alignment
from mdpsym.tolerances import EXACT_MARGIN

_REMEDY = "Give the output of `mdpsym check --json`, or make a new file with --update-baseline."


def change(before: Alignment, now: Alignment) -> float:
    """How far the margin moved. Zero within its accuracy, which covers another machine's rounding."""
    assert before.margin is not None and now.margin is not None
    accuracy = max(EXACT_MARGIN, before.margin_error or 0, now.margin_error or 0)
    return now.margin - before.margin if abs(now.margin - before.margin) > accuracy else 0.0


@dataclass(frozen=True, eq=False)
class Baseline:
    path: Path
    # The folder that its ids start at.
    root: Path
    # By `_key`: a model's id, and what was accepted.
    entries: dict[Path | str, tuple[str, Alignment]]

    @classmethod
    def read(cls, path: Path, config: Config, *, to_update: bool) -> "Baseline":
        if is_output(path):
            raise InputError(
                f"{path}: this is the baseline, so --output does not overwrite it. "
                "Use --update-baseline, without --output, to renew it."
            )
        if to_update:
            mark_as_output(path)
        if to_update and not os.path.lexists(path):
            return cls(path, config.root, {})
        with about(f"{path} (baseline)"):
            if not os.path.lexists(path):
                raise InputError("there is no such file. Check the name, or make it with --update-baseline.")
            # In a context of its own, so that it does not yet count as an input that no one may write.
            stored = _entries(Context().run(lambda: json_file.load(open_file(path))))
        if not to_update:
            mark_as_input(path)
        # Without [tool.mdpsym] the root depends on where the file was made from, and its ids show where.
        folders = [config.root] if config.declared else [config.root, *absolute(path).parents]
        root = max(folders, key=lambda folder: sum(os.path.lexists(folder / name) for name in stored))
        keys = (_key(absolute(root / name) if is_path(name) else name) for name in stored)
        return cls(path, root, dict(zip(keys, stored.items(), strict=True)))

    def accepted(self, place: Path | str) -> Alignment | None:
        entry = self.entries.get(_key(place))
        return entry and entry[1]

    def slack(self, results: Iterable[Checked]) -> list[Note]:
        """A note if the file allows more than the models need."""
        better = 0
        for result in results:
            before, now = self.accepted(result.path or result.id), result.alignment
            if before and now and result.status == "pass" and before.verdict == "can-rise":
                better += change(before, now) > 0
        message = f"{better:,} of the models did better than {self.path}. --update-baseline locks that in."
        return [Note("baseline-slack", message)] if better else []

    def update(self, results: Iterable[Checked]) -> Note:
        """Accept today's rises. A model that was not checked, or had no verdict, keeps its entry."""
        old = {key: entry for key, entry in self.entries.items() if entry[1].verdict == "can-rise"}
        new = {key: entry for key, entry in old.items() if isinstance(key, str) or os.path.lexists(key)}
        for result in results:
            key, now = _key(result.path or result.id), result.alignment
            if now and now.verdict == "aligned":
                new.pop(key, None)
            # An unchanged margin keeps its digits, so that the diff shows only what moved.
            elif now and now.verdict == "can-rise" and (key not in new or change(new[key][1], now)):
                new[key] = result.id, now
        with write_atomically(self.path) as stream:
            stream.write(_text(dict(new.values())).encode())
        moves = [change(old[key][1], new[key][1]) for key in old.keys() & new.keys()]
        return Note(
            "baseline-updated",
            f"Updated {self.path}: {len(new) - len(moves):,} added, {sum(m < 0 for m in moves):,} worse, "
            f"{sum(m > 0 for m in moves):,} better, {len(old) - len(moves):,} removed.",
        )


def _key(place: Path | str) -> Path | str:
    return identity(place) if isinstance(place, Path) else place


def _entries(document: Any) -> dict[str, Alignment]:
    match document:
        case {"schema_version": int(version)} if version > SCHEMA_VERSION:
            raise InputError(f"a later release wrote it (schema version {version}). Upgrade mdpsym.")
        case {"schema_version": int(), "results": list(results)}:
            found = (_entry(index, result) for index, result in enumerate(results))
            return {name: alignment for name, alignment in found if alignment}
    raise InputError(f"it is no baseline, as it lacks `schema_version` or `results`. {_REMEDY}")


def _entry(index: int, result: Any) -> tuple[str, Alignment | None]:
    match result:
        case {"id": str(name), "report": report} | {"source": str(name), "report": report}:
            name = name if "id" in result else PurePath(name.replace("\\", "/")).as_posix()
            match report:
                case None | {"alignment": {"verdict": "undecided" | "indefinite"}}:
                    return name, None
                case {"alignment": {"verdict": "aligned" | "can-rise" as verdict, "margin": margin, **rest}}:
                    figures: tuple[Any, Any] = margin, rest.get("margin_error") or 0.0
                    if all(type(x) in (int, float) and abs(x) <= sys.float_info.max for x in figures):
                        return name, Alignment(verdict, *figures)
    raise InputError(f"results[{index}] lacks its id, its verdict or a finite margin. {_REMEDY}")


def _text(entries: dict[str, Alignment]) -> str:
    """One line a model, so that changes are easy to review and to merge."""
    lines = []
    for name, entry in sorted(entries.items()):
        # Rounded well within the accuracy that `change` allows.
        margin, error = round(entry.margin or 0, 9), float(f"{entry.margin_error or 0:.2g}")
        alignment = {"verdict": entry.verdict, "margin": margin, "margin_error": error}
        lines.append("\n  " + json.dumps({"id": name, "report": {"alignment": alignment}}))
    return f'{{"schema_version": {SCHEMA_VERSION}, "results": [{",".join(lines)}\n]}}\n'
