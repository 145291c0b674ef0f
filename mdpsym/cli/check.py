import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import mdpsym
from mdpsym.cli.output import check_destinations
from mdpsym.cli.shared import JsonFlag, with_model_options
from mdpsym.cli.status import watched
from mdpsym.errors import InputError
from mdpsym.files import stdout_is_taken, write_atomically
from mdpsym.options import Options, require_choice
from mdpsym.render.ci import OUTPUT_FORMATS, rendered


@with_model_options()
def check(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Files, folders, sample:NAME or gym:ID. Default: paths in [tool.mdpsym], else this folder.",
        ),
    ] = None,
    *,
    options: Options,
    min_margin: Annotated[float | None, typer.Option(metavar="X", help="Fail a margin below X.")] = None,
    max_rise: Annotated[
        float | None, typer.Option(metavar="X", help="Fail if E can rise by a factor above X.")
    ] = None,
    max_skew: Annotated[
        float | None, typer.Option(metavar="X", help="Fail a skew ratio ‖K‖/‖S‖ above X.")
    ] = None,
    require_reversible: Annotated[bool | None, typer.Option(help="Fail an irreversible chain.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fail only a rise that is new or worse than in FILE.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Accept today's rises, and write them to the baseline.")
    ] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Skip these in a folder. Repeatable.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read [tool.mdpsym] from this file.")
    ] = None,
    isolated: Annotated[bool, typer.Option("--isolated", help="Ignore [tool.mdpsym].")] = False,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Use N worker processes. 0: one a core.")
    ] = None,
    output_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help=f"{', '.join(OUTPUT_FORMATS)}. Default: text.")
    ] = None,
    as_json: JsonFlag = False,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the chosen format, or else JSON, to a file.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every pass, skipped path and note.")
    ] = False,
) -> None:
    """Fail the build if TD can raise E on any of these models.

    --min-margin, --max-rise or --baseline takes the place of that plain rule. Exits 0 if all pass, 1 if
    one fails, and 2 if one is unreadable or undecided, or none is found.

    Example: mdpsym check envs/ --max-rise 1.2
    """
    if as_json and output_format not in (None, "json"):
        raise InputError("--json and --output-format contradict each other. Give only one.")
    if config and isolated:
        raise InputError("--config and --isolated contradict each other. Give only one.")
    chosen = output_format or ("json" if as_json or output else "text")
    require_choice("output_format", chosen, OUTPUT_FORMATS)
    check_destinations(output)
    # After Ctrl-C, Python's resource tracker frees the workers' locks. It need not announce that.
    quiet = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, quiet))
    result = watched(
        lambda: mdpsym.check(
            *paths or (),
            min_margin=min_margin,
            max_rise=max_rise,
            max_skew=max_skew,
            require_reversible=require_reversible,
            baseline=baseline,
            update_baseline=update_baseline,
            exclude=exclude or (),
            config=config or not isolated,
            jobs=jobs,
            reports=chosen == "json",
            **options,
        )
    )
    if output:
        with write_atomically(output) as stream:
            stream.write(rendered(result, chosen, verbose).encode())
    # With the chosen format in a file, the log of a CI job still needs to say what failed.
    if not (output and (as_json or output_format == "json")) and not stdout_is_taken():
        sys.stdout.write(rendered(result, "text" if output else chosen, verbose, for_stdout=True))
    raise typer.Exit(result.exit_code)
