"""The first estimate v, from which every method starts."""

import os

import numpy as np

from mdpsym import formats
from mdpsym.analysis.report import Figures
from mdpsym.arrays import Floats
from mdpsym.errors import InputError, Note
from mdpsym.learning.experiment import LARGEST_VALUE, Experiment
from mdpsym.options import Source, nearest
from mdpsym.results.document import Document

_KEYWORDS = ("witness", "zero", "random")


def first_estimate(experiment: Experiment, init: Source, notes: list[Note]) -> tuple[Floats, str]:
    """v over all of the model's states, and what to call it. A terminal state holds its true value."""
    keyword = init if isinstance(init, str) and init in _KEYWORDS else None
    if init is None or keyword == "witness":
        estimate, label = _from_witness(experiment, notes, insist=init is not None)
    elif keyword:
        estimate, label = _random(experiment) if init == "random" else np.zeros(len(experiment.values)), init
    else:
        label = os.fsdecode(init) if isinstance(init, str | os.PathLike) else "given"
        estimate = _given(experiment, init, label)
    first, live = experiment.values.copy(), experiment.analysis.builder.target.live
    first[live] = estimate[live]
    return first, label


def _near_truth(experiment: Experiment, error: Floats) -> Floats:
    return experiment.values + experiment.scale * experiment.chain.spread(error)


def _random(experiment: Experiment) -> Floats:
    return _near_truth(experiment, experiment.random("init").standard_normal(len(experiment.chain)))


def _from_witness(experiment: Experiment, notes: list[Note], insist: bool) -> tuple[Floats, str]:
    figures = Figures(experiment.analysis)
    witness = figures.witness()
    notes += [note for note in figures.notes if note not in notes]
    if witness:
        return _near_truth(experiment, witness.error), "witness"
    cause = f"there is no witness to start from (the verdict is {experiment.found.verdict})"
    if insist:
        raise InputError(
            f"{experiment.analysis.problem.model.source}: {cause}. Give --init zero, random or FILE."
        )
    notes.append(Note("random-init", f"The first estimate is random, as {cause}."))
    return _random(experiment), "random"


def _given(experiment: Experiment, init: Source, label: str) -> Floats:
    if isinstance(init, str) and init.isalpha() and not os.path.lexists(init):
        raise InputError(f"--init {init}: there is no such file. {nearest(init, _KEYWORDS)}")
    source = init.to_dict() if isinstance(init, Document) else init
    vectors, are_errors = formats.read_vectors(source, experiment.chain.names, "estimate")
    if len(vectors) != 1 and not are_errors:
        raise InputError(f"{label}: it holds {len(vectors):,} vectors. --init takes one estimate.")
    if abs(vectors[0]).max() > LARGEST_VALUE:
        raise InputError(f"{label}: it holds values above {LARGEST_VALUE:g}. Scale them down.")
    return np.asarray(experiment.values + experiment.scale * vectors[0] if are_errors else vectors[0])
