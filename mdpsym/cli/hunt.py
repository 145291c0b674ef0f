from pathlib import Path
from typing import Annotated, Any

import typer

import mdpsym
from mdpsym.cli.declare import Option, with_options
from mdpsym.cli.options import MODEL_OPTIONS, NETWORK_OPTIONS, OUTPUT_OPTIONS
from mdpsym.cli.output import Outputs

_Model = Annotated[
    str | None, typer.Argument(metavar="[MODEL]", help="The MDP whose policies, or rewards, to search.")
]
_OPTIONS = {
    "states": Option(int, "N", "Without MODEL: search all chains of this size."),
    "budget": Option(int, "N", "Evaluations. Default: 100 to 2,000; for a network, 10 to 40."),
    "max_time": Option(
        float, "T", "table: the latest peak that counts. Default: 100 × states, at least 1,000."
    ),
    "save": Option(Path, "FILE", "Write the worst as a model: .json or .npz."),
    "alpha": Option(float, "X", "network: the step size."),
    "steps": Option(int, "N", "network: updates. Default: 2,000."),
    "runs": Option(int, "N", "network: unseen seeds that test the result. Default: 16."),
}


@with_options(_OPTIONS, NETWORK_OPTIONS, OUTPUT_OPTIONS, MODEL_OPTIONS)
def hunt(model: _Model = None, **options: Any) -> None:
    """Which policy or chain is worst for a table, or which task for a network?

    Example: mdpsym hunt sample:cliff --epsilon 0.1 --save worst.json

    Example: mdpsym hunt --states 12 --learner network --plot worst.png
    """
    from mdpsym.render.views.hunt import hunt_view
    from mdpsym.render.views.network_hunt import network_hunt_view

    outputs = Outputs.taken_from(options, options.get("save"))
    found = outputs.watch(lambda: mdpsym.hunt(model, **options))
    outputs.deliver(found, network_hunt_view if found.training else hunt_view)
