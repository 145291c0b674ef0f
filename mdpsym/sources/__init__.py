"""Where a model comes from: an environment, or anything that `formats` reads."""

from mdpsym import formats
from mdpsym.errors import InputError
from mdpsym.formats.validation.build import build_model
from mdpsym.formats.values import about
from mdpsym.model import Model
from mdpsym.options import Options, Source
from mdpsym.sources.table import draft_of_environment, read_environment


def read_model(source: Source, options: Options) -> Model:
    """The model that `source` names or holds, before the options are laid over it."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and source.startswith("gym:"):
        with about(source):
            draft = read_environment(source.removeprefix("gym:"), options.get("env_args") or {})
            return build_model(draft, source, options)
    if options.get("env_args"):
        raise InputError("--env-arg applies only to gym: models. Leave it out.")
    if hasattr(source, "unwrapped"):
        with about("environment"):
            return build_model(draft_of_environment(source.unwrapped), "environment", options)
    return formats.read_model(source, options)
