import sys
from pathlib import Path
from typing import Annotated

import typer

import mdpsym
from mdpsym.cli.output import check_destinations
from mdpsym.cli.shared import ModelArgument, with_model_options
from mdpsym.cli.status import watched
from mdpsym.options import ANALYSIS_ONLY, Options
from mdpsym.render.text import printable


@with_model_options(without=ANALYSIS_ONLY)
def convert(
    model: ModelArgument,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .json or .npz file to write.")],
    *,
    options: Options,
) -> None:
    """Write a model, with the options applied, as JSON or .npz.

    Example: mdpsym convert gym:FrozenLake-v1 lake.json --policy optimal --epsilon 0.1
    """
    check_destinations(out)
    written = watched(lambda: mdpsym.convert(model, out, **options))
    lines = [f"Note: {note.message}" for note in written.notes]
    if written.experience is not None:
        lines.append(
            "Note: the file holds the estimated model, not the steps, so its margin will have no interval."
        )
    lines.append(f"Wrote {out}: {len(written.states):,} states, {len(written.actions):,} actions.")
    print(*map(printable, lines), sep="\n", file=sys.stderr)
