from typing import Any

import mdpsym
from mdpsym.cli.declare import Option, switch, with_options
from mdpsym.cli.options import MODEL_OPTIONS, OUTPUT_OPTIONS, ModelArgument
from mdpsym.cli.output import Outputs

_OPTIONS = {
    "objective": Option(str, "NAME", "rate (default), rise, margin, cosine, sparse or value-error."),
    "count": Option(int, "K", "How many witnesses to find. Default: 1."),
    "full": switch("Find each peak rise above 500 states too."),
}


@with_options(_OPTIONS, OUTPUT_OPTIONS, MODEL_OPTIONS)
def search(model: ModelArgument, **options: Any) -> None:
    """Which errors raise E? `score --error` and `simulate --init` read the file from --output.

    Example: mdpsym search sample:cliff --objective sparse --output witness.json
    """
    from mdpsym.render.views.search import search_view

    outputs = Outputs.taken_from(options)
    result = outputs.watch(lambda: mdpsym.search(model, **options))
    outputs.deliver(result, lambda found: search_view(found, outputs.output))
