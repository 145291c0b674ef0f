from typing import Any

import mdpsym
from mdpsym.cli.declare import Option, with_options
from mdpsym.cli.options import MODEL_OPTIONS, OUTPUT_OPTIONS, ModelArgument
from mdpsym.cli.output import Outputs

_OPTIONS = {
    "error": Option(str, "FILE", "Errors v − V: one, or one a row."),
    "estimate": Option(str, "FILE", "Value estimates v: one, or one checkpoint a row, in order."),
}


@with_options(_OPTIONS, OUTPUT_OPTIONS, MODEL_OPTIONS)
def score(model: ModelArgument, **options: Any) -> None:
    """Does TD raise E at my own errors or checkpoints?

    Example: mdpsym score sample:cliff --estimate checkpoints.npy
    """
    from mdpsym.render.views.score import score_view

    outputs = Outputs.taken_from(options)
    outputs.deliver(outputs.watch(lambda: mdpsym.score(model, **options)), score_view)
