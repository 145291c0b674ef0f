from pathlib import Path
from typing import Annotated

import typer

import mdpsym
from mdpsym.cli.network_options import (
    ActivationOption,
    HiddenOption,
    LearnerOption,
    ObservationsOption,
    OptimizerOption,
)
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
def simulate(
    model: ModelArgument,
    *,
    options: Options,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="expected, descent, features, td or mc. Repeatable. Default: expected, and for a network "
            "descent too.",
        ),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="KIND|FILE",
            help="The first estimate: witness, zero, random or a file. Default: the witness, else random.",
        ),
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="T", help="Step size × steps. Default: the rise and the fall.")
    ] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points on a curve. Default: 101.")] = None,
    alpha: Annotated[float | None, typer.Option(metavar="X", help="td, mc, network: the step size.")] = None,
    alpha_decay: Annotated[
        float | None,
        typer.Option(metavar="X", help="td, mc, network: step k has the size alpha / (1 + X k)."),
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="td, mc, network: updates in a run.")] = None,
    runs: Annotated[
        int | None,
        typer.Option(metavar="N", help="td, mc, network: seeds. Default: up to 100, or 16 networks."),
    ] = None,
    rate_weights: Annotated[
        float | None, typer.Option(metavar="X", help="features: the learning rate of w. Default: 0.")
    ] = None,
    rate_features: Annotated[
        float | None, typer.Option(metavar="X", help="features: the learning rate of Φ. Default: 1.")
    ] = None,
    width: Annotated[
        int | None, typer.Option(metavar="K", help="features: how many random ones. Default: 4.")
    ] = None,
    learner: LearnerOption = None,
    hidden: HiddenOption = None,
    activation: ActivationOption = None,
    optimizer: OptimizerOption = None,
    observations: ObservationsOption = None,
    batch: Annotated[
        int | None, typer.Option(metavar="N", help="network, td: transitions in a minibatch. Default: 32.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="network: also judge the last layer's features.")
    ] = False,
    as_json: JsonFlag = False,
    output: OutputFile = None,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Save the curves.")] = None,
    plot: PlotFile = None,
    html: HtmlFile = None,
    verbose: VerboseFlag = False,
) -> None:
    """What happens to E and the value error when TD really runs?

    Example: mdpsym simulate sample:corridor --method expected --method td --method descent

    Example: mdpsym simulate sample:four-rooms --policy optimal --epsilon 0.1 --learner network
    """
    from mdpsym.render.curves_csv import save_curves
    from mdpsym.render.views.network import network_view
    from mdpsym.render.views.simulation import simulation_view

    check_destinations(output, csv, plot=plot, html=html)
    result = watched(
        lambda: mdpsym.simulate(
            model,
            method=method or None,
            init=init,
            time=time,
            points=points,
            alpha=alpha,
            alpha_decay=alpha_decay,
            steps=steps,
            runs=runs,
            rate_weights=rate_weights,
            rate_features=rate_features,
            width=width,
            learner=learner,
            hidden=hidden,
            activation=activation,
            optimizer=optimizer,
            observations=observations,
            batch=batch,
            full=full,
            **options,
        ),
        verbose,
    )
    if csv:
        save_curves(result, csv)
    view = network_view if result.network else simulation_view
    deliver(result, lambda: view(result), as_json, output, plot, html)
