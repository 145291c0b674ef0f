"""The arguments and options that several commands take, declared once."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from mdpsym.cli.env_args import key_and_value
from mdpsym.options import flag, used

Command: TypeAlias = Callable[..., None]

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file, - for standard input, sample:NAME or gym:ID.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", metavar="FILE", help="Write the JSON to a file.")
]
PlotFile = Annotated[Path | None, typer.Option("--plot", metavar="FILE", help="Draw it: .png, .svg or .pdf.")]
HtmlFile = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Write one self-contained page.")
]
VerboseFlag = Annotated[
    bool, typer.Option("--verbose", "-v", help="Show which solvers were chosen, and why.")
]

# name: (type, placeholder, help). Each is a key of `Options`.
_MODEL_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "gamma": (float, "X", "The discount. Default: the model's, else 0.99."),
    "policy": (str, "FILE|uniform|optimal", "Default: the model's, else uniform."),
    "q_table": (str, "FILE", "Act greedily on these values, [state][action]."),
    "epsilon": (float, "X", "Mix the policy with this share of the uniform one."),
    "temperature": (float, "X", "Softmax over the optimal or given Q."),
    "ties": (str, "first|split", "Which of the best actions to take. Default: first."),
    "start": (str, "STATE|FILE|uniform", "Where episodes start. Default: the model's, else uniform."),
    "terminal": (str, "A,B|none", "The terminal states. Default: the model's, else the absorbing ones."),
    "episodes": (str, "stop|continue", "Whether TD bootstraps across a reset. Default: stop."),
    "time_limit": (str, "N|none", "Cut each episode after N steps. Default: the model's or environment's."),
    "lambda_": (float, "X", "Use TD(λ). 1 is Monte Carlo."),
    "n_step": (int, "N", "Use n-step TD."),
    "weighting": (
        str,
        "KIND|FILE",
        "μ: stationary, discounted, uniform or a file. Default: the model's, else stationary.",
    ),
    "behavior": (str, "FILE|uniform", "Take μ from this policy (off-policy TD)."),
    "action_values": (bool, None, "Learn Q over state-action pairs (SARSA, critics)."),
    "features": (str, "FILE|none", "Learn through these features or this Jacobian, [state][feature]."),
    "kernel": (str, "FILE", "Learn through this kernel Θ, [state][state]."),
    "env_args": (list[str], "KEY=VALUE", "An argument for a gym: environment. Repeatable."),
    "rollout": (int, "N", "Steps to sample from an environment with no table. Default: 100,000."),
    "bins": (int, "K", "Bins on each axis of continuous observations. Default: as many as the data fill."),
    "columns": (str, "state=A,next=B,…", "Which column of a list or log is which. Default: by the header."),
    "axes": (str, "ORDER", "An array's order of state, action and next: san, asn, sna, nsa, sn or ns."),
    "normalize": (bool, None, "Scale each row to sum to 1."),
    "substochastic": (bool, None, "What a row lacks is the chance that the episode ends."),
    "input_format": (str, "NAME", "The file's format, if its name and content do not tell."),
    "seed": (int, "N", "Seed for the random choices. Default: 0."),
}


def with_model_options(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the model options. It receives those that were used as one `options` dict."""
    names = [name for name in _MODEL_OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            options = used({name: arguments.pop(name) for name in names})
            if "env_args" in options:
                options["env_args"] = dict(map(key_and_value, options["env_args"]))
            if options.get("time_limit", "").isdecimal():
                options["time_limit"] = int(options["time_limit"])
            command(**arguments, options=options)

        own = [part for part in inspect.signature(command).parameters.values() if part.name != "options"]
        parameters = [*own, *map(_parameter, names)]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {part.name: part.annotation for part in parameters}
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, placeholder, text = _MODEL_OPTIONS[name]
    option = typer.Option("--env-arg" if name == "env_args" else flag(name), metavar=placeholder, help=text)
    annotation = Annotated[kind if kind is bool else kind | None, option]  # type: ignore[valid-type]
    default = False if kind is bool else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
