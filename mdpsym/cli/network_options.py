"""The options that describe the built-in network, which `simulate` and `hunt` share."""

from typing import Annotated

import typer

LearnerOption = Annotated[
    str | None, typer.Option(metavar="table|network", help="What learns. A network needs the extra `deep`.")
]
HiddenOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="network: the widths of the layers. Default: 32,32.")
]
ActivationOption = Annotated[str | None, typer.Option(metavar="tanh|relu", help="network. Default: tanh.")]
OptimizerOption = Annotated[
    str | None,
    typer.Option(metavar="sgd|adam", help="network. Default: adam. Default step sizes: 0.02 and 0.001."),
]
ObservationsOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE|one-hot", help="network: its inputs. Default: the model's, else its grid, else one-hot."
    ),
]
