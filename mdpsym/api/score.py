"""Scoring the user's own errors."""

from typing import Unpack

from mdpsym import formats
from mdpsym.errors import InputError
from mdpsym.loading import analysis_of
from mdpsym.options import Options, Source
from mdpsym.results.document import Document
from mdpsym.results.score import Scores
from mdpsym.studies.score import scores_of


def score(
    model: Source, *, error: Source = None, estimate: Source = None, **options: Unpack[Options]
) -> Scores:
    """E, Ė and the two sides of the alignment condition, at errors e or at value estimates v = V + e.

    Give one of `error` and `estimate`: a file or an array, with one vector or one a row. Several estimates
    are checkpoints, and each change between them is split as `Monitor` splits it. With `features` (such as a
    network's Jacobian) or a `kernel`, Ė is that of TD through that kernel.
    """
    if (error is None) == (estimate is None):
        raise InputError("Give either --error FILE or --estimate FILE.")
    analysis = analysis_of(model, options)
    source, what = (estimate, "estimate") if error is None else (error, "error")
    source = source.to_dict() if isinstance(source, Document) else source
    vectors, are_errors = formats.read_vectors(source, analysis.builder.target.names, what)
    if error is None and are_errors:
        raise InputError("--estimate was given errors, such as a saved witness. Pass those with --error.")
    return scores_of(analysis, vectors, are_estimates=error is None)
