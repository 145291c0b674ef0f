"""The options that say which model, policy and TD method is meant. Every command takes them."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

from typing_extensions import TypedDict

from mdpsym.errors import InputError

DEFAULT_GAMMA = 0.99
MAX_N_STEP = 10_000
MAX_TIME_LIMIT = 10**12
MAX_ROLLOUT = 10**9
MAX_BINS = 10**6

Axes: TypeAlias = Literal["san", "asn", "sna", "nsa", "sn", "ns"]
Episodes: TypeAlias = Literal["stop", "continue"]
Weighting: TypeAlias = Literal["stationary", "discounted", "uniform"]
Ties: TypeAlias = Literal["first", "split"]
# A path, a keyword such as "uniform", or the data itself (an array, a list or a mapping).
Source: TypeAlias = Any


class Options(TypedDict, total=False):
    """The keyword arguments of every public function. Leaving one out, or None, means its default."""

    gamma: float | None
    policy: Source
    q_table: Source
    epsilon: float | None
    temperature: float | None
    ties: Ties | None
    start: Source
    terminal: str | Sequence[str | int] | None
    episodes: Episodes | None
    time_limit: int | str | None
    lambda_: float | None
    n_step: int | None
    weighting: Source
    behavior: Source
    action_values: bool | None
    features: Source
    kernel: Source
    env_args: Mapping[str, Any] | None
    state: Callable[[Any], Any] | None
    rollout: int | None
    bins: int | None
    columns: str | Mapping[str, str] | None
    axes: Axes | None
    normalize: bool | None
    substochastic: bool | None
    input_format: str | None
    seed: int | None


# These describe an analysis, so a model file cannot hold them.
ANALYSIS_ONLY = ("episodes", "lambda_", "n_step", "behavior", "action_values", "kernel")

_CHOICES = {"axes": Axes, "episodes": Episodes, "ties": Ties}
_SWITCHES = ("action_values", "normalize", "substochastic")
_EXCLUSIVE = [("policy", "q_table"), ("normalize", "substochastic"), ("features", "kernel")]


def flag(option: str) -> str:
    """The command-line spelling of a keyword argument."""
    return "--" + option.rstrip("_").replace("_", "-")


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known word closest to a misspelt one, or lists them."""
    known = list(known)
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."


def require_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{flag(option)} cannot be {value!r}. {nearest(str(value), choices)}")


def require_number(
    option: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse anything but None or a finite number from `low` to `high`."""
    if value is None:
        return
    number: Any = value
    right_kind = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (right_kind and low <= number <= high and abs(number) != math.inf):
        bounds = f" of at least {low:,.10g}" if low > -math.inf else ""
        bounds = f" from {low:,.10g} to {high:,.10g}" if high < math.inf else bounds
        kind = "whole" if whole else "finite"
        raise InputError(f"{flag(option)} must be a {kind} number{bounds}, not {value!r}.")


def used(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are None, and the switches that are off."""
    return {
        name: value for name, value in options.items() if (value if name in _SWITCHES else value is not None)
    }


def check_options(options: Options) -> None:
    """Refuse unknown options, values out of range, and options that contradict each other."""
    given = used(options)
    for name in options.keys() - Options.__optional_keys__:
        raise InputError(f"There is no option {name!r}. {nearest(name, Options.__annotations__)}")
    for name in ("gamma", "epsilon", "lambda_"):
        require_number(name, given.get(name), 0, 1)
    require_number("temperature", given.get("temperature"), 0)
    require_number("n_step", given.get("n_step"), 1, MAX_N_STEP, whole=True)
    require_number("rollout", given.get("rollout"), 1, MAX_ROLLOUT, whole=True)
    require_number("bins", given.get("bins"), 1, MAX_BINS, whole=True)
    if not (isinstance(limit := given.get("time_limit"), str) and limit == "none"):
        require_number("time_limit", limit, 1, MAX_TIME_LIMIT, whole=True)
    require_number("seed", given.get("seed"), 0, whole=True)
    for name in given.keys() & _CHOICES.keys():
        require_choice(name, given[name], get_args(_CHOICES[name]))
    for one, other in _EXCLUSIVE:
        if one in given and other in given:
            raise InputError(f"{flag(one)} and {flag(other)} contradict each other. Give only one.")
    if given.get("lambda_", 0) != 0 and given.get("n_step", 1) != 1:
        raise InputError("--lambda and --n-step name two different TD methods. Give only one.")
