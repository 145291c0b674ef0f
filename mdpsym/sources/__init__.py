"""Where a model comes from: an environment, or anything that `formats` reads."""

from dataclasses import replace

from mdpsym import formats
from mdpsym.errors import InputError
from mdpsym.formats.validation.build import build_model
from mdpsym.formats.values import about
from mdpsym.model import Model
from mdpsym.options import Options, Source
from mdpsym.sources.registry import make
from mdpsym.sources.table import draft_of_environment


def read_model(source: Source, options: Options) -> Model:
    """The model that `source` names or holds, before the options are laid over it."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and source.startswith("gym:"):
        with about(source):
            name = source.removeprefix("gym:")
            with make(name, options.get("env_args") or {}, options.get("seed") or 0) as environment:
                return _table(environment, source, name, options)
    if options.get("env_args"):
        raise InputError("--env-arg applies only to gym: models. Leave it out.")
    if hasattr(source, "unwrapped"):
        with about("environment"):
            return _table(source, "environment", None, options)
    return formats.read_model(source, options)


def _table(environment: Source, source: str, name: str | None, options: Options) -> Model:
    model = build_model(draft_of_environment(environment.unwrapped, name), source, options)
    limit = getattr(getattr(environment, "spec", None), "max_episode_steps", None)
    return replace(model, route="table", time_limit=limit)
