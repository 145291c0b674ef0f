from typing import Annotated

import typer

import mdpsym
from mdpsym.cli.output import check_destinations, deliver
from mdpsym.cli.shared import (
    HtmlFile,
    JsonFlag,
    ModelArgument,
    OutputFile,
    PlotFile,
    VerboseFlag,
    with_model_options,
)
from mdpsym.cli.status import watched
from mdpsym.options import Options


@with_model_options()
def score(
    model: ModelArgument,
    *,
    options: Options,
    error: Annotated[
        str | None, typer.Option(metavar="FILE", help="Errors v − V: one, or one a row.")
    ] = None,
    estimate: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Value estimates v: one, or one checkpoint a row, in order."),
    ] = None,
    as_json: JsonFlag = False,
    output: OutputFile = None,
    plot: PlotFile = None,
    html: HtmlFile = None,
    verbose: VerboseFlag = False,
) -> None:
    """Does TD raise E at my own errors or checkpoints?

    Example: mdpsym score sample:cliff --estimate checkpoints.npy
    """
    from mdpsym.render.views.score import score_view

    check_destinations(output, plot=plot, html=html)
    result = watched(lambda: mdpsym.score(model, error=error, estimate=estimate, **options), verbose)
    deliver(result, lambda: score_view(result), as_json, output, plot, html)
