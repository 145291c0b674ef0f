"""Finding the errors that raise E."""

from typing import Unpack

from mdpsym.loading import analysis_of
from mdpsym.options import Options, Source, require_choice, require_number
from mdpsym.results.search import Search
from mdpsym.studies.search import OBJECTIVES, search_of

_MOST_WITNESSES = 100


def search(
    model: Source,
    *,
    objective: str | None = None,
    count: int | None = None,
    full: bool = False,
    **options: Unpack[Options],
) -> Search:
    """The best `count` witnesses, best first. There are none on an aligned model.

    `objective` is "rate" (the default), "rise", "margin", "cosine", "sparse" or "value-error". `full`
    finds each witness's peak rise above 500 states too.
    """
    objective = "rate" if objective is None else objective
    require_choice("objective", objective, list(OBJECTIVES))
    require_number("count", count, 1, _MOST_WITNESSES, whole=True)
    return search_of(analysis_of(model, options), objective, count or 1, full)
