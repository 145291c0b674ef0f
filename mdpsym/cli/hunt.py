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
from mdpsym.cli.shared import JsonFlag, OutputFile, PlotFile, with_model_options
from mdpsym.cli.status import watched
from mdpsym.options import Options


@with_model_options()
def hunt(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="The MDP whose policies, or rewards, to search.")
    ] = None,
    *,
    options: Options,
    states: Annotated[
        int | None, typer.Option(metavar="N", help="Without MODEL: search all chains of this size.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="N", help="Evaluations. Default: 100 to 2,000; for a network, 10 to 40."),
    ] = None,
    max_time: Annotated[
        float | None,
        typer.Option(metavar="T", help="table: the latest peak that counts. Default: max(1,000, states²)."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the worst as a model: .json or .npz.")
    ] = None,
    learner: LearnerOption = None,
    hidden: HiddenOption = None,
    activation: ActivationOption = None,
    optimizer: OptimizerOption = None,
    observations: ObservationsOption = None,
    alpha: Annotated[float | None, typer.Option(metavar="X", help="network: the step size.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="network: updates. Default: 2,000.")] = None,
    runs: Annotated[
        int | None, typer.Option(metavar="N", help="network: unseen seeds that test the result. Default: 16.")
    ] = None,
    as_json: JsonFlag = False,
    output: OutputFile = None,
    plot: PlotFile = None,
) -> None:
    """Which policy or chain is worst for a table, or which task for a network?

    Example: mdpsym hunt sample:cliff --epsilon 0.1 --save worst.json

    Example: mdpsym hunt --states 12 --learner network --plot worst.png
    """
    from mdpsym.render.views.hunt import hunt_view
    from mdpsym.render.views.network_hunt import network_hunt_view

    check_destinations(output, save, plot=plot)
    found = watched(
        lambda: mdpsym.hunt(
            model,
            states=states,
            budget=budget,
            max_time=max_time,
            save=save,
            learner=learner,
            hidden=hidden,
            activation=activation,
            optimizer=optimizer,
            observations=observations,
            alpha=alpha,
            steps=steps,
            runs=runs,
            **options,
        )
    )
    view = network_hunt_view if found.training else hunt_view
    deliver(found, lambda: view(found), as_json, output, plot)
