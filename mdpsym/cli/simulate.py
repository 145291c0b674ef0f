from pathlib import Path
from typing import Any

import mdpsym
from mdpsym.cli.declare import Option, switch, with_options
from mdpsym.cli.options import MODEL_OPTIONS, NETWORK_OPTIONS, OUTPUT_OPTIONS, ModelArgument
from mdpsym.cli.output import Outputs

_OPTIONS = {
    "method": Option(
        list[str],
        "NAME",
        "expected, descent, features, td or mc. Repeatable. Default: expected; for a network, descent too.",
    ),
    "init": Option(
        str,
        "KIND|FILE",
        "The first estimate: witness, zero, random or a file. Default: the witness, else random.",
    ),
    "time": Option(float, "T", "Step size × steps. Default: the rise and the fall."),
    "points": Option(int, "N", "Points on a curve. Default: 101."),
    "alpha": Option(float, "X", "td, mc, network: the step size."),
    "alpha_decay": Option(float, "X", "td, mc, network: step k has the size alpha / (1 + X k)."),
    "steps": Option(int, "N", "td, mc, network: updates in a run."),
    "runs": Option(int, "N", "td, mc, network: seeds. Default: up to 100, or 16 networks."),
    "rate_weights": Option(float, "X", "features: the learning rate of w. Default: 0."),
    "rate_features": Option(float, "X", "features: the learning rate of Φ. Default: 1."),
    "width": Option(int, "K", "features: how many random ones. Default: 4."),
    "batch": Option(int, "N", "network, td: transitions in a minibatch. Default: 32."),
    "full": switch("network: also judge the last layer's features."),
    "csv": Option(Path, "FILE", "Save the curves."),
}


@with_options(_OPTIONS, NETWORK_OPTIONS, OUTPUT_OPTIONS, MODEL_OPTIONS)
def simulate(model: ModelArgument, **options: Any) -> None:
    """What happens to E and the value error when TD really runs?

    Example: mdpsym simulate sample:corridor --method expected --method td --method descent

    Example: mdpsym simulate sample:four-rooms --policy optimal --epsilon 0.1 --learner network
    """
    from mdpsym.render.curves_csv import save_curves
    from mdpsym.render.views.network import network_view
    from mdpsym.render.views.simulation import simulation_view

    outputs = Outputs.taken_from(options, csv := options.pop("csv", None))
    result = outputs.watch(lambda: mdpsym.simulate(model, **options))
    if csv:
        save_curves(result, csv)
    outputs.deliver(result, network_view if result.network else simulation_view)
