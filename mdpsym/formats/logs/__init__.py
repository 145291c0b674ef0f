"""Estimating a model from a log of experience."""

from mdpsym.formats.logs.episodes import draft_of_log
from mdpsym.formats.validation.build import build_model
from mdpsym.model import Model
from mdpsym.model.log import Log
from mdpsym.options import Options


def model_of_log(log: Log, source: str, options: Options) -> Model:
    """Probabilities are the observed frequencies, and rewards the observed means."""
    return build_model(draft_of_log(log), source, options)
