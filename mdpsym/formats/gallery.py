"""The bundled sample models."""

import json
from pathlib import Path

from mdpsym.errors import InputError
from mdpsym.options import nearest

# From the simplest to the most special.
_NAMES = (
    "corridor",
    "four-rooms",
    "four-rooms-open",
    "ring",
    "network-trap",
    "tsitsiklis-van-roy",
    "random-walk-5",
    "random-walk-19",
    "gridworld",
    "cliff",
    "reversible",
    "baird",
    "w-to-2w",
)


def samples() -> list[tuple[str, str, Path]]:
    """Each sample's name, what it teaches, and its file."""
    paths = {name: sample_path(name) for name in _NAMES}
    return [(name, json.loads(path.read_bytes())["description"], path) for name, path in paths.items()]


def sample_path(name: str) -> Path:
    if name not in _NAMES:
        raise InputError(f"there is no such sample. {nearest(name, _NAMES)}")
    package = Path(__file__).resolve().parent.parent
    # A wheel holds the folder inside the package, and a checkout beside it.
    folder = package / "sample_mdps" if (package / "sample_mdps").is_dir() else package.parent / "sample_mdps"
    return folder / f"{name}.json"
