import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import mdpsym
from mdpsym.cli.declare import Option, switch, with_options
from mdpsym.cli.options import MODEL_OPTIONS, OUTPUT_OPTIONS
from mdpsym.cli.output import Outputs
from mdpsym.cli.status import watched
from mdpsym.errors import InputError
from mdpsym.files import stdout_is_taken, write_atomically
from mdpsym.options import require_choice
from mdpsym.render.ci import OUTPUT_FORMATS, rendered

_PATHS = "Files, folders, sample:NAME or gym:ID. Default: paths in [tool.mdpsym], else this folder."
_OPTIONS = {
    "min_margin": Option(float, "X", "Fail a margin below X."),
    "max_rise": Option(float, "X", "Fail if E can rise by a factor above X."),
    "max_skew": Option(float, "X", "Fail a skew ratio ‖K‖/‖S‖ above X."),
    "require_reversible": Option(
        bool | None, None, "Fail an irreversible chain.", ("--require-reversible/--no-require-reversible",)
    ),
    "baseline": Option(Path, "FILE", "Fail only a rise that is new or worse than in FILE."),
    "update_baseline": switch("Accept today's rises, and write them to the baseline."),
    "exclude": Option(list[str], "PATTERN", "Skip these in a folder. Repeatable."),
    "config": Option(Path, "FILE", "Read [tool.mdpsym] from this file."),
    "isolated": switch("Ignore [tool.mdpsym]."),
    "jobs": Option(int, "N", "Use N worker processes. 0: one a core.", ("--jobs", "-j")),
    "output_format": Option(str, "FORMAT", f"{', '.join(OUTPUT_FORMATS)}. Default: text."),
    "json": OUTPUT_OPTIONS["json"],
    "output": Option(Path, "FILE", "Write the chosen format, or else JSON, to a file."),
    "verbose": switch("List every pass, skipped path and note.", "--verbose", "-v"),
}


@with_options(_OPTIONS, MODEL_OPTIONS)
def check(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help=_PATHS)] = None,
    **options: Any,
) -> None:
    """Fail the build if TD can raise E on any of these models.

    --min-margin, --max-rise or --baseline takes the place of that plain rule. Exits 0 if all pass, 1 if
    one fails, and 2 if one is unreadable or undecided, or none is found.

    Example: mdpsym check envs/ --max-rise 1.2
    """
    outputs, output_format = Outputs.taken_from(options), options.pop("output_format", None)
    if outputs.json and output_format not in (None, "json"):
        raise InputError("--json and --output-format contradict each other. Give only one.")
    if options.pop("isolated", False) and options.setdefault("config", False):
        raise InputError("--config and --isolated contradict each other. Give only one.")
    chosen = output_format or ("json" if outputs.json or outputs.output else "text")
    require_choice("output_format", chosen, OUTPUT_FORMATS)
    # After Ctrl-C, Python's resource tracker frees the workers' locks. It need not announce that.
    quiet = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, quiet))
    result = watched(lambda: mdpsym.check(*paths or (), reports=chosen == "json", **options))
    if output := outputs.output:
        with write_atomically(output) as stream:
            stream.write(rendered(result, chosen, outputs.verbose).encode())
    # With the chosen format in a file, the log of a CI job still needs to say what failed.
    if not (output and (outputs.json or output_format == "json")) and not stdout_is_taken():
        sys.stdout.write(rendered(result, "text" if output else chosen, outputs.verbose, for_stdout=True))
    raise typer.Exit(result.exit_code)
