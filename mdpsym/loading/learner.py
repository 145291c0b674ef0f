"""The options that say which learner is meant: a table, or one that moves through a kernel."""

from dataclasses import replace

from mdpsym import formats
from mdpsym.arrays import Floats
from mdpsym.chain.process import node_names
from mdpsym.errors import InputError, Note
from mdpsym.loading.overrides import keyword, label
from mdpsym.model import Model
from mdpsym.options import Options
from mdpsym.theory.kernel import square_root


def with_learner(model: Model, options: Options) -> tuple[Model, Floats | None]:
    """The model with the features in force, and the Φ of the learner's kernel Θ = ΦΦᵀ. A table has none."""
    features, kernel = options.get("features"), options.get("kernel")
    names = node_names(model, bool(options.get("action_values")))
    if kernel is not None:
        Theta = formats.read_kernel(kernel, names)
        try:
            return replace(model, features=None), square_root(Theta)
        except InputError as error:
            raise InputError(f"{label(kernel)} (kernel): {error}") from None
    if features is not None:
        model = replace(
            model, features=None if keyword(features) == "none" else formats.read_features(features, names)
        )
    elif options.get("action_values") and model.features is not None:
        message = "The model's features describe states, so --action-values leaves them out."
        model = replace(model, features=None, notes=(*model.notes, Note("features-unused", message)))
    return model, model.features
