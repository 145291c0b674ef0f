"""[tool.mdpsym] in pyproject.toml. Its paths start at that file's folder."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any

from mdpsym.checks.choices import LIMIT_NAMES, Choices
from mdpsym.checks.patterns import Pattern, absolute, is_path, relative, spelt
from mdpsym.errors import InputError
from mdpsym.files import mark_as_input
from mdpsym.formats.values import about, quoted
from mdpsym.options import Options, flag, nearest, require_number

FILE_NAME = "pyproject.toml"

# Each key is spelt as its flag is.
_CHOICE_KEYS = {flag(name).removeprefix("--"): name for name in (*LIMIT_NAMES, *Options.__annotations__)}
_PROJECT_KEYS = ("paths", "exclude", "baseline", "jobs", "per-path")
_SWITCHES = ("require-reversible", "action-values", "normalize", "substochastic")
# The values of the other keys are checked with the flags, or against the model.
_KINDS = {
    ("paths", "exclude"): (list, 'a list of paths, such as ["envs"]'),
    ("baseline", "input-format"): (str, "text in quotes"),
    ("per-path", "env-args"): (dict, "a table"),
    _SWITCHES: (bool, "true or false"),
}


@dataclass(frozen=True, eq=False)
class Config:
    """`paths` and `baseline` are spelt from the working folder."""

    root: Path
    # Whether a [tool.mdpsym] table marks `root`.
    declared: bool = False
    paths: tuple[str, ...] = (".",)
    exclude: tuple[Pattern, ...] = ()
    baseline: str | None = None
    jobs: int | None = None
    choices: Choices = field(default_factory=Choices)
    per_path: Mapping[str, Choices] = field(default_factory=dict)

    def tables_for(self, name: str, path: Path | None) -> list[str]:
        """The keys of `per_path` that apply to a model, in the order written."""
        if path is None:
            return [key for key in self.per_path if not is_path(key) and fnmatchcase(name, key)]
        return [key for key in self.per_path if Pattern(key, self.root).matches(path, or_above=True)]


def find_config(named: str | PathLike[str] | bool) -> Config:
    """That of a named file; for True the nearest at or above the working folder; for False none."""
    if not isinstance(named, bool):
        if (config := _read(absolute(Path(named)))) is None:
            raise InputError(f"{named}: it has no [tool.mdpsym] table. Add one, or leave out --config.")
        return config
    folders = [Path.cwd(), *Path.cwd().parents]
    for folder in folders:
        if named and (folder / FILE_NAME).is_file() and (config := _read(folder / FILE_NAME)):
            return config
    roots = (folder for folder in folders if (folder / FILE_NAME).exists() or (folder / ".git").exists())
    return Config(next(roots, folders[0]))


def _read(path: Path) -> Config | None:
    with about(_from_here(path)):
        mark_as_input(path)
        try:
            tools = tomllib.loads(path.read_text("utf-8-sig")).get("tool")
        except OSError as error:
            raise InputError(f"cannot read it ({error.strerror}). Check its name and permissions.") from error
        except ValueError as error:
            raise InputError(f"invalid TOML: {error}. Correct it there.") from error
        if not isinstance(tools, dict) or "mdpsym" not in tools:
            return None
        return _config(tools["mdpsym"], path.parent)


def _config(table: Any, root: Path) -> Config:
    with about("[tool.mdpsym]"):
        choices = _choices(table, root, _PROJECT_KEYS)
        require_number("jobs", table.get("jobs"), 0, whole=True)
    paths, per_path = table.get("paths") or ["."], {}
    for key, own in table.get("per-path", {}).items():
        with about(f'[tool.mdpsym.per-path."{key}"]'):
            per_path[key] = _choices(own, root)
    return Config(
        root=root,
        declared=True,
        paths=tuple(_from_here(root / name) if is_path(name) else name for name in paths),
        exclude=tuple(Pattern(text, root) for text in table.get("exclude", ())),
        baseline=_from_here(root / table["baseline"]) if "baseline" in table else None,
        jobs=table.get("jobs"),
        choices=choices,
        per_path=per_path,
    )


def _choices(table: Any, root: Path, other_keys: tuple[str, ...] = ()) -> Choices:
    if not isinstance(table, dict):
        raise InputError(f"it must be a table, not {quoted(table)}. Put its keys under that heading.")
    for key, value in table.items():
        if key not in other_keys:
            _require_known(key, other_keys)
        _require_kind(key, value)
    given = {_CHOICE_KEYS[key]: value for key, value in table.items() if key in _CHOICE_KEYS}
    for name, file in Choices(given).files():
        # A start may be a state instead.
        if name != "start" or (root / file).is_file():
            given[name] = _from_here(root / file)
    return Choices.checked(given)


def _require_known(key: str, other_keys: tuple[str, ...]) -> None:
    if key in _PROJECT_KEYS:
        raise InputError(f"{key!r} holds for the whole project. Move it up to [tool.mdpsym].")
    if key not in _CHOICE_KEYS:
        raise InputError(f"there is no key {quoted(key)}. {nearest(key, [*other_keys, *_CHOICE_KEYS])}")


def _require_kind(key: str, value: Any) -> None:
    if isinstance(value, bool) and key not in _SWITCHES:
        raise InputError(f"{key} cannot be {str(value).lower()}. Give it a value, or leave it out.")
    for keys, (kind, wanted) in _KINDS.items():
        items = value if isinstance(value, list) else []
        if key in keys and not (isinstance(value, kind) and all(isinstance(v, str) and v for v in items)):
            raise InputError(f"{key} must be {wanted}, not {quoted(value)}.")


def _from_here(path: Path) -> str:
    return spelt(relative(absolute(path), Path.cwd()))
